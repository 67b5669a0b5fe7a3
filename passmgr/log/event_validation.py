"""Checks recorded events: their fields' types, and that what they name exists in the function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

from passmgr.log.format import MAX_NESTING
from passmgr.log.plain import is_plain
from passmgr.log.validation import Nonsense, all_are, joined, pairs, require, within
from passmgr.machine.events import EDITS, NOTES
from passmgr.machine.function import MachineFunction

FIELDS: Final = {**EDITS, **NOTES}

_TYPES: Final[dict[str, tuple[type, ...]]] = {
    name: kinds
    for kinds, names in {
        (int,): "register class parent physical by slot instruction block before source origin"
        " index number scope shape length end",
        (str,): "reason name text opcode topic advisor",
        (int, float): "weight cost default_cost spill reload copy allowance",
        (list,): "operands operand instructions replacements live_ins candidates pieces blocks"
        " callee_saved allowed limits classes starts ends",
        (dict,): "details",
        (bool,): "quiet sealed",
    }.items()
    for name in names.split()
}
_CHECKS: Final = {
    kind: [(place, name, _TYPES[name]) for place, name in enumerate(names, 1) if name in _TYPES]
    for kind, names in FIELDS.items()
}


def has_candidates(event: Sequence[Any]) -> bool:
    """Whether it is a question whose answer is one of its candidate registers, or none."""
    return event[0] == "question" and event[1] in ("evict", "cheaper", "hint", "free", "save")


def check_events(events: Any) -> None:
    """What can be told without the function."""
    all_are(list, events, "its events")
    for number, event in enumerate(events):
        if not event or type(event[0]) is not str:
            raise Nonsense(f"event {number} has no kind")
        kind = event[0]
        if len(event) <= len(FIELDS.get(kind, ())):
            raise Nonsense(f"event {number} ({kind}) has no '{FIELDS[kind][len(event) - 1]}'")
        for place, name, kinds in _CHECKS.get(kind, ()):
            if type(event[place]) not in kinds:
                raise Nonsense(f"event {number} ({kind}) has a '{name}' of the wrong type")
        if not is_plain(event):
            raise Nonsense(f"event {number} is not plain data within {MAX_NESTING} levels")


def check_event(event: list[Any], function: MachineFunction) -> None:
    """What the editor does not check, since in a live run the allocator can be trusted with it."""
    kind = event[0]
    lowest, count = -len(function.classes), len(function.registers.names)
    if kind in ("enqueue", "spill"):
        require(lowest <= event[1] < 0, "its register does not exist")
    elif kind == "evict":
        require(0 <= event[2] < count and lowest <= event[3] < count, "its registers do not exist")
    elif kind == "split":
        within([event[1], *event[2]], lowest, 0, "its registers")
        within([event[3]], 0, count, "its registers")
    elif kind == "create_slot":
        require(lowest <= event[3] <= 0, "its register does not exist")
    elif kind == "question":
        within([event[2]], lowest, 1, "its registers")
        if has_candidates(event):
            _check_candidates(event, lowest, count)
        elif event[1] == "split":
            require(event[2] and not event[3] and type(event[4]) is bool, "it is malformed")
    elif kind in ("insert", "set_operand"):
        all_are(int, joined(event[3] if kind == "insert" else [event[3]], "operands"), "operands")
    elif kind == "attempt":
        require(event[1] >= 0, "its number is negative")
    elif kind == "rename":
        all_are(int, event[3], "its instructions")
    elif kind == "bar_stack":
        all_are(int, event[1] + event[2], "its instructions")
    elif kind == "restrict":
        all_are(int, event[2], "its registers")
    elif kind in ("budget", "limit"):
        pairs([event[1]], "its limits")
    elif kind == "portions":
        all_are(int, event[1], "its classes")
    elif kind == "share_slots":
        all_are(int, event[1], "its slots")
    elif kind == "rewrite":
        within(pairs(event[1], "its live-ins")[0], 1, count, "its live-ins")
    elif kind == "llvm_tally":
        within(joined(event[1], "its counts"), 0, 1 << 32, "its counts")
        require(all(len(counts) >= 5 for counts in event[1]), "a block lacks a count")
        within(event[2], 1, count, "its callee-saved registers")


def _check_candidates(event: list[Any], lowest: int, count: int) -> None:
    _, _, register, candidates, answer = event[:5]
    require(register, "it is about no register")
    all_are(list, candidates, "its candidates")
    physicals = [each[0] for each in candidates]
    within(physicals, 1, count, "its candidates")
    within(joined([each[1] for each in candidates], "its candidates"), lowest, 0, "its registers")
    require(all(type(each[2]) in (int, float) for each in candidates), "a weight is no number")
    require(type(answer) is int and answer in (0, *physicals), "its answer is no candidate")
