"""A value's story: what it is, what it costs, and what happened to it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from passmgr.inspect.history import Charge, History
from passmgr.inspect.lifetimes import Lifetimes
from passmgr.inspect.narrator import Narrator, describe_place, describe_weight
from passmgr.inspect.text import counted, listed, number
from passmgr.inspect.values import value_label
from passmgr.log.event_validation import has_candidates
from passmgr.machine.listing import register_name

_NOUNS = {"reload": "reload", "spill": "spill", "copy": "copy", "remat": "rematerialisation"}


class Stories:
    """Of all values of one function. A value is an original register, with all its pieces."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._function = function = history.function
        self.narrator = Narrator(function, history.journal)
        self.lifetimes = Lifetimes(function)
        self._charges: dict[int, list[Charge]] = {}
        for charge in sorted(history.charges, key=lambda each: -each.cost):
            self._charges.setdefault(charge.value, []).append(charge)
        self._events: dict[int, list[int]] = {}
        self._rivals: dict[int, Counter[int]] = {}
        self._errands: set[int] = set()  # the tiny pieces that carry a spill or a reload
        for position, event in enumerate(history.journal):
            for value in {function.original(reg) for reg in self._concerned(event) if reg < 0}:
                self._events.setdefault(value, []).append(position)

    def costliest(self) -> list[int]:
        """The values that cost anything."""
        return sorted(filter(None, self._charges), key=lambda value: (-self.cost(value), ~value))

    def label(self, value: int) -> str:
        return value_label(self._function, value)

    def charges(self, value: int) -> list[Charge]:
        """The costliest first."""
        return self._charges.get(value, [])

    def cost(self, value: int) -> float:
        return sum((charge.cost for charge in self.charges(value)), 0.0)

    def event_numbers(self, value: int) -> list[int]:
        return self._events.get(value, [])

    def rivals(self, value: int) -> list[int]:
        """The values that it evicted, could have evicted, or was evicted by."""
        return [rival for rival, _ in self._rivals.get(value, Counter()).most_common()]

    def first_weight(self, value: int) -> float | None:
        numbers = self.event_numbers(value)
        return self.narrator.weight(value, numbers[0]) if numbers else None

    def definition_line(self, value: int) -> tuple[str, int] | None:
        lifetime = self.lifetimes.of.get(value)
        for _, id in lifetime.definitions if lifetime else ():
            if (location := self._function.instructions[id].location) >= 0:
                return self._function.locations[location]
        return None

    def summary(self, value: int) -> list[str]:
        if value not in self.lifetimes.of:
            return [f"{self.label(value)} is in no instruction as allocation begins."]
        sentences = list(self._introduction(value))
        if rivals := self.rivals(value):
            sentences.append(f"It competes with {listed([self.label(each) for each in rivals])}.")
        return sentences if self._history.is_tally else [*sentences, *self._outcome(value)]

    def _introduction(self, value: int) -> Iterator[str]:
        function, lifetime = self._function, self.lifetimes.of[value]
        class_id = self.lifetimes.class_of(value)
        text = f"{self.label(value)} is of class {function.registers.classes[class_id].name}"
        if (weight := self.first_weight(value)) is not None:
            text += f", {describe_weight(weight)}"
        if lifetime.definitions:
            block, id = lifetime.definitions[0]
            instruction, others = function.instructions[id], len(lifetime.definitions) - 1
            source = function.locations[instruction.location] if instruction.location >= 0 else None
            text += f". It is defined by {instruction.opcode} in {describe_place(block, source)}"
            text += f" and by {counted(others, 'other instruction')}" if others else ""
        looped = sum(self._history.depths[block] > 0 for block, _ in lifetime.uses)
        text += f", and has {counted(len(lifetime.uses), 'use')}"
        yield text + (f", {looped} in a loop." if looped else ".")
        calls, survivors = self.lifetimes.calls_crossed(value)
        if calls:
            count = len(function.convention.orders[class_id])
            yield (
                f"It is live across {counted(calls, 'call')}, which {survivors or 'none'} of its"
                f" {counted(count, 'register')} survive{'s' if survivors == 1 else ''}."
            )

    def _outcome(self, value: int) -> Iterator[str]:
        function, charges = self._function, self.charges(value)
        if not charges:
            events = (self._history.journal[each] for each in self.event_numbers(value))
            own = (e[1] for e in events if e[0] == "assign" and function.original(e[1]) == value)
            homes = dict.fromkeys(filter(None, (function.assignment[~reg] for reg in own)))
            names = listed([register_name(function, physical) for physical in homes])
            yield f"It ends in {names}, and costs nothing." if names else "It costs nothing."
            return
        yield f"It costs {number(self.cost(value))}: {describe_charges(charges)}."
        for charge in charges[:3]:
            depth = self._history.depths[charge.block]
            yield (
                f"A {_NOUNS[charge.kind]} in {describe_place(charge.block, charge.source)}"
                f" (frequency {number(charge.frequency)}{f', loop depth {depth}' if depth else ''})"
                f" costs {number(charge.cost)}."
            )

    def _concerned(self, event: Sequence[Any]) -> list[int]:
        """The registers in whose story the event belongs. Notes rivals on the way."""
        kind = event[0]
        if kind == "enqueue":
            if event[5] == "spill":
                self._errands.add(event[1])
            return [event[1]] if event[5] not in ("spill", "split", "evicted") else []
        if kind == "assign":
            return [] if event[1] in self._errands else [event[1]]
        if kind == "evict":
            self._compete(event[1], [event[3]])
            self._compete(event[3], [event[1]])
            return [event[1], event[3]]
        if kind == "question" and not has_candidates(event):
            return [event[2]]
        if kind == "question":
            if event[1] == "evict":
                self._compete(event[2], [victim for move in event[3] for victim in move[1]])
            victims = [victim for move in event[3] if move[0] == event[4] for victim in move[1]]
            return [event[2], *victims] if event[4] or event[1] != "cheaper" else []
        return [event[1]] if kind in ("split", "spill") else []

    def _compete(self, reg: int, others: list[int]) -> None:
        if reg < 0:
            value = self._function.original(reg)
            rivals = (self._function.original(other) for other in others if other < 0)
            self._rivals.setdefault(value, Counter()).update(r for r in rivals if r != value)


def describe_charges(charges: Sequence[Charge]) -> str:
    counts = Counter(charge.kind for charge in charges)
    return listed([counted(counts[kind], noun) for kind, noun in _NOUNS.items() if counts[kind]])


def describe_cost(history: History) -> str:
    """A function's score, and what makes it up."""
    score = history.score
    parts = [describe_charges(history.charges)] if history.charges else []
    if history.is_tally:
        parts = ["by LLVM's own allocator"]
    if score.callee_saves:
        parts.append(counted(int(score.callee_saves), "callee-saved register"))
    failed = "the run failed here; " if history.recorded.failed else ""
    return f"{failed}cost {number(score.score)}" + (f" ({'; '.join(parts)})" if parts else "")
