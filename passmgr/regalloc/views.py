"""What an advisor sees: read-only views of the function, its intervals and its registers."""

from __future__ import annotations

from collections.abc import Sequence

from passmgr.check.score import score_function
from passmgr.regalloc.cost_features import CostRows
from passmgr.regalloc.estimates import Estimates
from passmgr.regalloc.features import Features
from passmgr.regalloc.interval import DONE, ISOLATE, SPLIT, STAGE_NAMES, Interval
from passmgr.regalloc.prices import first_save_cost
from passmgr.regalloc.state import Allocation


class IntervalView:
    """A virtual register's live interval, as it is when you ask."""

    __slots__ = ("_allocation", "_interval")

    def __init__(self, allocation: Allocation, interval: Interval) -> None:
        self._allocation = allocation
        self._interval = interval

    def __repr__(self) -> str:
        return f"<interval {self.name}>"

    @property
    def name(self) -> str:
        """As listings and logs show it, such as `%12`."""
        return f"%{~self._interval.reg}"

    @property
    def register_class(self) -> str:
        return self._allocation.function.registers.classes[self._interval.class_id].name

    @property
    def weight(self) -> float:
        """The spill weight: `frequency` over `size`, roughly. Huge if spilling cannot help."""
        return self._interval.weight

    @property
    def frequency(self) -> float:
        """How often it is read or written in one call of the function."""
        return self._interval.frequency

    @property
    def size(self) -> float:
        """Its length in instructions."""
        return self._interval.size

    @property
    def stage(self) -> str:
        """One of assign, split, isolate, spill, memory and done."""
        return STAGE_NAMES[self._interval.stage]

    @property
    def can_split(self) -> bool:
        return self._interval.stage <= ISOLATE

    @property
    def is_spillable(self) -> bool:
        return self._interval.stage != DONE

    @property
    def is_local(self) -> bool:
        """Whether it lies within one block."""
        return self._interval.is_local

    @property
    def is_rematerializable(self) -> bool:
        return self._interval.family.constant is not None

    @property
    def crosses_call(self) -> bool:
        return len(self._interval.masks) > 0

    @property
    def register(self) -> str | None:
        """The register that it holds now."""
        physical = self._interval.physical
        return self._allocation.function.registers.names[physical] if physical else None

    @property
    def has_preferred_register(self) -> bool:
        """Whether it holds the register of its strongest hint."""
        interval = self._interval
        if not interval.physical or not interval.hints:
            return False
        return self._allocation.hinted(interval, interval.hints[0]) == interval.physical


class Candidate:
    """A register that an interval may legally have, once `interferences` are evicted."""

    __slots__ = ("_allocation", "_interferences", "_is_hint", "_physical")

    def __init__(
        self,
        allocation: Allocation,
        physical: int,
        is_hint: bool,
        interferences: tuple[IntervalView, ...],
    ) -> None:
        self._allocation = allocation
        self._physical = physical
        self._is_hint = is_hint
        self._interferences = interferences

    def __repr__(self) -> str:
        return f"<candidate ${self.register}>"

    @property
    def register(self) -> str:
        return self._allocation.function.registers.names[self._physical]

    @property
    def is_hint(self) -> bool:
        """Whether this register would make one of the interval's copies vanish."""
        return self._is_hint

    @property
    def cost_per_use(self) -> int:
        return self._allocation.function.convention.costs[self._physical]

    @property
    def interferences(self) -> tuple[IntervalView, ...]:
        return self._interferences


class FunctionView:
    """The function that is being allocated."""

    __slots__ = ("_allocation", "_estimates", "_features")

    def __init__(self, allocation: Allocation) -> None:
        self._allocation = allocation
        self._estimates = Estimates(allocation)
        self._features: Features | None = None

    @property
    def name(self) -> str:
        return self._allocation.function.name

    @property
    def stage(self) -> str:
        """The pipeline's stage, such as `regalloc`."""
        return self._allocation.function.stage

    @property
    def local_reassign(self) -> bool:
        """Whether the pipeline, or else the target, enables local reassignment."""
        chosen: bool | None = self._allocation.options.enable_local_reassign
        return self._allocation.function.convention.local_reassign if chosen is None else chosen

    def is_unused_callee_saved_reg(self, candidate: Candidate) -> bool:
        """Whether taking the register would add a save and a restore to the function."""
        return self._allocation.matrix.is_unused_callee_saved(candidate._physical)

    def can_reassign(self, interval: IntervalView, candidate: Candidate) -> bool:
        """Whether the interval has a free register other than the candidate."""
        allocation, own = self._allocation, interval._interval
        for physical in allocation.orders[own.class_id]:
            if physical != candidate._physical and allocation.matrix.is_free(own, physical):
                return True
        return False

    def is_worth_a_save(self, interval: IntervalView, can_split: bool) -> bool:
        """Whether doing without a register costs it more than `greedy.csr-first-time-cost`."""
        own, price = interval._interval, first_save_cost(self._allocation)
        bounds = self._estimates.bounds(own)
        if not can_split:
            return bounds.spilled >= price
        if bounds.in_memory < price:
            return False
        return own.stage > SPLIT or self._estimates.cost_of_region_split(own) >= price

    def eviction_cost(self, candidate: Candidate) -> float:
        """A quick guess at what evicting its interferences would add to the score."""
        cost = 0.0
        for victim in candidate._interferences:
            cost += self._estimates.bounds(victim._interval).guess
        return cost

    def score(self) -> float:
        """The function's score as it stands, which is complete in `Advisor.finish`."""
        return score_function(self._allocation.function).total

    def features(
        self, interval: IntervalView, order: Sequence[Candidate] = ()
    ) -> list[tuple[float, ...]]:
        """A row of `FEATURE_NAMES` for each candidate, and a last one for evicting nothing."""
        features = self._features
        if features is None:
            features = self._features = Features(self._allocation)
        own = interval._interval
        rows: list[tuple[float, ...]] = []
        for candidate in order:
            losers = [victim._interval for victim in candidate._interferences]
            rows.append(features.row(own, candidate._physical, candidate._is_hint, losers))
        rows.append(features.row(own, 0, False, [own]))
        return rows

    def cost_features(
        self, interval: IntervalView, order: Sequence[Candidate] = (), can_split: bool = True
    ) -> list[tuple[float, ...]]:
        """A row of `COST_FEATURE_NAMES` for each candidate, and a last one for taking none."""
        own = interval._interval
        question = CostRows(self._allocation, self._estimates, own, can_split)
        rows: list[tuple[float, ...]] = []
        for candidate in order:
            losers = [victim._interval for victim in candidate._interferences]
            rows.append(question.row(candidate._physical, losers))
        rows.append(question.row(0, [own]))
        return rows
