import os
import signal
from pathlib import Path

import pytest

from passmgr.llvm.bridge_cache import ensure_resident
from passmgr.llvm.spawn.resident import Resident
from passmgr.llvm.toolchain import find_toolchain


@pytest.fixture
def tools(llvm_version, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toolchain = find_toolchain()
    return toolchain.tool("clang"), ensure_resident(toolchain)


def test_a_fork_has_the_callers_folder_environment_and_files(tools):
    clang, resident = tools[0], Resident(*tools)
    Path("inner/headers").mkdir(parents=True)
    os.chdir("inner")
    Path("headers/n.h").write_text("int forty_two;")
    Path("x.c").write_text("#include <n.h>")
    with open("printed", "wb") as file:
        files = {1: file.fileno(), 2: file.fileno()}
        assert resident.start([clang, "-E", "x.c"], {}, files).wait() == 1
        assert resident.start([clang, "-E", "x.c"], {"CPATH": "headers"}, files).wait() == 0
    assert "forty_two" in Path("printed").read_text()
    assert resident.start(["/bin/true"], {}, {}) is None


def test_a_fork_can_be_killed(tools):
    os.mkfifo("x.c")
    fork = Resident(*tools).start([tools[0], "-c", "x.c"], {}, {})
    fork.kill()
    assert fork.wait() == -signal.SIGKILL


def test_a_script_in_clangs_place_is_not_held(tools):
    script = Path("clang").absolute()
    script.write_text(f'#!/bin/sh\nexec {tools[0]} "$@"\n')
    script.chmod(0o755)
    assert not Resident(str(script), tools[1]).is_waiting
