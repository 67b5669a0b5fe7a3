import msgpack
import pytest

from passmgr.machine.editor import EditError
from passmgr.machine.instruction import DEF, FOLDS_SLOT, REGISTER, SLOT
from passmgr.machine.patch import encode_patch
from tests.support import toy
from tests.support.by_hand import ByHand

KEEP, CLONE, REMATERIALIZE, BUILD = range(4)


def patch(function):
    return msgpack.unpackb(encode_patch(function))


def entries(function):
    return patch(function)[3][0][1]


def test_an_untouched_function_is_its_instructions_ids():
    function = toy.build("bb0 -> bb1\n%0:low = OP\nbb1\nUSE %0\nRET")
    assert patch(function) == [False, [toy.LOW], [], [[[], [0]], [[], [1, 2]]]]


def test_only_changed_operands_are_sent():
    function = ByHand("USE 5, %0.lo\nRET").assign("r1").rewrite()
    changed = [KEEP, 0, 1, REGISTER, 2, toy.LO, 0, toy.GPR]
    assert patch(function) == [True, [], [], [[[2, 0], [changed, 1]]]]


def test_a_spill_is_built_as_a_copy_to_a_slot():
    hand = ByHand("%0 = OP")
    hand.store(hand.slot(), 0, at=0)
    slot, register = [0, SLOT, 0, 0, DEF, -1], [1, REGISTER, ~0, 0, FOLDS_SLOT, toy.GPR]
    assert entries(hand.function) == [[BUILD, "COPY", *slot, *register], 0]


def test_repeated_instructions_name_their_origins_and_erased_ones_are_left_out():
    hand = ByHand("%0 = CONST\nDBG_VALUE %0")
    hand.remat(0, origin=0, at=1)
    hand.editor.repeat_debug_value(hand.instructions[1], hand.function.blocks[0], None)
    hand.erase(0)
    remat = [REMATERIALIZE, 0, 0, REGISTER, ~0, 0, DEF, toy.GPR]
    assert entries(hand.function) == [remat, 1, [CLONE, 1]]


def test_a_copy_within_a_slot_vanishes_and_one_between_slots_is_refused():
    hand = ByHand("%1 = COPY %0")
    for value in (0, 1):
        hand.fold(0, value, hand.slot())
    with pytest.raises(EditError, match="copies one slot to another"):
        encode_patch(hand.function)
    hand.editor.share_slots([0, 0])
    assert entries(hand.function) == []
