import pytest

from tests.support.by_hand import ByHand
from tests.support.verdicts import RIGHT, verdict

INVOKE = """
    bb0 -> bb1 bb2
        %0 = OP
        CALL
        JUMP bb1
    bb1
        RET
    bb2 pad live={}
        LABEL
        USE %0, {}
"""


def test_a_value_reaches_a_landing_pad_in_a_callee_saved_register():
    text = INVOKE.format("$r0", "$r0")
    assert verdict(ByHand(text).assign("r2").rewrite()) == RIGHT
    assert "not preserved" in verdict(ByHand(text).assign("r1").rewrite())


def test_the_edge_to_a_landing_pad_writes_its_fixed_registers():
    function = ByHand(INVOKE.format("$r2", "$r2")).assign("r2").rewrite()
    assert "on the way to the landing pad" in verdict(function)


@pytest.mark.parametrize(("at", "expected"), [(1, RIGHT), (2, "%0 is later taken from slot.0")])
def test_a_spill_after_the_call_does_not_count_for_the_landing_pad(at, expected):
    hand = ByHand(INVOKE.format("$r0", "$r0")).assign("r2")
    slot = hand.slot()
    hand.store(slot, 0, at)
    hand.reload(0, slot, at=5)
    assert expected in verdict(hand.rewrite())


def test_a_write_after_the_call_does_not_harm_the_landing_pad():
    hand = ByHand(INVOKE.format("$r0", "$r0")).assign("r2")
    hand.clobber("r2", at=2)
    assert verdict(hand.rewrite()) == RIGHT


def test_a_landing_pad_keeps_its_fixed_registers_until_they_are_read():
    hand = ByHand(INVOKE.format("$r0", "$r0")).assign("r2")
    hand.clobber("r0", at=5)
    assert "$r0 is overwritten" in verdict(hand.rewrite())


ASM_GOTO = """
    bb0 -> bb1 bb2
        %0 = ASM_GOTO bb1
        {}
    bb1 asm_target
        RET %0
    bb2
        RET
"""


def test_an_asm_goto_s_output_is_not_yet_spilled_at_its_target():
    hand = ByHand(ASM_GOTO.format("JUMP bb2")).assign("r0")
    slot = hand.slot()
    hand.store(slot, 0, at=1)
    hand.reload(0, slot, at=2)
    assert "%0 is later taken from slot.0" in verdict(hand.rewrite())


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("JUMP bb2", RIGHT),
        ("JUMP bb1", "%0 is needed in $r0"),
        ("BRANCH bb2", "%0 is needed in $r0"),
        ("USE", "%0 is needed in $r0"),
    ],
)
def test_an_asm_goto_s_target_may_also_be_reached_from_the_block_s_end(ending, expected):
    hand = ByHand(ASM_GOTO.format(ending)).assign("r0")
    hand.clobber("r0", at=1)
    assert expected in verdict(hand.rewrite())
