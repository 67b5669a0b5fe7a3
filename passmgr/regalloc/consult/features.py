"""The feature vector of a move. Models depend on it: any change needs a new version.

A row describes the intervals that would be left without a register. For a candidate those are
its interferences; for the choice to evict nothing, the interval itself.
"""

from __future__ import annotations

from math import log
from typing import Final

from passmgr.cost.prices import USUAL_PRICES
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.interval import DONE, Interval

_FLOOR: Final = 1.0 / 1024
_CEILING: Final = 1048576.0
_LOG_16: Final = 2.772588722239781
_REMATERIALIZATION_COST: Final = 0.5
_PROGRESS_STEPS: Final = 64


def _level(amount: float) -> float:
    """Frequencies span many orders of magnitude, and it is their ratios that matter."""
    return log(min(amount, _CEILING) + _FLOOR) / _LOG_16


def _count(number: int) -> float:
    return log(1.0 + number) / _LOG_16 * 4.0


class _Usage:
    """What takes a walk over an interval's instructions to know."""

    def __init__(self, allocation: Allocation, interval: Interval) -> None:
        self.live: Final = interval.live  # replaced whenever the interval changes
        self.reads = 0.0
        self.writes = 0.0
        self.read_writes = 0.0
        self.inductions = 0.0
        self.first = 0.0
        self.last = 0.0
        self.hottest = 0.0
        blocks = allocation.function.blocks
        for instruction in interval.instructions:
            block = blocks[instruction.block]
            frequency = block.frequency
            self.first = self.first or frequency
            self.last = frequency
            self.hottest = max(self.hottest, frequency)
            if not instruction.defines(interval.reg):
                self.reads += frequency
                continue
            if instruction.reads(interval.reg):
                self.read_writes += frequency
            else:
                self.writes += frequency
            if not interval.is_local and block.successors and min(block.successors) <= block.id:
                self.inductions += frequency

    def spill_cost(self, interval: Interval) -> float:
        if interval.siblings.constant is not None:
            return _REMATERIALIZATION_COST * self.reads
        return (
            USUAL_PRICES.reload * (self.reads + self.read_writes) + self.writes + self.read_writes
        )


class Features:
    def __init__(self, allocation: Allocation) -> None:
        self._allocation: Final = allocation
        self._usages: Final[dict[int, _Usage]] = {}
        self._progress = 0.0
        self._progress_due = 0

    def row(
        self, interval: Interval, physical: int, is_hint: bool, losers: list[Interval]
    ) -> tuple[float, ...]:
        """With `physical` 0, the row of evicting nothing."""
        allocation = self._allocation
        urgent = broken_hints = local = constants = calls = mentions = 0
        reads = writes = read_writes = inductions = hints = cost = 0.0
        first = last = hottest = size = weight = 0.0
        max_stage, min_stage = 0, (DONE if losers else 0)
        for loser in losers:
            usage = self._usage(loser)
            if physical and interval.stage == DONE:
                urgent += 1
            if loser.hints and loser.physical:
                broken_hints += int(allocation.hinted(loser, loser.hints[0]) == loser.physical)
            local += int(loser.is_local)
            constants += int(loser.siblings.constant is not None)
            calls += int(len(loser.masks) > 0)
            mentions += len(loser.instructions)
            reads += usage.reads
            writes += usage.writes
            read_writes += usage.read_writes
            inductions += usage.inductions
            for hint in loser.hints:
                hints += hint.frequency
            cost += usage.spill_cost(loser)
            first, last = max(first, usage.first), max(last, usage.last)
            hottest = max(hottest, usage.hottest)
            size += loser.size
            weight = max(weight, loser.weight)
            max_stage, min_stage = max(max_stage, loser.stage), min(min_stage, loser.stage)
        share = 1.0 / max(1, len(losers))
        return (
            0.0 if physical else 1.0,
            0.0 if losers else 1.0,
            1.0 if is_hint else 0.0,
            1.0 if physical and allocation.matrix.is_unused_callee_saved(physical) else 0.0,
            float(allocation.function.convention.costs[physical]) if physical else 0.0,
            1.0 if weight > interval.weight else 0.0,
            _count(len(losers)),
            _count(urgent),
            _count(broken_hints),
            local * share,
            _count(constants),
            calls * share,
            _level(float(mentions)),
            _level(reads),
            _level(writes),
            _level(read_writes),
            _level(inductions),
            _level(hints),
            _level(cost),
            _level(first),
            _level(last),
            _level(hottest),
            _level(size),
            _level(weight),
            max_stage / DONE,
            min_stage / DONE,
            self._current_progress(),
        )

    def _usage(self, interval: Interval) -> _Usage:
        usage = self._usages.get(interval.reg)
        if usage is None or usage.live is not interval.live:
            usage = _Usage(self._allocation, interval)
            self._usages[interval.reg] = usage
        return usage

    def _current_progress(self) -> float:
        """The share of intervals that have a register. Counting at each question is quadratic."""
        function, count = self._allocation.function, len(self._allocation.intervals)
        if len(function.journal) >= self._progress_due:
            self._progress_due = len(function.journal) + count // _PROGRESS_STEPS + 1
            assigned = len(function.assignment) - function.assignment.count(0)
            self._progress = min(1.0, assigned / max(1, count))
        return self._progress
