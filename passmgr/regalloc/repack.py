"""Repacking: make room for an interval by moving others, each to another register.

Tuples leave gaps that are too narrow for the next one, long before the registers run out. This is
a bounded search through such moves. Nothing is spilled, and only a success is journalled.
"""

from __future__ import annotations

from typing import Final

from passmgr.regalloc.interval import Interval
from passmgr.regalloc.state import Allocation
from passmgr.regalloc.trail import Trail

_MAX_MOVED: Final = 4  # out of one register
_STEPS: Final = 6000  # registers looked at, for one interval
_FAILURES: Final = 12  # after as many, the function is short of registers and not of order


class Repacker:
    def __init__(self, allocation: Allocation) -> None:
        self._allocation: Final = allocation
        self._trail: Final = Trail(allocation)
        self._settled: Final[list[Interval]] = []
        self._steps = 0
        self._failures = 0

    def make_room(self, interval: Interval) -> bool:
        """Returns whether the interval has a register now."""
        if self._failures >= _FAILURES:
            return False
        self._steps = _STEPS
        self._trail.moves.clear()
        self._settled.clear()
        for depth in range(1, self._allocation.options.repack_depth + 1):
            if self._displace(interval, depth):
                for moved in self._trail.moved():
                    self._allocation.editor.assign(moved.reg, moved.physical, "repacked")
                return True
        self._failures += 1
        return False

    def _place(self, interval: Interval, depth: int) -> bool:
        matrix = self._allocation.matrix
        order = self._allocation.orders[interval.class_id]
        self._steps -= len(order)
        for physical in order:
            if matrix.is_free(interval, physical):
                self._trail.move(interval, physical)
                return True
        return depth > 0 and self._displace(interval, depth)

    def _displace(self, interval: Interval, depth: int) -> bool:
        for physical, others in self._choices(interval):
            if self._steps <= 0:
                break
            trail, settled = len(self._trail.moves), len(self._settled)
            for other in others:
                self._trail.move(other, 0)
            self._trail.move(interval, physical)
            self._settled.append(interval)
            if self._place_all(others, depth - 1):
                return True
            self._trail.undo(trail)
            del self._settled[settled:]
        return False

    def _place_all(self, intervals: list[Interval], depth: int) -> bool:
        for interval in intervals:
            if not self._place(interval, depth):
                return False
        return True

    def _choices(self, interval: Interval) -> list[tuple[int, list[Interval]]]:
        """Registers and their holders. Short and narrow ones come first: they fit anywhere."""
        matrix, classes = self._allocation.matrix, self._allocation.function.registers.classes
        order = self._allocation.orders[interval.class_id]
        self._steps -= len(order)
        ranked: list[tuple[float, int]] = []
        holders: dict[int, list[Interval]] = {}
        for physical in order:
            others = matrix.interference(interval, physical, _MAX_MOVED)
            if len(others) > _MAX_MOVED or matrix.is_blocked(interval, physical):
                continue
            if not any(other in self._settled for other in others):
                holders[physical] = others
                area = sum([other.size * classes[other.class_id].spill_size for other in others])
                ranked.append((area, physical))
        return [(physical, holders[physical]) for _, physical in sorted(ranked)]
