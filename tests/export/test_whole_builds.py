"""An export in a whole build: it applies or says why not, and leaves no stale object."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from passmgr.core.support import atomic
from passmgr.core.support.errors import PassmgrError
from passmgr.export import folder
from passmgr.llvm.toolchain import find_toolchain
from tests.support.command import shell_with_hello
from tests.support.steering import unruly
from tests.support.tools import require_llvm, require_llvm_tool, require_passmgr, require_tool

THIN = ("-flto=thin", "-fuse-ld=lld")
RETPOLINE = ("--target=x86_64-pc-linux-gnu", "-mretpoline", "-fPIC", "indirect.c")
DISTRIBUTOR = f"""\
    #!{sys.executable}
    import json, subprocess, sys
    work = json.load(open(sys.argv[-1]))
    sys.exit(any(subprocess.call(work["common"]["args"] + job["args"]) for job in work["jobs"]))
"""


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """With a pack and a strict pack of hello.c, as an object and with link-time optimisation."""
    require_llvm(22)
    require_llvm_tool("ld.lld", 22)
    shell = shell_with_hello(tmp_path_factory.mktemp("builds"))
    shell.write("changed.c", (shell / "hello.c").read_text().replace("LANES = 20", "LANES = 19"))
    shell.write("indirect.c", "int twice(int (*f)(int)) { return f(f(1)) + 2; }")
    (shell / shell.write("distributor", DISTRIBUTOR)).chmod(0o755)
    cc = ("env", f"PASSMGR_RECORD_DIR={shell / 'logs'}", f"{require_passmgr()}-cc", "-O2")
    shell.execute(*cc, "-fPIC", "-c", "hello.c", "-o", "recorded.o")
    shell.execute(*cc, "-c", *RETPOLINE)
    shell.execute(*cc, *THIN, "hello.c", "-o", "recorded")
    shell.passmgr("export", "logs", "-o", "pack")
    shell.passmgr("export", "logs", "-o", "strict", "--strict")
    return shell


def clang(shell, *words):
    """The exit status and the messages."""
    (shell / "new").unlink(missing_ok=True)
    command = [require_llvm_tool("clang", 22), "-O2", *words, "-o", "new"]
    done = subprocess.run(command, cwd=shell.folder, capture_output=True, text=True)
    return done.returncode, done.stderr


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_a_link_that_lacks_the_export_says_so(shell, lto):
    for export, status in (("pack", 0), ("strict", 1)):
        ended, said = clang(shell, lto, "-fuse-ld=lld", f"@{export}/flags", "hello.c")
        assert (ended, said.count("lacks the exported pack")) == (status, 1)
    shell.tool("clang", "-O2", lto, "@strict/link-flags", "-c", "hello.c", "-o", "marked.o")
    assert clang(shell, lto, "-fuse-ld=lld", "marked.o")[0] == 1


def test_it_applies_wherever_the_code_is_generated(shell):
    shell.tool("clang", "-O2", "-flto=thin", "@pack/flags", "-c", "hello.c", "-o", "marked.o")
    for words in (["marked.o"], ["hello.c", f"-fthinlto-distributor={shell / 'distributor'}"]):
        assert clang(shell, *THIN, "@strict/link-flags", *words) == (0, "")
        assert shell.same("new", "recorded")
    assert clang(shell, "@pack/link-flags", "-fPIC", "-c", "hello.c") == (0, "")
    assert shell.same("new", "recorded.o")


@pytest.mark.parametrize(
    "strict", [["@strict/link-flags"], ["@pack/link-flags", "-Wl,-mllvm,-passmgr-strict"]]
)
def test_neither_a_distributor_nor_a_cache_gets_a_link_past_strictness(shell, strict):
    cached = "-Wl,--thinlto-cache-dir=cache"
    for flag in (f"-fthinlto-distributor={shell / 'distributor'}", cached, cached):
        status, said = clang(shell, *THIN, *strict, flag, "changed.c")
        assert (status, "no recorded allocation" in said) == (1, True)


@pytest.mark.parametrize("flags", ["@strict/flags", "--config=strict/clang.cfg"])
def test_a_strict_export_suits_every_call_of_a_build(shell, flags):
    shell.write("empty.S", "")
    for words in (["-c", "empty.S"], ["-save-temps", "-fPIC", "hello.c"], ["recorded.o"]):
        assert clang(shell, flags, "-Werror", *words) == (0, "")
    assert clang(shell, flags, "-Werror", "-c", *RETPOLINE) == (0, "")
    assert shell.same("new", "indirect.o")
    status, said = clang(shell, flags, "-fPIC", "-c", "changed.c")
    assert (status, "no recorded allocation" in said) == (1, True)


def test_after_a_new_export_ninja_and_ccache_give_its_objects(shell):
    compiler = f"{require_tool('ccache')} {require_llvm_tool('clang', 22)} -O2 -fPIC"
    ways = {
        "direct.o": f"{compiler} --config=next/clang.cfg",
        "preprocessor.o": f"CCACHE_NODIRECT=1 {compiler} --config=next/clang.cfg",
        "depend.o": f"CCACHE_DEPEND=1 {compiler} --config=next/clang.cfg",
        "response.o": f"{compiler} @next/flags",
    }
    rule = "rule cc\n command = $cc -MMD -MF $out.d -c $in -o $out\n depfile = $out.d\n"
    builds = [f"build {name}: cc hello.c\n cc = {way}\n" for name, way in ways.items()]
    shell.write("build.ninja", rule + "".join(builds))
    shell.passmgr("run", "hello.c", *unruly("spill-all"), "-o", "other.o", "--record", "o.pmlog")
    assert not shell.same("other.o", "recorded.o")
    # Or ccache would store nothing of files as new as these.
    trusting = "CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,system_headers"
    ninja = ("env", f"CCACHE_DIR={shell / 'ccache'}", trusting, require_tool("ninja"))
    for logs, expected in (("logs", "recorded.o"), ("o.pmlog", "other.o")):
        shell.passmgr("export", logs, "-o", "next")
        shell.execute(*ninja)
        assert [name for name in ways if not shell.same(name, expected)] == []
        assert "no work to do" in shell.execute(*ninja)


@pytest.fixture
def export_pack(tmp_path, monkeypatch):
    """Of a made-up pack, since only the folder matters."""
    toolchain = find_toolchain(str(require_llvm(22)))
    monkeypatch.setattr(folder, "_loader", lambda *_: b"loader")
    return lambda name: folder.write_export(tmp_path, toolchain, b"", {name: b""}, pack=name)


def the_one_pack_in(place):
    listed = json.loads((place / "export.json").read_text())["files"]
    assert {*listed, "export.json"} == set(os.listdir(place))
    [pack] = place.glob("*.pack")
    for name in ("flags", "link-flags", "clang.cfg", "link.cfg"):
        assert pack.name in (place / name).read_text()
    return pack.name


def test_of_two_exports_at_once_one_wins_whole(tmp_path, export_pack, monkeypatch):
    export_pack("earlier.pack")
    meeting, write_files = threading.Barrier(2), folder._write_all_or_none

    def write_together(*arguments):
        with contextlib.suppress(threading.BrokenBarrierError):
            meeting.wait(0.3)
        write_files(*arguments)

    monkeypatch.setattr(folder, "_write_all_or_none", write_together)
    with ThreadPoolExecutor() as pool:
        list(pool.map(export_pack, ["first.pack", "second.pack"]))
    assert the_one_pack_in(tmp_path) != "earlier.pack"


@pytest.mark.parametrize("name", ["later.pack", "link-flags", "passmgr-pack.h"])
def test_an_export_that_fails_leaves_the_earlier_one_whole(
    tmp_path, export_pack, monkeypatch, name
):
    def refuse(path):
        if path.name == name:
            raise PassmgrError("no room")

    export_pack("earlier.pack")
    monkeypatch.setattr(atomic, "require_writable", refuse)
    with pytest.raises(PassmgrError, match="no room"):
        export_pack("later.pack")
    assert the_one_pack_in(tmp_path) == "earlier.pack"
