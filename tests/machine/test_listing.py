from passmgr.machine.listing import format_function, format_instruction
from tests.support import toy
from tests.support.by_hand import ByHand


def test_a_function_is_listed_by_blocks():
    function = toy.build("""
        bb0 live=$r0 -> bb1 bb2
            undef %0.first:pair = COPY $r0
            early %1 = CALL 7
        bb1 freq=0.5
            BRANCH bb1
        bb2 pad
    """)
    assert format_function(function).splitlines() == [
        "# Machine code for function toy",
        "bb.0: frequency 1 -> bb.1, bb.2",
        "         live in: $r0",
        "      0  undef %0.first:pair = COPY $r0",
        "      1  early-clobber %1:gpr = CALL 7, regmask.0",
        "bb.1: frequency 0.5",
        "      2  BRANCH bb.1, implicit $flags",
        "bb.2: frequency 1, landing pad",
    ]


def test_an_operand_shows_its_assignment_and_then_the_part_itself():
    hand = ByHand("USE %0.hi").assign("r1")
    assert format_instruction(hand.function, hand.instructions[0]) == "USE %0.hi($r1)"
    assert format_instruction(hand.rewrite(), hand.instructions[0]) == "USE $r1h"


def test_folded_operands_name_their_slot_or_constant():
    hand = ByHand("%0 = LOAD_CONST\nUSE %0, %1.lo")
    hand.fold_constant(1, 0, origin=0)
    hand.fold(1, 1, hand.slot())
    text = format_instruction(hand.function, hand.instructions[1])
    assert text == "USE constant(LOAD_CONST #0), slot.0.lo"


def test_a_name_cannot_send_control_characters_to_the_terminal():
    listing = format_function(toy.build("RET", name="a\x1b[2J"))
    assert listing.startswith("# Machine code for function 'a\\x1b[2J'\n")
