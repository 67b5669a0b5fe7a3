import pytest

from passmgr.log.reader import LogReader
from tests.support.command import X86
from tests.support.tools import require_llvm

AMX = ("--", "-mamx-tile", "-mamx-int8")
VIRTUAL = """
    #include <immintrin.h>
    void tiled(void *to, const void *from) {
      __tile1024i tile = {16, 64};
      __tile_loadd(&tile, from, 64);
      __tile_stored(to, 64, tile);
    }
"""
PHYSICAL = "void tiled(void) { __builtin_ia32_tilezero(3); }"


@pytest.mark.parametrize("source", [VIRTUAL, PHYSICAL], ids=["virtual", "physical"])
def test_a_function_with_tiles_is_refused(shell, source):
    message = shell.error("run", shell.write("x.c", source), "-o", "x.o", *X86, *AMX)
    assert message.startswith("function 'tiled' uses AMX tile registers")


def test_enabling_amx_alone_refuses_nothing(shell):
    assert "3 functions" in shell.passmgr("run", "hello.c", *X86, *AMX).stdout


def test_a_function_with_tiles_fits_the_log(shell):
    require_llvm(22)
    shell.write("x.c", VIRTUAL)
    shell.passmgr("run", "x.c", "--record", "x.pmlog", "--allocator", "llvm", *X86, *AMX)
    with LogReader(shell / "x.pmlog") as log:
        [function] = [recorded.replay() for recorded in log.functions()]
    assert {"PLDTILECFGV", "PTILELOADDV"} < {each.opcode for each in function.instructions}
    assert function.registers.class_named("tile").id in function.classes
