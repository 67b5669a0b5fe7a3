"""Allocating within the best budget that a target has offered, if that costs no more in spills.

The function is first allocated with all its registers, which is usually good enough already. Each
trial works on a copy, and only the winner's events are applied to the real function.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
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

# A tight budget is a packing problem, which another way of going about it often solves.
_SETTINGS: tuple[dict[str, Any], ...] = (
    {},
    {"priority": "size"},
    {"hint_eviction": True},
    {"region_splitting": False, "hint_splitting": False},
)
_TOLERANCE = 1.000001


@dataclass(frozen=True)
class _Trial:
    limits: dict[int, int]
    traffic: float
    units: set[int]  # that it assigned
    events: list[Event]

    @property
    def was_short(self) -> bool:
        """Whether some value found no register of its class."""
        return any(event[0] == "enqueue" and event[5] == "deferred" for event in self.events)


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
        if unlimited.was_short:
            others = self._trials({}, _SETTINGS[1:])
            unlimited = min([unlimited, *others], key=attrgetter("traffic"))
        for budget in self.function.terms.budgets:
            if unlimited.units.isdisjoint(units_beyond(self.function.registers, budget.limits)):
                return unlimited, f"enough for {budget.name}"
            for trial in self._trials(budget.limits, _SETTINGS):
                if trial.traffic <= unlimited.traffic * _TOLERANCE + budget.allowance:
                    return trial, budget.name
        return unlimited, "each budget costs too many spills"

    def _trials(self, limits: dict[int, int], ways: Sequence[dict[str, Any]]) -> Iterator[_Trial]:
        for settings in ways:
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
