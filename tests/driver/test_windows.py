"""Windows objects compile, and replay whatever the time is."""

import os

import pytest

from passmgr.log.format import digest
from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter
from tests.support import logs

SOURCE = "extern int total; int next(int); int f(int a) { return next(a) + next(total) + a; }"
STAMP = slice(4, 8)


def compile_for(shell, triple, *flags):
    words = ("--target", triple, "-o", "x.obj", "--record", "x.pmlog")
    shell.passmgr("run", shell.write("x.c", SOURCE), *words, "--", *flags)
    return (shell / "x.obj").read_bytes()


def end_again(path, output_hash, time_stamp):
    with LogReader(path) as old, LogWriter(path, old.header) as new:
        new.copy_all_but_functions(old)
        for function in old.functions():
            new.copy_function(function)
        new.finish(output_hash, time_stamp)


@pytest.mark.parametrize(
    ("triple", "machine"),
    [
        ("aarch64-pc-windows-msvc", b"\x64\xaa"),
        ("x86_64-pc-windows-msvc", b"\x64\x86"),
        ("x86_64-w64-mingw32", b"\x64\x86"),
    ],
)
def test_an_object_needs_no_flags_and_holds_no_time(shell, triple, machine):
    written = compile_for(shell, triple)
    assert (written[:2], written[STAMP]) == (machine, bytes(4))
    assert "the same bytes" in shell.passmgr("replay", "x.pmlog", "-o", "y.obj").stdout


def test_an_object_for_the_incremental_linker_replays_with_its_own_time(shell):
    written = bytearray(
        compile_for(shell, "aarch64-pc-windows-msvc", "-mincremental-linker-compatible")
    )
    now = int.from_bytes(written[STAMP], "little")
    assert logs.records(shell / "x.pmlog")[-1][0]["time_stamp"] == now

    then = now - 100_000
    written[STAMP] = then.to_bytes(4, "little")
    end_again(shell / "x.pmlog", digest(written), then)
    os.utime(shell / "x.pmlog", (0, 0))
    shell.passmgr("replay", "x.pmlog", "-o", "new.o")
    assert (shell / "new.o").read_bytes() == written

    # An old log has only the hash, and the time of its file.
    end_again(shell / "x.pmlog", digest(written), 0)
    shell.passmgr("replay", "x.pmlog", "-o", "old.o")
    assert (shell / "old.o").read_bytes() == written
    os.utime(shell / "x.pmlog", (100, 100))
    assert "has a time stamp" in shell.error("replay", "x.pmlog", "-o", "lost.o")
