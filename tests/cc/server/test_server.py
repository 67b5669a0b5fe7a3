"""The server behind passmgr-cc: a call through it is like one without it."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.command import EXAMPLES
from tests.support.tools import require_llvm, require_passmgr

# Tells which server it runs under, and waits if it is asked to.
PLUGIN = """
import os, pathlib, time, passmgr
from passmgr_advisors import DefaultAdvisor

class Spy(DefaultAdvisor):
    name = "NAME"

@passmgr.hookimpl
def passmgr_advisors():
    print("a plugin's chatter")
    pathlib.Path("seen.new").write_text(f"{os.getpid()} {os.getppid()}")
    os.rename("seen.new", "seen")
    while os.path.exists("wait"):
        time.sleep(0.01)
    return [Spy]
"""


class Build:
    """Has a folder of servers and one of packages to itself."""

    def __init__(self, folder):
        self.sockets = folder / f"passmgr-servers-{os.geteuid()}"
        self.packages = folder / "packages"
        self.packages.mkdir()
        self.settings = {"XDG_RUNTIME_DIR": str(folder), "PYTHONPATH": str(self.packages)}
        self.install("spy")

    def install(self, name):
        (self.packages / f"{name}.py").write_text(PLUGIN.replace("NAME", name))
        info = self.packages / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[passmgr]\n{name} = {name}\n")

    def start(self, words="-c x.c", before="", **settings):
        Path("seen").unlink(missing_ok=True)
        return subprocess.Popen(
            ["bash", "-c", f'{before} exec "$0" {words}', f"{require_passmgr()}-cc"],
            env=os.environ | self.settings | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def attempt(self, *words, **settings):
        with self.start(*words, **settings) as call:
            stdout, stderr = call.communicate(timeout=180)
        return call.returncode, stdout, stderr

    def compile(self, *words, **settings):
        """The parent of the process that did the work."""
        status, _, stderr = self.attempt(*words, **settings)
        assert status == 0, stderr
        return seen()[1]

    def start_and_hold(self):
        Path("wait").touch()
        call = self.start()
        wait_until(Path("seen").exists)
        return call, *seen()


@pytest.fixture
def build(tmp_path, monkeypatch):
    require_llvm()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASSMGR_SERVER_SECONDS", "20")  # outlasts a busy machine's pauses
    Path("x.c").write_text("int twice(int n) { return 2 * n; }\n")
    build = Build(tmp_path)
    yield build
    Path("wait").unlink(missing_ok=True)


def seen():
    return tuple(map(int, Path("seen").read_text().split()))


def state_of(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


def wait_until(condition):
    for _ in range(6000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("it never happened")


def test_calls_share_a_server_and_write_what_they_would_without_it(build):
    words = f"-O2 -g -c {EXAMPLES / 'hello.c'} -o x.o"
    server = build.compile(words, PASSMGR_RECORD_DIR="served")
    served = Path("x.o").read_bytes()
    assert build.compile() == server != os.getpid()

    alone = {"PASSMGR_RECORD_DIR": "alone", "PASSMGR_SERVER_SECONDS": "0"}
    assert build.compile(words, **alone) == os.getpid()
    assert Path("x.o").read_bytes() == served
    [first], [second] = Path("served").iterdir(), Path("alone").iterdir()
    assert first.read_bytes() == second.read_bytes()


def test_clang_is_forked_from_a_loaded_one_whatever_files_the_caller_has(build):
    build.compile()
    files = "".join(f"exec {number}<x.c;" for number in range(3, 20))
    server = build.compile("-x c -c /dev/fd/19 -o x.o", files)
    assert b"twice" in Path("x.o").read_bytes()
    children = Path(f"/proc/{server}/task/{server}/children").read_text().split()
    [resident] = [e for e in children if b"clang" in Path(f"/proc/{e}/cmdline").read_bytes()]
    os.kill(int(resident), signal.SIGKILL)
    wait_until(lambda: state_of(resident) == "Z")
    assert build.compile() != server


def test_a_worker_has_its_own_callers_folder_environment_umask_and_files(build, monkeypatch):
    server = build.compile(PASSMGR_ADVISOR="spy", PASSMGR_RECORD_DIR=os.path.abspath("logs"))
    Path("other").mkdir()
    monkeypatch.chdir("other")
    assert build.compile("-x c -c <(cat ../x.c) -o y.o <&-", "umask 027;") == server
    assert Path("y.o").stat().st_mode & 0o777 == 0o640
    assert b"twice" in Path("y.o").read_bytes()
    assert len(os.listdir("../logs")) == 1


@pytest.mark.parametrize("seconds", ["20", "0"], ids=["served", "alone"])
def test_a_caller_may_have_closed_its_standard_streams(build, seconds):
    build.compile("-c x.c <&- >&- 2>&-", PASSMGR_SERVER_SECONDS=seconds)
    assert b"twice" in Path("x.o").read_bytes()


def test_what_a_plugin_prints_stays_out_of_the_assembly(build):
    _, stdout, stderr = build.attempt("-S x.c -o -")
    assert ("twice:" in stdout, "chatter" in stdout, "chatter" in stderr) == (True, False, True)


def test_a_caller_with_other_limits_gets_another_server(build):
    assert build.compile() != build.compile(before="ulimit -n 200;")


def test_a_plugin_that_is_installed_or_edited_counts_at_once(build):
    build.compile()
    build.install("newcomer")
    build.compile(PASSMGR_ADVISOR="newcomer")
    (build.packages / "newcomer.py").write_text(PLUGIN.replace("NAME", "renamed"))
    build.compile(PASSMGR_ADVISOR="renamed")


def test_a_change_to_a_loaded_module_ends_the_server(build):
    (build.packages / "sitecustomize.py").write_text("")
    old = build.compile()
    (build.packages / "sitecustomize.py").write_text("edited = True")
    assert build.compile() != old
    wait_until(lambda: state_of(old) == "Z")


def test_a_caller_leaves_nothing_and_imports_no_library(build):
    Path("scratch").mkdir()
    settings = {"PYTHONPROFILEIMPORTTIME": "1", "TMPDIR": os.path.abspath("scratch")}
    build.compile(**settings)
    lines = build.attempt(**settings)[2].splitlines()
    imported = [line.rpartition("|")[2].strip() for line in lines]
    assert "passmgr.cc.main" in imported
    assert {"re", "shutil", "typing"}.isdisjoint(imported[imported.index("site") :])
    assert not os.listdir("scratch")


def test_an_idle_server_ends_and_leaves_no_socket(build):
    server = build.compile(PASSMGR_SERVER_SECONDS="1")
    wait_until(lambda: state_of(server) == "Z")
    assert list(build.sockets.iterdir()) == []


def test_the_server_holds_nothing_of_the_build(build):
    server = build.compile(before="exec 7>held;")
    held = [os.readlink(each) for each in Path(f"/proc/{server}/fd").iterdir()]
    assert os.path.abspath("held") not in held
    assert [os.readlink(f"/proc/{server}/fd/{n}") for n in range(3)] == [os.devnull] * 3
    assert os.readlink(f"/proc/{server}/cwd") == "/"


@pytest.mark.parametrize(
    ("number", "status"),
    [(signal.SIGTERM, 143), (signal.SIGHUP, 129), (signal.SIGKILL, -signal.SIGKILL)],
)
def test_a_signal_to_the_caller_ends_the_worker(build, number, status):
    call, worker, _ = build.start_and_hold()
    call.send_signal(number)
    call.communicate(timeout=60)
    assert call.returncode == status
    wait_until(lambda: state_of(worker) == "Z")
    assert not Path("x.o").exists()


@pytest.mark.parametrize(("victim", "message"), [(1, "died of signal 9"), (2, "the server ended")])
def test_a_killed_worker_or_server_is_an_error_and_the_next_call_works(build, victim, message):
    held = build.start_and_hold()
    os.kill(held[victim], signal.SIGKILL)
    assert message in held[0].communicate(timeout=60)[1]
    assert held[0].returncode == 1
    Path("wait").unlink()
    build.compile()


def test_a_folder_that_others_can_enter_is_not_used_and_doctor_says_so(build, shell):
    build.sockets.mkdir()
    build.sockets.chmod(0o777)
    assert build.compile() == os.getpid()
    assert "other users have access" in shell.passmgr("doctor", **build.settings).stdout


def test_a_wrong_idle_time_is_wrong_usage(build):
    status, _, stderr = build.attempt(PASSMGR_SERVER_SECONDS="off")
    assert (status, "0 turns the server off" in stderr) == (2, True)
