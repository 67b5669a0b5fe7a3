"""The example allocator, which has only the public API, on programs that are hard to allocate."""

import pytest

from tests.support.command import EXAMPLES
from tests.support.programs import FOLDER

LINEAR_SCAN = ("--plugin", EXAMPLES / "linear_scan.py", "-p", EXAMPLES / "linear_scan.yaml")


@pytest.mark.parametrize(
    "name",
    [
        "asm_operands.c",
        "computed_goto.c",
        "floating_point_across_calls.c",
        "setjmp.c",
        "stack_arguments.c",
    ],
)
def test_it_spills_and_the_program_runs_as_under_stock_clang(shell, name):
    words = ("-o", "ours.o", "--record", "x.pmlog", "--", "-g", "-mllvm", "-verify-machineinstrs")
    shell.passmgr("run", FOLDER / name, *LINEAR_SCAN, *words)
    shell.tool("clang", "-O2", "-fPIC", "-c", FOLDER / name, "-o", "stock.o")
    assert shell.output_of("ours.o") == shell.output_of("stock.o")
    assert "functions proved" in shell.passmgr("check", "x.pmlog").stdout
    assert " reload " in shell.passmgr("log", "dump", "x.pmlog", "--kind", "reload").stdout
