"""Right allocations, spoilt in one place."""

import pytest
from passmgr_x86_amx.machine.proof import prove_configured

from passmgr import PassmgrError
from passmgr.check.checker import check_function
from passmgr.check.errors import CheckError
from passmgr.log.reader import LogReader
from passmgr.machine.editor import Editor
from passmgr.machine.instruction import DEF, IMPLICIT
from tests.support.command import X86, Shell
from tests.support.tiles import FLAGS
from tests.support.tools import require_llvm

SOURCE = """
    #include "tiles.h"
    KERNEL(two_shapes) {
      LOADED(small, 2, 8, d->in[0]);
      __tile_stored(d->out[0], 64, small);
      LOADED(large, 16, 64, d->in[1]);
      __tile_stored(d->out[1], 64, large);
    }
"""


@pytest.fixture(scope="module")
def log_path(tmp_path_factory):
    require_llvm()
    shell = Shell(tmp_path_factory.mktemp("proof"))
    shell.passmgr("run", shell.write("x.c", SOURCE), "--record", "x.pmlog", *X86, "--", *FLAGS)
    return shell / "x.pmlog"


@pytest.fixture
def function(log_path):
    with LogReader(log_path) as log:
        [function] = [recorded.replay() for recorded in log.functions()]
    check_function(function)
    prove_configured(function)
    return function


def with_opcode(function, opcode):
    return [each for each in function.blocks[0].instructions() if each.opcode == opcode]


def test_a_register_of_another_shape_is_rejected(function):
    small, large = with_opcode(function, "PTILELOADDV")
    own, other = small.operands[0].reg, large.operands[0].reg
    for step in (small, with_opcode(function, "PTILESTOREDV")[0]):
        step.operands = tuple(o.with_register(other) if o.reg == own else o for o in step.operands)
    with pytest.raises(CheckError, match=r"is in \$tmm1, but is restricted to \$tmm0"):
        check_function(function)
    with pytest.raises(PassmgrError, match="needs shape 2x8, but has a register of 16x64"):
        prove_configured(function)


def test_a_tile_that_is_kept_across_a_configuration_is_rejected(function):
    [load] = with_opcode(function, "LDTILECFG")
    assert sum(each.flags == DEF | IMPLICIT for each in load.operands) == 8
    store = with_opcode(function, "PTILESTOREDV")[0]
    Editor(function).insert("LDTILECFG", list(load.operands), function.blocks[0], store, "test")
    with pytest.raises(CheckError, match=r"LDTILECFG.*is needed in \$tmm0, which is overwritten"):
        check_function(function)


def test_a_tile_instruction_without_a_configuration_is_rejected(function):
    Editor(function).erase(with_opcode(function, "LDTILECFG")[0], "test")
    with pytest.raises(PassmgrError, match="may run with no tile configuration"):
        prove_configured(function)
