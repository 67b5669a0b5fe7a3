"""The kinds of event, and how a recorded one is applied again.

An event is a sequence: its kind, then the fields that `EDITS` or `NOTES` name. Blocks,
instructions, slots and classes appear by number; `before` is -1 for the end of the block.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from passmgr.machine.editor import EditError, Editor
from passmgr.machine.function import Block
from passmgr.machine.instruction import Instruction, Operand

# The edits that change no code, but the terms of its allocation.
TERMS: Final[dict[str, tuple[str, ...]]] = {
    "affinity": ("register", "source", "weight", "reason"),
    "restrict": ("register", "allowed", "reason"),
    "shape": ("register", "scope", "shape", "reason"),
    "move_costs": ("class", "spill", "reload", "copy", "reason"),
    "portions": ("classes", "reason"),
    "prologue": ("block", "length", "reason"),
    "bypass": ("instruction", "end", "sealed", "reason"),
    "bar_stack": ("starts", "ends", "reason"),
    "budget": ("limits", "allowance", "name"),
    "limit": ("limits", "reason"),
}

EDITS: Final[dict[str, tuple[str, ...]]] = {
    **TERMS,
    "begin_allocation": (),
    "create": ("register", "class", "parent"),
    "set_class": ("register", "class", "reason"),
    "assign": ("register", "physical", "reason"),
    "evict": ("register", "physical", "by", "reason"),
    "create_slot": ("slot", "class", "register"),
    "insert": ("instruction", "opcode", "operands", "block", "before", "reason"),
    "copy": ("instruction", "register", "source", "block", "before", "reason"),
    "store": ("instruction", "slot", "register", "block", "before", "reason"),
    "reload": ("instruction", "register", "slot", "block", "before", "reason"),
    "remat": ("instruction", "register", "origin", "quiet", "block", "before", "reason"),
    "repeat_debug_value": ("instruction", "origin", "block", "before"),
    "erase": ("instruction", "reason"),
    "move": ("instruction", "before", "reason"),
    "set_operand": ("instruction", "index", "operand", "reason"),
    "rename": ("source", "register", "instructions"),
    "fold": ("instruction", "register", "slot"),
    "fold_constant": ("instruction", "register", "origin"),
    "share_slots": ("replacements",),
    "rewrite": ("live_ins",),
}

NOTES: Final[dict[str, tuple[str, ...]]] = {
    "pass": ("name",),
    "note": ("text", "details"),
    "enqueue": ("register", "stage", "priority", "weight", "reason"),
    # A candidate is [physical, [registers that would be evicted], their largest weight].
    "question": ("topic", "register", "candidates", "answer", "advisor", "features"),
    "split": ("register", "pieces", "physical", "reason"),
    "spill": ("register", "slot", "weight", "reason"),  # slot -1: it is rematerialised
    "attempt": ("number", "variant", "seed", "cost", "default_cost"),
    "checked": (),
    "usage": ("details",),
    # Of LLVM's own allocator. A block is [reloads, spills, copies, cheap and costly remats].
    "llvm_tally": ("blocks", "callee_saved"),
}


def apply_event(editor: Editor, event: Sequence[Any]) -> None:
    """Repeat a recorded event through the editor. Fields past the known ones are ignored."""
    kind: str = event[0]
    if kind == "assign":
        editor.assign(event[1], event[2], event[3])
    elif kind in NOTES:
        editor.record(tuple(event))
    elif kind == "create":
        _expect(editor.create_register(event[2], event[3]), event)
    elif kind == "rename":
        editor.rename(event[1], event[2], [_instruction(editor, id) for id in event[3]])
    elif kind == "evict":
        editor.evict(event[1], event[3], event[4])
    elif kind == "erase":
        editor.erase(_instruction(editor, event[1]), event[2])
    elif kind == "move":
        before = None if event[2] == -1 else _instruction(editor, event[2])
        editor.move(_instruction(editor, event[1]), before, event[3])
    elif kind == "fold":
        editor.fold(_instruction(editor, event[1]), event[2], event[3])
    elif kind == "fold_constant":
        origin = _instruction(editor, event[3])
        editor.fold_constant(_instruction(editor, event[1]), event[2], origin)
    elif kind == "set_class":
        editor.set_class(event[1], event[2], event[3])
    elif kind == "create_slot":
        _expect(editor.create_slot(event[2], event[3]), event)
    elif kind == "set_operand":
        operand = Operand.from_fields(list(event[3]))
        editor.set_operand(_instruction(editor, event[1]), event[2], operand, event[4])
    elif kind == "share_slots":
        editor.share_slots(list(event[1]))
    elif kind == "rewrite":
        editor.rewrite([list(live_ins) for live_ins in event[1]])
    elif kind == "begin_allocation":
        editor.begin_allocation()
    elif kind in TERMS:
        _set_terms(editor, kind, event)
    elif kind in EDITS:
        _expect(_insert(editor, kind, event).id, event)
    else:
        raise EditError(f"unknown event {kind!r}")


def _set_terms(editor: Editor, kind: str, event: Sequence[Any]) -> None:
    if kind == "affinity":
        editor.add_affinity(event[1], event[2], float(event[3]), event[4])
    elif kind == "restrict":
        editor.restrict(event[1], list(event[2]), event[3])
    elif kind == "shape":
        editor.set_shape(event[1], event[2], event[3], event[4])
    elif kind == "move_costs":
        editor.set_move_costs(event[1], float(event[2]), float(event[3]), float(event[4]), event[5])
    elif kind == "portions":
        editor.allow_portions(list(event[1]), event[2])
    elif kind == "prologue":
        editor.set_prologue(_block(editor, event[1]), event[2], event[3])
    elif kind == "bypass":
        start, end = _instruction(editor, event[1]), _instruction(editor, event[2])
        editor.add_bypass(start, end, event[3], event[4])
    elif kind == "bar_stack":
        starts, ends = [[_instruction(editor, id) for id in ids] for ids in event[1:3]]
        editor.bar_stack(starts, ends, event[3])
    elif kind == "budget":
        editor.offer_budget(limits_in(event[1]), float(event[2]), event[3])
    else:
        editor.limit_registers(limits_in(event[1]), event[2])


def usage_in(journal: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """The details of the last `usage` event, which only notes may follow."""
    for event in reversed(journal):
        if event[0] == "usage":
            return dict(event[1])
        if event[0] in EDITS:
            break
    return {}


def limits_in(flat: Sequence[int]) -> dict[int, int]:
    return dict(zip(flat[::2], flat[1::2], strict=True))


def _insert(editor: Editor, kind: str, event: Sequence[Any]) -> Instruction:
    place = EDITS[kind].index("block") + 1
    block = _block(editor, event[place])
    before = None if event[place + 1] == -1 else _instruction(editor, event[place + 1])
    if kind == "copy":
        return editor.insert_copy(event[2], event[3], block, before, event[6])
    if kind == "store":
        return editor.insert_store(event[2], event[3], block, before, event[6])
    if kind == "reload":
        return editor.insert_reload(event[2], event[3], block, before, event[6])
    if kind == "remat":
        origin = _instruction(editor, event[3])
        return editor.rematerialize(event[2], origin, event[4], block, before, event[7])
    if kind == "repeat_debug_value":
        return editor.repeat_debug_value(_instruction(editor, event[2]), block, before)
    operands = [Operand.from_fields(list(fields)) for fields in event[3]]
    return editor.insert(event[2], operands, block, before, event[6])


def _expect(number: int, event: Sequence[Any]) -> None:
    if number != event[1]:
        raise EditError(f"{event[0]!r} made number {number}, but {event[1]} is recorded")


def _instruction(editor: Editor, id: int) -> Instruction:
    if not 0 <= id < len(editor.function.instructions):
        raise EditError(f"there is no instruction {id}")
    return editor.function.instructions[id]


def _block(editor: Editor, id: int) -> Block:
    if not 0 <= id < len(editor.function.blocks):
        raise EditError(f"there is no block {id}")
    return editor.function.blocks[id]
