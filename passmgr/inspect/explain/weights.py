"""The weight of an interval at an event, where the log tells it."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from passmgr.machine import events
from passmgr.machine.function import MachineFunction


class Weights:
    """When one piece of a value is split or spilled, the others are weighed again in silence.

    So a weight holds from an event that gives it until the next such change to its value.
    """

    def __init__(self, function: MachineFunction, journal: Sequence[events.EventRecord]) -> None:
        self._function = function
        self._told: dict[int, list[tuple[int, float]]] = {}  # by register: event and weight
        self._changes: dict[int, list[int]] = {}  # by value
        for position, event in enumerate(journal):
            if isinstance(event, events.Enqueued):
                self._told.setdefault(event.register, []).append((position, event.weight))
            elif isinstance(event, events.Asked):
                for offer in event.candidates:
                    if len(offer.evicts) == 1:
                        self._told.setdefault(offer.evicts[0], []).append((position, offer.weight))
            elif isinstance(event, events.WasSplit | events.Spilled):
                self._changes.setdefault(function.original(event.register), []).append(position)

    def of(self, reg: int, position: int) -> float | None:
        told = self._told.get(reg, [])
        count = bisect_right(told, position, key=lambda each: each[0])
        if not count:
            return None
        since, weight = told[count - 1]
        changes = self._changes.get(self._function.original(reg), [])
        return weight if bisect_left(changes, since) == bisect_left(changes, position) else None
