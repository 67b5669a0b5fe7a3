"""Last-chance recolouring: find an unspillable interval a register by moving others around.

A bounded backtracking search. It works on the matrix alone, and only a success is journalled.
"""

from __future__ import annotations

from typing import Final

from passmgr.regalloc.interval import DONE, Interval
from passmgr.regalloc.state import Allocation
from passmgr.regalloc.trail import Trail

_NO_LIMIT: Final = 1 << 30
_STEPS: Final = 20_000  # even an exhaustive search must end
_EXHAUSTIVE_STEPS: Final = 1_000_000
_EXHAUSTIVE_DEPTH: Final = 200


class LastChance:
    def __init__(self, allocation: Allocation) -> None:
        options = allocation.options
        exhaustive: bool = options.exhaustive_register_search
        self._allocation: Final = allocation
        self._max_depth: Final[int] = _EXHAUSTIVE_DEPTH if exhaustive else options.lcr_max_depth
        self._max_moved: Final[int] = _NO_LIMIT if exhaustive else options.lcr_max_interf
        self._steps = _EXHAUSTIVE_STEPS if exhaustive else _STEPS
        self._trail: Final = Trail(allocation)
        self._settled: Final[list[Interval]] = []
        self.was_cut_short = False

    def recolor(self, interval: Interval) -> list[Interval] | None:
        """Assign the interval. Returns the spillable intervals that lost their registers."""
        if not self._search(interval, 0):
            return None
        editor = self._allocation.editor
        moved = self._trail.moved()
        for each in moved:
            if each is not interval:
                editor.evict(each.reg, interval.reg, "last-chance")
        for each in moved:
            if each.physical:
                editor.assign(each.reg, each.physical, "last-chance")
        return [each for each in moved if not each.physical]

    def _search(self, interval: Interval, depth: int) -> bool:
        matrix = self._allocation.matrix
        order = self._allocation.orders[interval.class_id]
        for physical in order:
            if matrix.is_free(interval, physical):
                self._trail.move(interval, physical)
                return True
        if depth >= self._max_depth or self._steps <= 0:
            self.was_cut_short = True
            return False
        for physical in order:
            self._steps -= 1
            if matrix.is_blocked(interval, physical):
                continue
            others = matrix.interference(interval, physical, self._max_moved)
            if len(others) > self._max_moved:
                self.was_cut_short = True
            elif self._can_move(interval, others) and self._try(interval, physical, others, depth):
                return True
        return False

    def _can_move(self, interval: Interval, others: list[Interval]) -> bool:
        for other in others:
            if other in self._settled or (other.stage == DONE and _are_twins(interval, other)):
                return False
        return True

    def _try(self, interval: Interval, physical: int, others: list[Interval], depth: int) -> bool:
        trail, settled = len(self._trail.moves), len(self._settled)
        for other in others:
            self._trail.move(other, 0)
        self._trail.move(interval, physical)
        self._settled.append(interval)
        if all(other.stage != DONE or self._search(other, depth + 1) for other in others):
            return True
        self._trail.undo(trail)
        del self._settled[settled:]
        return False


def _are_twins(first: Interval, second: Interval) -> bool:
    """Whether the two have the same choices, so that exchanging them gains nothing."""
    return (
        first.class_id == second.class_id
        and first.segments == second.segments
        and first.family.allowed == second.family.allowed
        and first.family.shape == second.family.shape
    )
