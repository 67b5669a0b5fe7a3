"""Why a value was spilled, as the end of a sentence."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from passmgr.analysis.indexes import STEP, USE
from passmgr.analysis.intervals import LiveIntervals
from passmgr.analysis.pressure import RegisterPressure
from passmgr.inspect.query.selection import value_label
from passmgr.inspect.query.text import counted
from passmgr.machine import events
from passmgr.machine.function import MachineFunction
from passmgr.machine.listing import register_name
from passmgr.machine.target import preserves

_BY_CHOICE = {
    "callee-saved": "that costs less than saving a callee-saved register for it",
    "dear-copies": "its copies would cost more than that",
}


class Calls(NamedTuple):
    crossed: int
    survivors: int  # of the value's registers
    registers: int

    def __str__(self) -> str:
        return (
            f"live across {counted(self.crossed, 'call')}, which {self.survivors or 'none'} of its"
            f" {counted(self.registers, 'register')} survive{'s' if self.survivors == 1 else ''}"
        )


class Causes:
    """`liveness` is of the function as allocation began, and `function` is how it ended."""

    def __init__(self, liveness: LiveIntervals, function: MachineFunction) -> None:
        self._liveness = liveness
        self._function = function

    @cached_property
    def pressure(self) -> RegisterPressure:
        return RegisterPressure(self._liveness)

    def calls(self, value: int) -> Calls:
        function, indexes = self._liveness.function, self._liveness.indexes
        live = self._liveness.of_register(value)
        crossed = sum(at & 3 == USE and live.covers(at) for at in indexes.mask_positions)
        masks = [function.masks[each] for each in indexes.masks_across(live.segments)]
        order = function.convention.orders[function.classes[~value]]
        return Calls(
            crossed, sum(all(preserves(m, reg) for m in masks) for reg in order), len(order)
        )

    def of_spill(self, spill: events.Spilled, before: Sequence[events.EventRecord]) -> str:
        """`before` are the value's events up to it."""
        value = self._function.original(spill.register)
        if spill.reason in _BY_CHOICE:
            return _BY_CHOICE[spill.reason]
        if spill.reason not in ("no-register", "llvm"):
            return f"its pass decided so ({spill.reason})"
        calls = self.calls(value)
        if calls.crossed and not calls.survivors:
            return f"it is {calls}"
        loss = next(filter(None, (self._loss(value, each) for each in reversed(before))), None)
        return self._shortage(value, calls) + (f", and {loss}" if loss else "")

    def _shortage(self, value: int, calls: Calls) -> str:
        if calls.crossed and calls.survivors < calls.registers:
            return f"it is {calls}"
        bank = self.pressure.bank_of(self._liveness.function.classes[~value])
        ends = [each // STEP for each in self._liveness.of_register(value).segments]
        stretches = zip(ends[::2], ends[1::2], strict=True)
        if bank:
            peak = max((n for start, end in stretches for n in bank.demand[start:end]), default=0)
            if peak > bank.size:
                return (
                    f"the values live with it need {peak} of the {bank.size} {bank.name} registers"
                )
        return "no one register is free for all of its life"

    def _loss(self, value: int, event: events.EventRecord) -> str | None:
        function = self._function
        if function.original(getattr(event, "register", value)) != value:
            return None
        if isinstance(event, events.Evicted) and event.by < 0:
            if (rival := function.original(event.by)) != value:
                taken = register_name(function, event.physical)
                return f"{value_label(function, rival)} evicts it from {taken}"
        elif isinstance(event, events.Asked) and not event.answer:
            if event.topic == "split":
                return f"advisor '{event.advisor}' does not let it be split"
            holders = [(o.weight, reg) for o in event.candidates for reg in o.evicts]
            if event.topic == "evict" and holders:
                lightest = value_label(function, function.original(min(holders)[1]))
                return (
                    f"advisor '{event.advisor}' will not evict even the lightest holder, {lightest}"
                )
        return None
