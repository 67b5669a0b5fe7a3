"""A compiler cache never stands in for passmgr-cc."""

import os
import shutil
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


def test_a_parent_that_only_has_ccaches_name_gets_its_outputs(shell):
    shutil.copy("/bin/sh", shell / "ccache")
    cc = f"{require_passmgr()}-cc"
    script = f"{cc} -O2 -MD -c hello.c 2>stderr.txt && {cc} -E hello.c >hello.i; exit $?"
    shell.execute(shell / "ccache", "-c", script)
    assert shell.output_of("hello.o") == shell.output_of("hello.i")
    assert (shell / "hello.d").exists()
    assert (shell / "stderr.txt").read_text() == ""


def test_a_call_that_cannot_be_kept_out_of_ccache_fails(shell):
    script = f'#!/bin/sh\nexec {require_passmgr()}-cc "$@" >said 2>&1'
    (shell / shell.write("cc", script)).chmod(0o755)
    settings = {"CCACHE_DIR": str(shell / "cache"), "CCACHE_DEPEND": "1"}
    command = [require_tool("ccache"), "./cc", "-MD", "-c", "hello.c"]
    assert subprocess.run(command, cwd=shell.folder, env=os.environ | settings).returncode == 1
    assert "Build without ccache" in (shell / "said").read_text()
