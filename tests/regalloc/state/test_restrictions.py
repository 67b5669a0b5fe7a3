import pytest

from passmgr.check.checker import check_function
from passmgr.check.errors import CheckError
from passmgr.check.score import score_function
from passmgr.machine.editor import EditError, Editor
from tests.support.allocate import allocate
from tests.support.interpreter import first_difference
from tests.support.toy import build

TWO_LIVE = """
    %0 = OP
    %1 = OP
    USE %0
    USE %1
    USE %0
    RET
"""


def restricted_to(*names):
    function = build(TWO_LIVE, 3, 0)
    for reg in (~0, ~1):
        Editor(function).restrict(reg, list(map(function.registers.named, names)), "test")
    return function


def test_values_that_may_have_only_one_register_take_turns_in_it():
    function = allocate(restricted_to("r2"))
    check_function(function)
    assert first_difference(build(TWO_LIVE, 3, 0), function) is None
    used = {each.reg for step in function.blocks[0].instructions() for each in step.operands}
    assert used - {0} == {function.registers.named("r2")}
    assert score_function(function).spilled


def test_the_checker_rejects_a_register_outside_the_restriction():
    function = allocate(restricted_to("r1", "r2"))
    function.restrictions[~0] = frozenset([function.registers.named("r0")])
    with pytest.raises(CheckError, match=r"%0 is in \$r[12], but is restricted to \$r0"):
        check_function(function)


def test_a_restriction_leaves_some_register_and_comes_before_allocation():
    with pytest.raises(EditError, match="some registers of its class"):
        restricted_to()
    function = allocate(build(TWO_LIVE, 3, 0))
    with pytest.raises(EditError, match="before allocation"):
        Editor(function).restrict(~0, [function.registers.named("r0")], "test")
