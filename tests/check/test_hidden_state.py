"""An instruction that reads hidden state is neither repeated nor moved past a change of it."""

import pytest

from passmgr.machine.editor import EditError, Editor
from tests.support import toy
from tests.support.allocate import allocate
from tests.support.by_hand import ByHand
from tests.support.verdicts import RIGHT, verdict

CHANGES = ["CALL", "ASM", "USE 1"]
OUTDATED = "depends on state that may change here"


def repeated(opcode, between):
    hand = ByHand(f"%0 = {opcode}\n{between}\nUSE %0").assign("r0")
    hand.remat(hand.piece(0, "r1", [2]), 0, 2)
    return verdict(hand.rewrite())


def recomputed(opcode, between):
    hand = ByHand(f"%0 = OP\n%1 = {opcode} %0\n{between}\nUSE %1").assign("r2", "r0")
    piece, use = hand.piece(1, "r1", [3]), hand.instructions[3]
    hand.editor.recompute(~piece, hand.instructions[1], [~0], hand.function.blocks[0], use, "test")
    return verdict(hand.rewrite())


@pytest.mark.parametrize("between", CHANGES)
def test_it_is_not_repeated_after_a_change(between):
    assert OUTDATED in repeated("THREAD", between)
    assert OUTDATED in recomputed("PEEK", between)
    assert repeated("CONST 1", between) == recomputed("DERIVE", between) == RIGHT


def test_it_may_be_repeated_while_nothing_changes_the_state():
    assert repeated("THREAD", "OP") == recomputed("PEEK", "OP") == RIGHT


@pytest.mark.parametrize(("opcode", "is_repeated"), [("DERIVE %0", True), ("PEEK %0", False)])
def test_the_allocator_spills_it_instead(opcode, is_repeated):
    text = f"%0 = OP\n%1 = {opcode}\n%2 = THREAD\nUSE %1, %2\nCALL\nUSE %0\nUSE %1, %2, %0\nUSE %0"
    function = allocate(toy.build(text))
    origins = {each.origin for each in function.instructions if each.block >= 0} - {-1}
    assert (origins, verdict(function)) == ({1} if is_repeated else set(), RIGHT)


def test_the_editor_does_not_move_it_past_a_change():
    function = toy.build("%0 = OP\n%1 = PEEK %0\n%2 = DERIVE %0\nUSE 1\nUSE %1, %2", contract=3)
    editor, (_, peek, derive, _, last) = Editor(function), function.instructions
    assert editor.can_move(derive, last)
    with pytest.raises(EditError):
        editor.move(peek, last, "test")


def test_the_editor_moves_nothing_past_a_setjmp_that_is_no_call():
    function = toy.build("BUILTIN_SETJMP\n%0 = OP\nUSE %0", contract=3)
    assert not Editor(function).can_move(function.instructions[1], function.instructions[0])


@pytest.mark.parametrize(("moved", "before"), [(1, 3), (2, 1)])
def test_the_checker_sees_such_a_move_by_itself(moved, before):
    function = toy.build("%0 = OP\n%1 = PEEK %0\nUSE 1\nUSE %1", contract=3)
    function.blocks[0].unlink(function.instructions[moved])
    function.blocks[0].link(function.instructions[moved], function.instructions[before])
    assert "has changed places with instruction 2" in verdict(allocate(function))
