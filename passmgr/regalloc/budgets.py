"""Allocating within the best budget that a target has offered, if that costs no more in spills.

The function is first allocated with all its registers, which is usually good enough already. Each
trial works on a copy, and only the winner's events are applied to the real function.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from passmgr.analysis.bundles import EdgeBundles
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.machine.editor import Editor
from passmgr.machine.events import apply_event
from passmgr.machine.function import Event, MachineFunction
from passmgr.machine.terms import units_beyond
from passmgr.regalloc.effort import AdvisorSource, allocate
from passmgr.regalloc.greedy import OutOfRegisters
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.traffic import traffic_of

# A tight budget is a packing problem, which another order often solves.
_SETTINGS: tuple[dict[str, Any], ...] = (
    {},
    {"priority": "size"},
    {"reverse_local_assignment": True, "hint_splitting": False},
)
_TOLERANCE = 1.000001


@dataclass(frozen=True)
class _Trial:
    limits: dict[int, int]
    traffic: float
    units: set[int]  # that it assigned
    events: list[Event]


def allocate_within_budget(
    liveness: LiveIntervals, bundles: EdgeBundles, options: GreedyOptions, advisors: AdvisorSource
) -> None:
    function = liveness.function
    if not function.terms.budgets or function.terms.limits is not None:
        allocate(liveness, bundles, options, advisors)
        return
    winner, reason = _Search(function, bundles, options, advisors).best()
    editor = Editor(function)
    editor.limit_registers(winner.limits, reason)
    for event in winner.events:
        apply_event(editor, event)


@dataclass(frozen=True)
class _Search:
    function: MachineFunction
    bundles: EdgeBundles
    options: GreedyOptions
    advisors: AdvisorSource

    def best(self) -> tuple[_Trial, str]:
        unlimited = self._try({}, self.options)
        for budget in self.function.terms.budgets:
            if unlimited.units.isdisjoint(units_beyond(self.function.registers, budget.limits)):
                return unlimited, f"enough for {budget.name}"
            for trial in self._trials(budget.limits):
                if trial.traffic <= unlimited.traffic * _TOLERANCE + budget.allowance:
                    return trial, budget.name
        return unlimited, "each budget costs too many spills"

    def _trials(self, limits: dict[int, int]) -> Iterator[_Trial]:
        for settings in _SETTINGS:
            try:
                yield self._try(limits, replace(self.options, **settings))
            except OutOfRegisters:
                return

    def _try(self, limits: dict[int, int], options: GreedyOptions) -> _Trial:
        copy = self.function.copy()
        copy.terms.limits = limits
        allocate(LiveIntervals(SlotIndexes(copy)), self.bundles, options, self.advisors)
        units = {unit for reg in set(copy.assignment) for unit in copy.registers.units[reg]}
        traffic = traffic_of(copy, list(self.function.terms.budgets[0].limits))
        copy.release()
        return _Trial(limits, traffic, units, copy.journal)
