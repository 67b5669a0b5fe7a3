"""Each event as a plain sentence."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from passmgr.advice.questions import TOPICS, UNSPILLABLE
from passmgr.inspect.query.selection import source_line, value_label
from passmgr.inspect.query.text import counted, listed, number, to_json
from passmgr.log.journal import row_of
from passmgr.machine import events, fields
from passmgr.machine.function import MachineFunction
from passmgr.machine.listing import register_name

_ADVISED = ", as the advisor chose"

# By event and reason. A reason that is not here, such as a plugin's, is quoted.
_REASONS = {
    ("assign", "free"): ", which is free",
    ("assign", "hint"): ", which saves a copy",
    ("assign", "advised"): _ADVISED,
    ("assign", "weight"): " by eviction",
    ("assign", "cheaper"): ", which has a shorter encoding",
    ("assign", "callee-saved"): " by eviction, in place of saving a callee-saved register",
    ("assign", "takeover"): ", whose holder is idle there",
    ("assign", "kept"): ", which it had in the allocation that this one revises",
    ("assign", "forced"): ", since it cannot do without a register",
    ("assign", "last-chance"): " by last-chance recolouring",
    ("assign", "recolored"): " in the end, which removes copies",
    ("assign", "llvm"): " in the end",
    ("evict", "weight"): _ADVISED,
    ("evict", "hint"): ", which saves a copy there",
    ("evict", "cheaper"): ", which wants its shorter encoding",
    ("evict", "callee-saved"): ", which would otherwise save a callee-saved register",
    ("evict", "takeover"): ", which needs the register in a region where its holder is idle",
    ("evict", "forced"): ", which cannot do without a register",
    ("evict", "last-chance"): " in last-chance recolouring",
    ("split", "region"): ", around a region where a register is to be had",
    ("split", "takeover"): ", around a region where another value holds, but does not use,",
    ("split", "block"): ", around the blocks that use it",
    ("split", "local"): ", around runs of uses in its block",
    ("split", "instruction"): ", around instructions that narrow its class",
    ("split", "hint"): ", to have, where that counts, its hinted register",
    ("split", "callee-saved"): ", which is cheaper than saving a callee-saved register",
    ("split", "llvm"): ", or its spill has left these",
    ("spill", "llvm"): " in the end",
    ("spill", "no-register"): ": no register is free for it, and it wins none by eviction",
    ("spill", "callee-saved"): ", which is cheaper than saving a callee-saved register",
}
_ENQUEUED = {
    "new": "joins the queue",
    "evicted": "goes back into the queue",
    "deferred": "finds no register, and waits until the others are placed",
}


class Narrator:
    """Tells the journal of a function that has been replayed to its end."""

    def __init__(self, function: MachineFunction, journal: Sequence[events.EventRecord]) -> None:
        self._function = function
        self._journal = journal
        self._weights: dict[int, list[tuple[int, float]]] = {}
        self._questions: dict[int, int] = {}
        self._copies: dict[int, list[events.Copied]] = {}  # by the number of a split
        copies: list[events.Copied] = []  # a split is recorded after its edits
        for position, event in enumerate(journal):
            if isinstance(event, events.Enqueued):
                self._weights.setdefault(event.register, []).append((position, event.weight))
                copies = []
            elif isinstance(event, events.Asked):
                self._questions[position] = len(self._questions)
            elif isinstance(event, events.WasSplit):
                self._copies[position], copies = copies, []
            elif isinstance(event, events.Copied):
                copies.append(event)

    def sentence(self, position: int) -> str:
        return f"{self._tell(self._journal[position], position)}."

    def weight(self, reg: int, position: int) -> float | None:
        """As it was last queued, up to this event."""
        known = [weight for at, weight in self._weights.get(reg, ()) if at <= position]
        return known[-1] if known else None

    def _tell(self, event: events.EventRecord, at: int) -> str:
        match event:
            case events.Enqueued():
                joins = _ENQUEUED.get(event.reason, "joins the queue")
                return f"{self._weighed(event.register, event.weight)} {joins}"
            case events.Evicted():
                return self._tell_eviction(event, at)
            case events.Asked() if event.topic in TOPICS:
                return self._tell_question(event, at)
            case events.WasSplit():
                return self._tell_split(event, at)
            case events.Spilled(slot=slot):
                fate = f"spilled to slot {slot}" if slot >= 0 else "rematerialised at each use"
                return f"{self._weighed(event.register, event.weight)} is {fate}{_why(event)}"
        if not event.says:
            return f"An event '{event.kind}': {to_json(row_of(event)[1:])[:200]}"
        words = {
            name: self._word(event, field, getattr(event, name))
            for name, field, _ in events.columns_of(type(event))
        }
        return event.says.format(**words, why=_why(event))

    def _word(self, event: Any, field: fields.Field, value: Any) -> str:
        function = self._function
        match field:
            case fields.RegisterField():
                return self._name(value) if value else "no register"
            case fields.OrNone():
                return "the end" if value < 0 else self._word(event, field.inner, value)
            case fields.InstructionField():
                return f"instruction {value} ({function.instructions[value].opcode})"
            case fields.BlockField():
                return self._place(event) if hasattr(event, "instruction") else f"bb.{value}"
            case fields.LimitsField():
                limits = field.argument(function, value).items()
                counts = [f"{n} of {function.registers.classes[id].name}" for id, n in limits]
                return listed(counts) or "all registers"
            case fields.ListOf(inner=fields.InstructionField()):
                return counted(len(value), "instruction")
            case fields.ListOf():
                return listed([self._word(event, field.inner, each) for each in value[:32]], 32)
            case fields.FreeForm():
                return f" {to_json(value)[:200]}" if value else ""
        return number(value) if isinstance(value, float) else str(field.shown(function, value))

    def _name(self, reg: int) -> str:
        function = self._function
        if reg >= 0:
            return register_name(function, reg)
        original = function.original(reg)
        label = value_label(function, original)
        return label if original == reg else f"%{~reg} (of {label.replace(' (', ' ').rstrip(')')})"

    def _weighed(self, reg: int, weight: float | None) -> str:
        name = self._name(reg)
        if weight is None:
            return name
        text = describe_weight(weight)
        return f"{name[:-1]}, {text})" if name.endswith(")") else f"{name} ({text})"

    def _place(self, insertion: Any) -> str:
        instruction = self._function.instructions[insertion.instruction]
        return describe_place(insertion.block, source_line(self._function, instruction))

    def _tell_eviction(self, event: events.Evicted, at: int) -> str:
        own, other = self.weight(event.register, at), self.weight(event.by, at)
        text = f"{self._weighed(event.register, own)} is evicted from {self._name(event.physical)}"
        why = _why(event)
        if why == _ADVISED and own is not None and other is not None and other > own:
            why = ", which is heavier"
        return f"{text} by {self._weighed(event.by, other)}{why}" if event.by else text + why

    def _tell_question(self, event: events.Asked, at: int) -> str:
        question, answer = TOPICS[event.topic], event.answer
        subject = self._weighed(event.register, self.weight(event.register, at))
        offers = [
            f"{self._name(each.physical)} from {listed([*map(self._name, each.evicts)], 2)}"
            f" at {describe_weight(each.weight)}"
            if each.evicts
            else self._name(each.physical)
            for each in sorted(event.candidates, key=lambda o: (o.physical != answer, o.weight))
        ]
        more = f", or {len(offers) - 3} more" if len(offers) > 3 else ""
        could = f" It could take {', or '.join(offers[:3])}{more}." if offers else ""
        choice = (self._name(answer) if offers else question.yes) if answer else question.no
        return (
            f"Question {self._questions[at]}: {subject} {question.situation}.{could}"
            f" Advisor '{event.advisor}' chooses {choice}"
        )

    def _tell_split(self, event: events.WasSplit, at: int) -> str:
        pieces = listed([f"%{~each}" for each in event.pieces])
        text = f"{self._name(event.register)} is split into {pieces}{_why(event)}"
        text += f": {self._name(event.physical)}" if event.physical else ""
        cuts = list(dict.fromkeys(map(self._place, self._copies[at])))
        return f"{text}. It is cut in {listed(cuts, 4)}" if cuts else text


def describe_weight(weight: float) -> str:
    return "unspillable" if weight >= UNSPILLABLE else f"weight {number(weight)}"


def describe_place(block: int, source: tuple[str, int] | None) -> str:
    return f"bb.{block}" + (f" at {describe_line(source)}" if source else "")


def describe_line(source: tuple[str, int]) -> str:
    return f"{source[0].rpartition('/')[2]}:{source[1]}"


def _why(event: events.EventRecord) -> str:
    reason = getattr(event, "reason", "")
    return _REASONS.get((event.kind, reason), f" ({reason})")
