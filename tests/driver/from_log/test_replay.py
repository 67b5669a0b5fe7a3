from dataclasses import replace

import pytest

from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter
from tests.support.command import Shell


@pytest.fixture
def recorded(shell):
    shell.passmgr("run", "hello.c", "-o", "x.o", "--record", "x.pmlog")
    return shell


def altered(shell, *, flags=(), header=None, output_hash=None):
    with LogReader(shell / "x.pmlog") as old:
        new = LogWriter(shell / "altered.pmlog", replace(old.header, **(header or {})))
        new.module(replace(old.module(), flags=[*old.module().flags, *flags]))
        new.copy_descriptions(old)
        for function in old.functions():
            new.copy_function(function)
        new.finish(output_hash or old.end.output_hash)
    return "altered.pmlog"


def test_replay_needs_no_source_and_no_folder_of_the_run(shell):
    shell.write("headers/secret.h", "#define SECRET_NAME 1")
    flags = ("-g", "-Iheaders", "-include", "secret.h", "-DTOKEN=1")
    shell.passmgr("run", "hello.c", "-o", "x.o", "--record", "x.pmlog", "--", *flags)
    (shell / "hello.c").unlink()
    (shell / "headers/secret.h").unlink()

    done = Shell(shell / "headers").passmgr("replay", "../x.pmlog", "-o", "again.o")
    assert "the same bytes" in done.stdout
    assert shell.same("x.o", "headers/again.o")
    assert not any(word in (shell / "x.pmlog").read_bytes() for word in (b"TOKEN", b"headers"))


def test_replay_works_with_the_advisor_plugin_gone(recorded):
    recorded.write("gone/passmgr_advisors.py", "raise ImportError('uninstalled')")
    assert "unknown advisor" in recorded.error("run", "x.pmlog", PYTHONPATH="gone")
    assert not recorded.passmgr("replay", "x.pmlog", "-o", "again.o", PYTHONPATH="gone").stderr
    assert recorded.same("x.o", "again.o")


def test_only_an_output_needs_llvm(recorded):
    assert "replayed 3 functions" in recorded.passmgr("replay", "x.pmlog", PATH="").stdout
    assert "apt install" in recorded.error("replay", "x.pmlog", "-o", "again.o", PATH="")


def test_a_cut_log_replays_only_in_part(recorded):
    with LogReader(recorded / "x.pmlog") as log:
        cut = log.entries[2].offset + 40
    (recorded / "cut.pmlog").write_bytes((recorded / "x.pmlog").read_bytes()[:cut])
    assert "cut short" in recorded.error("replay", "cut.pmlog")
    assert "cut short" in recorded.error("run", "cut.pmlog")
    assert "replayed 2 functions" in recorded.passmgr("replay", "cut.pmlog", "--partial").stdout


def test_a_snapshot_that_differs_fails_a_replay_but_is_allocated_afresh_by_a_run(recorded):
    log = altered(recorded, flags=["-mllvm", "-join-liveintervals=false"])
    assert "is not as this LLVM hands it over" in recorded.error("replay", log, "-o", "y.o")
    assert "allocated afresh" in recorded.passmgr("run", log, "-o", "y.o").stderr
    assert recorded.output_of("y.o") == recorded.output_of("x.o")


def test_other_bytes_than_the_recorded_ones_are_not_written(recorded):
    log = altered(recorded, output_hash="0" * 64)
    assert "other bytes" in recorded.error("replay", log, "-o", "y.o")
    assert not (recorded / "y.o").exists()


def test_a_log_cannot_name_a_folder_to_run_llvm_from(recorded):
    log = altered(recorded, header={"llvm_version": "tools"})
    assert "names no version of LLVM" in recorded.error("replay", log, "-o", "y.o")


@pytest.mark.parametrize("command", ["replay", "run"])
def test_an_unlisted_flag_is_refused_by_name_unless_the_log_is_trusted(recorded, command):
    log = altered(recorded, flags=["-fno-temp-file"])
    assert "the flag '-fno-temp-file'" in recorded.error(command, log, "-o", "y.o")
    recorded.passmgr(command, log, "-o", "y.o", "--trust-log")
    assert recorded.same("x.o", "y.o")


@pytest.mark.parametrize(
    ("source", "directive"),
    [
        (r'asm(".incbin \"data\"");', ".incbin"),
        (r'void f(void) { asm("nop\n\t.INCLUDE \"data\""); }', ".include"),
        (r'asm(".irp rest,bin\n.inc\\rest \"data\"\n.endr");', ".irp"),
    ],
)
def test_a_directive_that_reads_a_file_is_refused_by_name(shell, source, directive):
    shell.write("data", "nop\n")
    shell.passmgr("run", shell.write("x.c", source), "-o", "x.o", "--record", "x.pmlog")
    assert f"directive '{directive}'" in shell.error("replay", "x.pmlog", "-o", "y.o")
    shell.passmgr("replay", "x.pmlog", "-o", "y.o", "--trust-log")
    assert shell.same("x.o", "y.o")


def test_a_string_that_mentions_a_directive_is_no_hazard(shell):
    shell.write("x.c", 'const char *help = "use .incbin here";')
    shell.passmgr("run", "x.c", "-o", "x.o", "--record", "x.pmlog")
    shell.passmgr("replay", "x.pmlog", "-o", "y.o")
    assert shell.same("x.o", "y.o")
