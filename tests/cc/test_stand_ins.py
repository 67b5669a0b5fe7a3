"""passmgr-cc and passmgr-c++, as a build calls them."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.tools import require_llvm_tool, require_passmgr, require_tool

MAIN = '#include <stdio.h>\nint twice(int);\nint main(void) { printf("%d\\n", twice(N)); }\n'
TWICE = "int twice(int n) { return 2 * n; }\n"
DATA = "int table[] = {1, 2};\nint first(void) { return table[0]; }\n"


@pytest.fixture
def cc(tmp_path, monkeypatch):
    require_llvm_tool("clang")
    monkeypatch.chdir(tmp_path)
    Path("main.c").write_text(MAIN)
    Path("twice.c").write_text(TWICE)

    def call(*words, name="passmgr-cc", stdin=None, **settings):
        command = [Path(require_passmgr()).with_name(name), *words]
        settings = {**os.environ, "PASSMGR_RECORD_DIR": str(tmp_path / "logs"), **settings}
        return subprocess.run(command, input=stdin, env=settings, capture_output=True, text=True)

    return call


def clang(*words):
    return subprocess.run([require_llvm_tool("clang"), *words], capture_output=True, text=True)


def outcome(done):
    return done.returncode, done.stdout, done.stderr


def logs():
    return sorted(Path("logs").glob("*"))


def test_one_call_compiles_several_sources_and_links_them_quietly(cc):
    assert outcome(cc("-DN=21", "main.c", "twice.c", "-o", "a b")) == (0, "", "")
    assert subprocess.check_output(["./a b"]) == b"42\n"
    assert [log.name.partition("-")[0] for log in logs()] == ["main", "twice"]


@pytest.mark.parametrize(
    "flags", ["-O0 -g", "-Os -fsanitize=undefined", "-O3 --target=aarch64-linux-gnu"]
)
def test_an_object_replays_to_the_same_bytes(cc, flags):
    assert outcome(cc(*flags.split(), "-c", "twice.c", "-otwice.lo")) == (0, "", "")
    subprocess.run([require_passmgr(), "replay", *logs(), "-o", "again.o"], check=True)
    assert Path("again.o").read_bytes() == Path("twice.lo").read_bytes()


def test_code_that_leaves_the_allocator_no_choice_is_clangs_own(cc):
    Path("data.c").write_text(DATA)
    flags = ("-O2", "-g", "-ffunction-sections", "-c", "data.c", "-o")
    assert cc(*flags, "ours.o").returncode == clang(*flags, "stock.o").returncode == 0
    assert Path("ours.o").read_bytes() == Path("stock.o").read_bytes()


def test_standard_input_compiles_to_standard_output(cc):
    done = cc("-x", "c", "-S", "-o", "-", "-", stdin=TWICE)
    assert "twice:" in done.stdout
    assert [log.name.partition("-")[0] for log in logs()] == ["stdin"]


def test_response_and_dependency_files_work(cc):
    Path("flags").write_text("-O1 '-DN=1 + 1' @more")
    Path("more").write_text("-MMD -c main.c")
    assert outcome(cc("@flags")) == (0, "", "")
    assert Path("main.d").read_text() == "main.o: main.c\n"
    assert Path("main.o").exists()


def test_a_pipe_serves_as_a_response_file(cc):
    assert "2 * n" in cc("@/dev/stdin", stdin="-E twice.c").stdout
    assert outcome(cc("@/dev/stdin", stdin="-c twice.c")) == (0, "", "")
    assert Path("twice.o").exists()


@pytest.mark.parametrize(
    "words",
    [
        "--version",
        "-E -DN=1 twice.c",
        "-c missing.c",
        "-c --no-such-flag twice.c",
        "-c main.c",  # an error in the source
        "-c -Wmissing-prototypes -lm twice.c",  # warnings of the compiler and of the driver
        "-c -Ofast -fno-gcse twice.c",  # those of the driver come once
        "-c --target=riscv64-linux-gnu twice.c",  # its job has the word -v
        "-c -MD -MF - twice.c",
        "-c -flto -fno-lto twice.c",
        "twice.c -Wl,--no-such-flag",
    ],
)
def test_output_and_status_are_clangs(cc, words):
    ours, stock = cc(*words.split()), clang(*words.split())
    assert ours.returncode == stock.returncode
    assert (ours.stdout, ours.stderr) == (stock.stdout, stock.stderr.replace("clang-22:", "clang:"))


@pytest.mark.parametrize(
    "words",
    [
        "-g -gsplit-dwarf -c data.c -o out/é.o",
        "-g -gsplit-dwarf=single -c data.c",
        "-g -gsplit-dwarf -fno-integrated-as -c data.c",
        "-save-temps -c data.c",
        "-fstack-usage -MJ out/entry.json -c data.c",
        "-frecord-command-line -c data.c --output out/data.o",
        "--coverage -c data.c",
        "-x c-header data.c -o out/data.pch",
        "-Xclang -emit-llvm -c data.c",
        "-shared -fPIC -rpath /lib -e first data.c empty.S",
        "@utf-16",
    ],
)
def test_every_file_that_a_call_writes_is_clangs_own(cc, words):
    Path("data.c").write_text(DATA)
    Path("empty.S").write_text('.section .note.GNU-stack,"",@progbits\n')
    Path("utf-16").write_text("-c data.c\r\n'-DX=\\'a\\'' \"-ffunction-sections", encoding="utf-16")
    Path("out").mkdir()
    Path("logs").mkdir()
    given = set(Path().rglob("*"))

    def take_files():
        files = set(Path().rglob("*")) - given - set(logs())
        contents = {file: file.read_bytes() for file in files}
        for file in files:
            file.unlink()
        return contents

    driver = Path(require_llvm_tool("clang")).resolve()
    subprocess.run([driver, "-O2", *words.split()], check=True)
    stock = take_files()
    assert outcome(cc("-O2", *words.split(), LC_ALL="C")) == (0, "", "")
    assert take_files() == stock != {}


def test_dependencies_on_standard_output_are_printed_once(cc):
    Path("empty.ll").write_text("")
    words = ("-w", "-c", "-MD", "-MF", "-", "twice.c", "empty.ll")
    assert outcome(cc(*words)) == outcome(clang(*words))


def test_a_replay_of_split_debug_info_writes_the_object_alone(cc):
    assert outcome(cc("-g", "-gsplit-dwarf", "-c", "twice.c")) == (0, "", "")
    Path("twice.dwo").unlink()
    subprocess.run([require_passmgr(), "replay", *logs(), "-o", "again.o"], check=True)
    assert Path("again.o").read_bytes() == Path("twice.o").read_bytes()
    assert list(Path().glob("*.dwo")) == []


def test_verbose_shows_the_link_as_clang_does(cc):
    def library_flags(done):
        return [word for word in done.stderr.split() if word.startswith(("-L", "-l"))]

    words = ("-v", "-DN=1", "main.c", "twice.c")
    assert library_flags(cc(*words)) == library_flags(clang(*words)) != []


def test_a_message_of_code_generation_is_clangs(cc):
    Path("w.c").write_text('void f(void) __attribute__((warning("no")));\nvoid g(void) { f(); }')
    assert cc("-c", "w.c").stderr == clang("-c", "w.c").stderr != ""


def test_the_drivers_own_overrides_apply(cc):
    done = cc("-S", "-o", "-", "twice.c", CCC_OVERRIDE_OPTIONS="#+-masm=intel")
    assert ".intel_syntax" in done.stdout


@pytest.mark.parametrize("settings", [{"PASSMGR_ADVISOR": "unknown"}, {}], ids=["ours", "clang's"])
def test_a_failure_removes_the_old_object_and_leaves_one_partial_log(cc, settings):
    assert cc("-c", "twice.c").returncode == 0
    Path("twice.c").write_text(TWICE + 'void bad(void) { asm("no_such_thing"); }')
    for _ in range(3):
        assert cc("-c", "twice.c", TMPDIR=os.getcwd(), **settings).returncode
    assert not Path("twice.o").exists()
    assert [log.suffix for log in logs()] == [".pmlog", ".partial"][: 1 if settings else 2]
    assert not list(Path().glob("passmgr-*"))


def test_a_source_is_never_the_output(cc):
    assert "so it is not replaced" in cc("-c", "twice.c", "-o", "main.c").stderr
    assert Path("main.c").read_text() == MAIN


def test_calls_at_once_that_have_one_output_leave_one_whole_log(cc):
    with ThreadPoolExecutor(4) as pool:
        calls = list(pool.map(lambda _: cc("-c", "twice.c", "-o", os.devnull), range(4)))
    assert [outcome(call) for call in calls] == [(0, "", "")] * 4
    [log] = logs()
    subprocess.run([require_passmgr(), "log", "verify", log], check=True)


def test_a_call_that_compiles_nothing_imports_little(cc):
    lines = cc("--version", PYTHONPROFILEIMPORTTIME="1").stderr.splitlines()
    imported = [line.rpartition("|")[2].strip() for line in lines]
    ours = set(imported[imported.index("site") :])  # an editable install imports more before
    assert "passmgr.llvm.jobs" in ours
    assert ours.isdisjoint({"dataclasses", "pathlib", "shutil", "subprocess", "typing"})


def test_a_failed_source_stops_the_link_but_not_the_other_sources(cc):
    assert cc("main.c", "twice.c").returncode == 1
    assert not Path("a.out").exists()
    assert [log.name.partition("-")[0] for log in logs()] == ["twice"]


def test_sources_of_one_name_get_logs_of_their_own_under_make(cc):
    for folder in ("a", "b"):
        Path(folder).mkdir()
        Path(folder, "twice.c").write_text(TWICE)
    compiler = Path(require_passmgr()).with_name("passmgr-cc")
    make = [require_tool("make"), "-j2", f"CC={compiler}", "a/twice.o", "b/twice.o"]
    subprocess.run(make, env={**os.environ, "PASSMGR_RECORD_DIR": "logs"}, check=True)
    assert len(logs()) == 2


def test_the_cxx_stand_in_links_the_cxx_library(cc):
    Path("throw.cpp").write_text("int main() { try { throw 7; } catch (int n) { return n; } }")
    assert outcome(cc("throw.cpp", name="passmgr-c++")) == (0, "", "")
    assert subprocess.run(["./a.out"]).returncode == 7


@pytest.mark.parametrize(
    ("words", "settings", "message"),
    [
        (["-flto", "--target=x86_64-pc-windows-msvc"], {}, "Build without -flto"),
        ([], {"PASSMGR_ADVISOR": "defualt"}, "Did you mean 'default'?"),
        ([], {"PASSMGR_PIPELINE": "nowhere.yaml"}, "nowhere.yaml"),
        ([], {"PASSMGR_RECORD_DIR": "main.c"}, "PASSMGR_RECORD_DIR=main.c"),
    ],
)
def test_what_cannot_be_done_is_one_clear_error(cc, words, settings, message):
    done = cc("-c", "twice.c", *words, **settings)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert not Path("twice.o").exists()
