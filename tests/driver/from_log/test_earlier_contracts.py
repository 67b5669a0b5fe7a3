"""Logs of earlier contracts give the same bytes unless they are wrong."""

import pytest

from passmgr.llvm.toolchain import find_toolchain
from passmgr.log.reader import LogReader
from tests.support.tools import REPOSITORY, require_llvm


def sample(name):
    path = REPOSITORY / "tests" / "samples" / f"{name}.pmlog"
    with LogReader(path) as log:
        version, kind = log.header.llvm_version, log.module().output_kind
    if find_toolchain(str(require_llvm(int(version.partition(".")[0])))).version != version:
        pytest.skip(f"only LLVM {version} makes the recorded bytes")
    return path, f"x{kind}"


@pytest.mark.parametrize(
    "name",
    [
        "log-v1",
        "log-v1-long-jump",
        "log-v1-stages",
        "log-v1-tiles",
        "log-v2-right-jumps-and-modes",
        "log-v2-m68k",
    ],
)
def test_a_right_log_gives_its_bytes_though_snapshots_have_changed(shell, name):
    path, output = sample(name)
    assert "the same bytes" in shell.passmgr("replay", path, "-o", output).stdout


@pytest.mark.parametrize(
    ("name", "cause"),
    [("log-v1-lost-in-funclet", "was miscompiled"), ("log-v1-lost-reload", "no code for a")],
)
def test_a_recorded_miscompile_is_refused_and_can_be_allocated_afresh(shell, name, cause):
    path, output = sample(name)
    shell.passmgr("replay", path)
    assert cause in shell.error("replay", path, "-o", output)
    assert not shell.passmgr("run", path, "-o", output, "--record", "x.pmlog").stderr
    assert "the same bytes" in shell.passmgr("replay", "x.pmlog", "-o", output).stdout


def test_an_old_log_that_is_allocated_again_without_llvm_still_builds(shell):
    path, output = sample("log-v1-long-jump")
    shell.passmgr("run", path, "--record", "x.pmlog", "--effort", "2", PATH="")
    shell.passmgr("replay", "x.pmlog", "-o", output)
    assert shell.output_of(output) == "leaving\nback with 7\n"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("global-register", "depends on state that may change"),
        ("streaming", "another streaming mode"),
        ("extension", "extends nothing"),
        ("long-jump", "a long jump from here"),
        ("fake-use", "only a fake use reads it"),
    ],
)
def test_what_the_second_contract_got_wrong_is_refused_by_every_command(shell, name, cause):
    path, output = sample(f"log-v2-wrong-{name}")
    assert cause in shell.error("check", path)
    assert cause in shell.error("export", path, "-o", "pack")
    assert cause in shell.error("replay", path, "-o", output)
    shell.passmgr("run", path, "-o", output, "--record", "x.pmlog")  # and that run has a proof


def test_a_right_log_of_the_second_contract_ships_what_still_has_the_same_code(shell):
    path, _ = sample("log-v2-right-jumps-and-modes")
    said = shell.passmgr("export", path, "-o", "pack").stdout
    assert "1 function packed" in said
    assert "guarded: this LLVM hands over other code" in said  # more is held across its setjmp


def test_m68k_is_refused_by_name_under_any_pipeline(shell):
    for choice in ((), ("-p", "generic"), ("--allocator", "llvm")):
        message = shell.error("run", "hello.c", "--target", "m68k-linux-gnu", *choice)
        assert "linux-gnu' is not supported: LLVM's M68k" in message
    assert "M68k" in shell.error("export", sample("log-v2-m68k")[0], "-o", "pack")
