import pytest

from passmgr.machine.editor import Editor
from passmgr.machine.instruction import DEF, Operand
from tests.support import toy
from tests.support.by_hand import ByHand, replace_operand
from tests.support.verdicts import RIGHT, verdict


@pytest.mark.parametrize(
    ("text", "names", "expected"),
    [
        ("%0:low = OP", ["r1"], RIGHT),
        ("%0:low = OP", ["r2"], "%0 is in $r2, which is not of class low"),
        ("%0 = OP", ["sp"], "%0 is in $sp, which is reserved"),
        ("%0, %1 = OP", ["r0", "r0"], "%1 shares $r0 with another result"),
    ],
)
def test_a_register_must_be_legal_for_its_operand(text, names, expected):
    assert expected in verdict(ByHand(text).assign(*names).rewrite())


def test_a_piece_may_take_any_register_that_its_own_operands_accept():
    hand = ByHand("%0:low = OP\nUSE %0").assign("r0")
    hand.copy(hand.piece(0, "r2", [1]), 0, at=1)
    assert verdict(hand.rewrite()) == RIGHT


def test_tied_operands_share_a_register():
    function = ByHand("%0 = OP\n%0 = ADD %0, 1").assign("r0").rewrite()
    replace_operand(function.instructions[1], 0, Operand.register(2, DEF))
    assert "%0 is tied or folded, but in two places" in verdict(function)


@pytest.mark.parametrize(
    ("index", "operand", "expected"),
    [
        (0, Operand.register(1, 0, toy.HI), "%0 has changed its part"),
        (1, Operand.immediate(6), "its operand 5 has changed"),
        (2, Operand.register(3), "its operand $r1 has changed"),
    ],
)
def test_allocation_changes_nothing_but_virtual_registers(index, operand, expected):
    function = ByHand("%0 = OP\nUSE %0.lo, 5, $r1").assign("r0").rewrite()
    replace_operand(function.instructions[1], index, operand)
    assert expected in verdict(function)


def test_original_instructions_keep_their_order():
    function = ByHand("USE 1\nUSE 2").rewrite()
    first, block = function.instructions[0], function.blocks[0]
    block.unlink(first)
    block.link(first, None)
    assert verdict(function).startswith(
        "bb.0, instruction 1 `USE 2`: it is out of its place. A pass"
    )


@pytest.mark.parametrize(
    ("at", "expected"),
    [(1, "precedes the block's prologue"), (2, RIGHT), (3, RIGHT), (5, "follows a terminator")],
)
def test_new_code_goes_between_the_prologue_and_the_terminators(at, expected):
    hand = ByHand("LABEL\nLABEL\nUSE\nLABEL\nBRANCH\nRET")
    hand.clobber("r0", at)
    assert expected in verdict(hand.rewrite())


def folded(text, *folds):
    hand = ByHand(text).assign("r0", "r1")
    slots = [hand.slot(), hand.slot()]
    for value in (0, 1):
        hand.store(slots[value], value, at=2)
    for value in folds:
        hand.fold(2, value, slots[value])
    return hand


def test_a_tied_operand_is_changed_in_its_slot():
    hand = folded("%0 = OP\n%1 = OP\n%0 = ADD %0, %1\nUSE %0", 0)
    assert "%0 is later taken from $r0" in verdict(hand.rewrite())
    hand.reload(0, 0, at=3)
    assert verdict(hand.rewrite()) == RIGHT


@pytest.mark.parametrize(
    ("line", "folds", "expected"),
    [
        ("CMP %0, %1", [1], RIGHT),
        ("USE %0, %1", [1], "%1 cannot be folded here"),
        ("CMP %0, %1", [0, 1], "%1 is a second fold"),
        ("%1 = COPY %0", [0, 1], "%0 is a second fold"),
    ],
)
def test_an_instruction_folds_one_register_where_the_target_can(line, folds, expected):
    assert expected in verdict(folded(f"%0 = OP\n%1 = OP\n{line}", *folds).rewrite())


def test_a_fold_covers_all_operands_of_its_register():
    function = folded("%0 = OP\n%1 = OP\nCMP %0, %0", 0).rewrite()
    replace_operand(function.instructions[2], 1, Operand.register(1))
    assert "in two places" in verdict(function)


def test_a_copy_within_one_slot_writes_nothing():
    hand = ByHand("%0 = OP\n%1 = COPY %0\nCMP %1\nCMP %0").assign("r0", "r0")
    slot = hand.slot()
    hand.store(slot, 0, at=1)
    for id, value in [(1, 0), (1, 1), (2, 1), (3, 0)]:
        hand.fold(id, value, slot)
    assert verdict(hand.rewrite()) == RIGHT


@pytest.mark.parametrize(
    ("slot_class", "expected"),
    [(toy.LOW, RIGHT), (toy.HALF, "does not fit slot.0"), (toy.PAIR, "does not fit slot.0")],
)
def test_a_slot_is_large_enough_and_of_the_value_s_kind(slot_class, expected):
    hand = ByHand("%0 = OP\nUSE %0").assign("r0")
    slot = hand.slot(slot_class)
    hand.store(slot, 0, at=1)
    hand.reload(0, slot, at=1)
    assert expected in verdict(hand.rewrite())


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (Operand.register(1, constraint=toy.GPR), RIGHT),
        (Operand.register(1, constraint=toy.HALF), "%0 is of class gpr, but is moved as half"),
        (Operand.register(4), "%0 is moved through $r0l, not of class gpr"),
        (Operand.register(1, sub=toy.LO), "%0 is needed in $r1, which is overwritten"),
        (Operand.register(13), "$sp is reserved"),
    ],
)
def test_an_inserted_move_is_as_wide_as_its_value(source, expected):
    hand = ByHand("%0 = OP\nUSE %0").assign("r0")
    hand.insert("COPY", [Operand.register(~hand.piece(0, "r1", [1]), DEF), source], at=1)
    assert expected in verdict(hand.rewrite())


def test_edits_before_allocation_are_part_of_the_baseline():
    function = toy.build("USE 1\nRET")
    editor = Editor(function)
    editor.erase(function.instructions[0], "test")
    editor.begin_allocation()
    editor.rewrite([[]])
    assert verdict(function) == RIGHT


def test_a_slot_of_an_earlier_pass_is_not_for_spills():
    hand = ByHand("%0 = OP\nUSE %0").assign("r0")
    hand.function.baseline = None
    hand.insert("USE", [Operand.slot(hand.slot())], at=1)
    hand.editor.begin_allocation()
    hand.store(0, 0, at=1)
    assert "slot.0 was in use before allocation" in verdict(hand.rewrite())


@pytest.mark.parametrize(
    ("erased", "expected"), [([], RIGHT), ([1], "may be erased"), ([3], "its block is unknown")]
)
def test_without_a_baseline_the_snapshot_is_the_reference(erased, expected):
    hand = ByHand("bb0 -> bb1\n%0 = OP\nUSE\nJUMP bb1\nbb1\nUSE\nRET %0").assign("r0")
    hand.function.baseline = None
    for id in erased:
        hand.erase(id)
    assert expected in verdict(hand.rewrite())
