"""What it would cost, in units of the score, to leave an interval without a register of its own.

A look ahead: which of the intervals in the queue would want a callee-saved register too? One save
serves every interval that later shares the register, so an interval that is not worth it alone may
be worth it with them.
"""

from __future__ import annotations

from typing import Final

from passmgr.analysis.segments import next_overlap, rank
from passmgr.regalloc.split.region import best_region
from passmgr.regalloc.split.spans import SpanCosts
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.interval import Interval


class Bounds:
    """The costs that depend on the interval alone, and not on what the others hold."""

    def __init__(self, allocation: Allocation, interval: Interval) -> None:
        span_costs = SpanCosts(allocation, interval)
        self.live: Final = interval.live  # replaced whenever the interval changes
        self.spans: Final = len(span_costs.spans)
        self.spilled: Final = span_costs.cost_of_spilling()
        self.in_memory: Final = span_costs.cost_in_memory()
        self.store: Final = span_costs.prices.store(interval.siblings.definition_frequency)
        calls = _frequency_of_calls(allocation, interval)
        around_calls = span_costs.prices.reload(calls) + span_costs.prices.store(calls)
        # A quick guess: calls are all that is in the way, or else there is no room at all.
        self.guess: Final = min(self.in_memory, around_calls) if interval.masks else self.spilled
        self.hottest = 0.0
        for span in span_costs.spans:
            self.hottest = max(self.hottest, span.frequency)


class Estimates:
    def __init__(self, allocation: Allocation) -> None:
        self._allocation: Final = allocation
        self._bounds: Final[dict[int, Bounds]] = {}
        self._splits: Final[dict[int, float]] = {}
        self._revision = -1  # of the function, when `_splits` were worked out

    def bounds(self, interval: Interval) -> Bounds:
        bounds = self._bounds.get(interval.reg)
        if bounds is None or bounds.live is not interval.live:
            bounds = self._bounds[interval.reg] = Bounds(self._allocation, interval)
        return bounds

    def cost_of_region_split(self, interval: Interval) -> float:
        """What is left to pay after the best split around a register that needs no new save."""
        allocation = self._allocation
        if self._revision != allocation.function.revision:
            self._revision = allocation.function.revision
            self._splits.clear()
        cost = self._splits.get(interval.reg)
        if cost is None:
            cost = self.bounds(interval).in_memory
            if not interval.is_local and allocation.options.region_splitting:
                region = best_region(SpanCosts(allocation, interval), 0.0, False)
                cost -= 0.0 if region is None else region.gain
            self._splits[interval.reg] = cost
        return cost


def _frequency_of_calls(allocation: Allocation, interval: Interval) -> float:
    indexes, segments = allocation.indexes, interval.segments
    positions = indexes.mask_positions
    frequency = 0.0
    at = 0
    for own in range(0, len(segments) if interval.masks else 0, 2):
        at = rank(positions, segments[own] - 1, at)
        while at < len(positions) and positions[at] < segments[own + 1]:
            frequency += allocation.function.blocks[indexes.block_at(positions[at])].frequency
            at += 1
    return frequency


# The look must not make a huge function quadratic.
_MAX_SEEN: Final = 1024
_MAX_TESTED: Final = 96
_MAX_COMPETING: Final = 24


class Lookahead:
    """All zero until `look` is called."""

    def __init__(self) -> None:
        self.sharers = 0.0  # what those stand to lose that could share one register with it
        self.successors = 0.0  # the same for the best holders of a register without it
        self.rivals = 0  # those that overlap it
        self.strong_rivals = 0  # of these, the ones that are worth a save alone
        self.strong_sharers = 0

    def look(self, allocation: Allocation, estimates: Estimates, interval: Interval) -> None:
        competing = [
            (estimates.bounds(each).guess, each.reg) for each in _competing(allocation, interval)
        ]
        competing.sort(reverse=True)
        price = allocation.prices.save
        with_it = [interval]
        without_it: list[Interval] = []
        for cost, reg in competing:
            other = allocation.intervals[reg]
            if _overlap(other, interval):
                self.rivals += 1
                self.strong_rivals += int(cost > price)
            elif _joins(other, with_it):
                self.sharers += cost
                self.strong_sharers += int(cost > price)
            if _joins(other, without_it):
                self.successors += cost


def has_free_register(allocation: Allocation, interval: Interval) -> bool:
    """Whether a register is free for the interval that needs no new save."""
    matrix = allocation.matrix
    for physical in allocation.orders[interval.class_id]:
        if matrix.is_free(interval, physical) and not matrix.is_unused_callee_saved(physical):
            return True
    return False


def _competing(allocation: Allocation, interval: Interval) -> list[Interval]:
    """The waiting intervals that compete for the same registers, and have none free."""
    found: list[Interval] = []
    competes: dict[int, bool] = {interval.class_id: True}
    seen = tested = 0
    for other in allocation.intervals.values():
        seen += 1
        if seen > _MAX_SEEN or tested == _MAX_TESTED or len(found) == _MAX_COMPETING:
            break
        if other.physical or other is interval or not other.instructions:
            continue
        if interval.masks and not other.masks:
            continue  # the registers that calls clobber are likely to do for it
        if other.class_id not in competes:
            competes[other.class_id] = _compete(allocation, interval.class_id, other.class_id)
        if competes[other.class_id]:
            tested += 1
            if not has_free_register(allocation, other):
                found.append(other)
    return found


def _compete(allocation: Allocation, first: int, second: int) -> bool:
    cells = allocation.matrix.cells.cells
    own = {cell for physical in allocation.orders[first] for cell in cells[physical]}
    for physical in allocation.orders[second]:
        for cell in cells[physical]:
            if cell in own:
                return True
    return False


def _joins(interval: Interval, holders: list[Interval]) -> bool:
    for holder in holders:
        if _overlap(interval, holder):
            return False
    holders.append(interval)
    return True


def _overlap(first: Interval, second: Interval) -> bool:
    return next_overlap(first.segments, second.segments, 0) >= 0
