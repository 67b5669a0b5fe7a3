"""A compiler cache never stands in for passmgr-cc."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.tools import require_passmgr, require_tool


@pytest.mark.parametrize(
    ("cache", "mode"),
    [("ccache", {}), ("ccache", {"CCACHE_DEPEND": "1"}), ("ccache", {"CCACHE_NODIRECT": "1"})],
    ids=["direct", "depend", "preprocessor"],
)
@pytest.mark.parametrize("wrapped", [False, True], ids=["bare", "in a script"])
def test_each_call_through_a_cache_compiles_and_records(shell, cache, mode, wrapped):
    compiler = Path(require_passmgr()).with_name("passmgr-cc")
    if wrapped:
        compiler = shell / shell.write("cc", f'#!/bin/sh\n{compiler} "$@"\nexit $?')
        compiler.chmod(0o755)
    os.utime(shell / "hello.c", (1e9, 1e9))  # ccache distrusts a file that has just changed

    def build(advisor):
        settings = {"CCACHE_DIR": str(shell / "cache"), "PASSMGR_ADVISOR": advisor, **mode}
        settings |= {"PASSMGR_RECORD_DIR": str(shell / advisor)}
        command = [require_tool(cache), compiler, "-O2", "-MD", "-c", "hello.c"]
        return subprocess.run(command, cwd=shell.folder, env=os.environ | settings).returncode

    assert [build("default"), build("release")] == [0, 0]
    for advisor in ("default", "release"):
        [log] = (shell / advisor).iterdir()
    shell.passmgr("replay", log, "-o", "again.o")
    assert shell.same("hello.o", "again.o")
    assert build("no-such-advisor") == 2
