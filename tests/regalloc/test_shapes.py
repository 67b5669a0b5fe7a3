import pytest

from passmgr.check.checker import check_function
from passmgr.check.errors import CheckError
from passmgr.check.score import score_function
from passmgr.machine.editor import EditError, Editor
from tests.support.allocate import allocate
from tests.support.interpreter import first_difference
from tests.support.toy import build

IN_TURN = """
    %0 = OP
    USE %0
    %1 = OP
    USE %1
    RET
"""


def shaped(*shapes):
    function = build(IN_TURN, 3, 0)
    for index, (scope, shape) in enumerate(shapes):
        Editor(function).set_shape(~index, scope, shape, "test")
    return function


@pytest.mark.parametrize(
    ("second", "shares"), [((0, 0), True), ((0, 1), False), ((1, 1), True)], ids=str
)
def test_a_register_has_one_shape_within_a_scope(second, shares):
    function = allocate(shaped((0, 0), second))
    check_function(function)
    assert first_difference(build(IN_TURN, 3, 0), function) is None
    assert (function.assignment[0] == function.assignment[1]) == shares


def test_the_checker_rejects_two_shapes_in_one_register():
    function = allocate(shaped((0, 0), (0, 0)))
    function.terms.shapes[~1] = (0, 1)
    with pytest.raises(CheckError, match=r"%1 is in \$r0, which has the shape of %0"):
        check_function(function)


def test_move_costs_are_positive():
    with pytest.raises(EditError, match="above 0"):
        Editor(shaped()).set_move_costs(0, 1.0, 0.0, 1.0, "test")


def test_the_score_ignores_move_costs():
    crowded = "%0 = OP\n%1 = OP\nUSE %0\nUSE %1\nRET"
    plain, costly = build(crowded, 1, 0), build(crowded, 1, 0)
    Editor(costly).set_move_costs(costly.classes[0], 16.0, 16.0, 400.0, "test")
    assert score_function(allocate(costly)).total == score_function(allocate(plain)).total > 0
