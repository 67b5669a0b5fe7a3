"""A model as a plugin for stock clang."""

import json
import shutil
import subprocess

import pytest

from passmgr.learn.model import INPUTS
from tests.support.command import X86, shell_with_hello
from tests.support.steering import CROWDED, GPU, KERNEL, advisor_of, steer, stock
from tests.support.tools import REPOSITORY, require_llvm, require_llvm_tool

FOLDER = "an export's $HOME"
MODEL = ("--advisor", "release", "--set", "model=model.json")


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """With an export of a model that weighs every feature."""
    require_llvm(22)
    shell = shell_with_hello(tmp_path_factory.mktemp("export"))
    model = json.loads((REPOSITORY / "tests/samples/model-v3.json").read_text())
    model["weights"] |= {
        scorer: {name: (at * 7 % 11 - 5.5) / 13 for at, name in enumerate(INPUTS[scorer])}
        for scorer in ("evict", "priority")
    }
    shell.write("model.json", json.dumps(model))
    shell.write("blend.cl", KERNEL)
    shell.passmgr("export", *MODEL, "--llvm", "22", "-o", FOLDER)
    return shell


def clang(shell, version, *words):
    """With nothing on the path."""
    command = [require_llvm_tool("clang", version), *words]
    return subprocess.run(
        command, cwd=shell.folder, env={"PATH": ""}, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("source", "target", "flags"),
    [
        (CROWDED, X86, ("-g",)),
        (CROWDED, ("--target", "aarch64-linux-gnu"), ()),
        ("blend.cl", GPU, ("-nogpulib",)),
    ],
)
def test_it_gives_the_python_advisors_bytes(shell, source, target, flags):
    steer(shell, "python", *MODEL, source=source, target=target, flags=flags)
    stock(shell, "native", f"@{FOLDER}/flags", *flags, source=source, target=target)
    stock(shell, "stock", *flags, source=source, target=target)
    assert shell.same("native.o", "python.o")
    assert not shell.same("native.o", "stock.o")


def test_it_needs_no_python_and_can_be_moved(shell):
    shutil.copytree(shell / FOLDER, shell / 'mo"ved')
    stock(shell, "here", f"@{FOLDER}/flags", target=())
    words = ('--config=mo"ved/clang.cfg', "-Werror", "-O2", "-fPIC", "-c", "hello.c")
    done = clang(shell, 22, *words, "-o", "moved.o")
    assert (done.returncode, done.stderr) == (0, "")
    assert shell.same("moved.o", "here.o")
    assert "// spill_cost" in (shell / FOLDER / "model.cpp").read_text()


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
def test_it_steers_a_link_time_optimiser(shell, lto):
    require_llvm_tool("ld.lld", 22)
    shell.tool("clang", "-O2", lto, "-c", CROWDED, "-o", "bitcode.o")
    for name, flag in (("plain", "-fuse-ld=lld"), ("steered", f"@{FOLDER}/link-flags")):
        shell.tool("clang", "-O2", lto, flag, "bitcode.o", "-o", name)
    assert not shell.same("plain", "steered")
    assert shell.execute(shell / "steered") == shell.execute(shell / "plain")


def test_a_build_that_it_does_not_reach_says_so(shell):
    require_llvm_tool("ld.lld", 22)
    done = clang(shell, 22, f"@{FOLDER}/flags", "-O0", "-Werror", "-c", "hello.c", "-o", "slow.o")
    assert (done.returncode, "it needs greedy" in done.stderr) == (0, True)
    shell.tool("clang", "-O2", "-flto", f"@{FOLDER}/flags", "-c", "hello.c", "-o", "marked.o")
    link = ("-O2", "-flto", "-fuse-ld=lld", "marked.o", "-o")
    assert "lacks the exported model" in clang(shell, 22, *link, "missed").stderr
    assert clang(shell, 22, f"@{FOLDER}/link-flags", *link, "here").stderr == ""
    shutil.move(shell / FOLDER, shell / "away")
    try:
        done = clang(shell, 22, "@away/link-flags", *link, "lost")
        assert (done.returncode, "Error opening" in done.stderr) == (1, True)
        assert clang(shell, 22, "--config=away/link.cfg", *link, "there").stderr == ""
    finally:
        shutil.move(shell / "away", shell / FOLDER)
    assert shell.same("here", "there")


def test_another_llvm_gets_one_message(shell):
    done = clang(shell, 19, f"@{FOLDER}/flags", "-O2", "-c", "hello.c", "-o", "other.o")
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert "is for LLVM 22.1, and this is LLVM 19.1" in message
    assert not (shell / "other.o").exists()


def test_what_cannot_be_exported_is_refused_and_nothing_is_written(shell):
    saves = REPOSITORY / "plugins/advisors/passmgr_advisors/release_model.json"
    for words, status, message in [
        (advisor_of(shell, ""), 2, "only a model can be exported"),
        (("--advisor", "release", "--llvm", require_llvm(19)), 2, "LLVM 22"),
        (("--advisor", "release", "--set", f"model={saves}"), 1, "answers choose_save"),
        (("--advisor", "release", "--set", "model=absent.json"), 1, "absent.json"),
    ]:
        assert message in shell.error("export", *words, "-o", "new", status=status)
    assert not (shell / "new").exists()


def test_only_an_exports_own_files_are_replaced(shell):
    shell.write("mine/flags", "precious")
    assert "not of an export" in shell.error("export", *MODEL, "-o", "mine", status=2)
    assert [each.read_text() for each in (shell / "mine").iterdir()] == ["precious"]

    shutil.copytree(shell / FOLDER, shell / "again")
    shell.write("again/notes.txt", "precious")
    shell.passmgr("export", "--advisor", "release", "-o", "again")
    assert (shell / "again/notes.txt").read_text() == "precious"
    [plugin] = (shell / "again").glob("plugin-*.so")
    assert not (shell / FOLDER / plugin.name).exists()  # so a compiler cache misses
