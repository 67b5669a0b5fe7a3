import msgpack
import pytest

from passmgr.machine.editor import EditError, Editor
from passmgr.machine.events import EDITS, NOTES, TERMS, apply_event
from passmgr.machine.instruction import DEF, Operand
from passmgr.machine.listing import format_function
from passmgr.machine.patch import encode_patch
from tests.support import toy
from tests.support.by_hand import ByHand

TEXT = "%0 = LOAD_CONST 1\n%1 = OP 2\nDBG_VALUE %1\nCMP %0\nCMP %1\nRET %1"


def edited_in_every_way():
    hand = ByHand(TEXT).assign("r2", "r1")
    editor, instructions = hand.editor, hand.instructions
    editor.note("hello", {"count": 1})
    editor.evict(~0, ~1, "test")
    hand.assign("r0")
    piece = hand.piece(1, "r2", [5])
    editor.set_class(~1, toy.LOW, "test")
    hand.slot()
    hand.store(hand.slot(), 1, at=2)
    hand.copy(piece, 1, at=3)
    hand.reload(piece, 1, at=5)
    hand.remat(0, origin=0, at=3)
    hand.insert("OP", [Operand.register(~0, DEF), Operand.immediate(-3)], at=5)
    editor.repeat_debug_value(instructions[2], hand.function.blocks[0], None)
    editor.set_operand(instructions[1], 1, Operand.immediate(4), "test")
    hand.fold_constant(3, 0, origin=0)
    hand.fold(4, 1, slot=1)
    hand.erase(0)
    editor.share_slots([0, 0])
    return hand.rewrite()


def test_every_kind_of_edit_replays_from_msgpack_to_the_same_function():
    live, replayed = edited_in_every_way(), toy.build(TEXT)
    assert {event[0] for event in live.journal} == {*EDITS, "note"} - {*TERMS}
    for event in msgpack.unpackb(msgpack.packb(live.journal)):
        apply_event(Editor(replayed), event)
    assert format_function(replayed) == format_function(live)
    assert encode_patch(replayed) == encode_patch(live)
    assert replayed.journal == live.journal


def test_what_a_pass_tells_the_allocator_replays():
    live, replayed = toy.build(TEXT), toy.build(TEXT)
    Editor(live).add_affinity(~0, ~1, 2.0, "test")
    Editor(live).restrict(~0, [1, 2], "test")
    Editor(live).set_shape(~0, 3, 4, "test")
    Editor(live).set_move_costs(0, 2.0, 3.0, 4.0, "test")
    first, *_, last = live.blocks[0].instructions()
    Editor(live).allow_portions([0], "test")
    Editor(live).set_prologue(live.blocks[0], 1, "test")
    Editor(live).add_bypass(first, last, True, "test")
    Editor(live).bar_stack([first], [last], "test")
    Editor(live).offer_budget({0: 2}, 1.5, "test")
    Editor(live).limit_registers({0: 1}, "test")
    assert {event[0] for event in live.journal} == {*TERMS}
    for event in msgpack.unpackb(msgpack.packb(live.journal)):
        apply_event(Editor(replayed), event)
    assert replayed.affinities == {~0: [(~1, 2.0)], ~1: [(~0, 2.0)]}
    assert replayed.restrictions == {~0: {1, 2}}
    assert replayed.terms.shapes == {~0: (3, 4)}
    assert replayed.journal == live.journal
    assert replayed.terms.limits == {0: 1}
    costs = replayed.terms.costs_of(0)
    assert (costs.spill, costs.reload, costs.copy) == (2.0, 3.0, 4.0)


def test_events_have_the_fields_that_their_kinds_name():
    for kind, *fields in edited_in_every_way().journal:
        assert len(fields) == len({**EDITS, **NOTES}[kind]), kind


def test_fields_of_a_later_version_are_ignored():
    function = toy.build(TEXT)
    apply_event(Editor(function), ["assign", ~0, 2, "hint", "more"])
    assert function.assignment == [2, 0]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        (["teleport"], "unknown event 'teleport'"),
        (["erase", 99, ""], "no instruction 99"),
        (["copy", 6, ~0, ~1, 7, -1, ""], "no block 7"),
        (["create_slot", 3, toy.GPR, ~0], "made number 0, but 3 is recorded"),
    ],
)
def test_an_event_that_does_not_fit_the_function_is_refused(event, message):
    with pytest.raises(EditError, match=message):
        apply_event(Editor(toy.build(TEXT)), event)
