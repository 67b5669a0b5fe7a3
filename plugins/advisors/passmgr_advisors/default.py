"""The default heuristic: evict what is lighter, and break as few hints as possible."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf
from typing import ClassVar

from passmgr import Advisor, Candidate, IntervalView

Cost = tuple[float, float]  # hints broken, then the heaviest interval evicted
_WEIGHING = ("should_evict", "can_reassign", "_cost")


class DefaultAdvisor(Advisor):
    """Evicts the lightest intervals, as LLVM's default advisor does."""

    name = "default"
    as_llvm: ClassVar = {
        "try_find_eviction_candidate": (*_WEIGHING, "is_unused_callee_saved_reg"),
        "can_evict_hint_interference": _WEIGHING,
    }

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: frozenset[str],
    ) -> Candidate | None:
        # A shorter encoding is not worth a broken hint or a saved register.
        is_luxury = cost_per_use_limit is not None
        limit: Cost = (0, interval.weight) if is_luxury else (inf, inf)
        best = None
        for candidate in order:
            if cost_per_use_limit == 1 and self.is_unused_callee_saved_reg(candidate):
                continue
            cost = self._cost(interval, candidate, False, limit)
            if cost is not None:
                best, limit = candidate, cost
                if candidate.is_hint:
                    break
        return best

    def can_evict_hint_interference(
        self, interval: IntervalView, candidate: Candidate, fixed_registers: frozenset[str]
    ) -> bool:
        return self._cost(interval, candidate, True, (1, 0)) is not None

    def should_evict(
        self, interval: IntervalView, is_hint: bool, victim: IntervalView, breaks_hint: bool
    ) -> bool:
        """Whether the interval deserves the register more than one that holds it."""
        if is_hint and victim.can_split and not breaks_hint:
            return True
        return interval.weight > victim.weight

    def can_reassign(self, interval: IntervalView, candidate: Candidate) -> bool:
        """Whether the interval has a free register other than the candidate."""
        return self.function.can_reassign(interval, candidate)

    def is_unused_callee_saved_reg(self, candidate: Candidate) -> bool:
        """Whether taking the register would add a save and a restore to the function."""
        return self.function.is_unused_callee_saved_reg(candidate)

    def _cost(
        self, interval: IntervalView, candidate: Candidate, is_hint: bool, limit: Cost
    ) -> Cost | None:
        """What evicting for the candidate costs, or None if that is unwise or not below `limit`."""
        broken_hints, heaviest = candidate.broken_hints, 0.0
        for victim in candidate.interferences:
            heaviest = max(heaviest, victim.weight)
            if (broken_hints, heaviest) >= limit:
                return None
            if not interval.is_spillable:
                continue
            if not self.should_evict(interval, is_hint, victim, victim.has_preferred_register):
                return None
            # Two local intervals would only chase each other, unless the victim has a way out.
            is_chase = limit[0] != inf and interval.is_local and victim.is_local
            if is_chase and not (
                self.function.local_reassign and self.can_reassign(victim, candidate)
            ):
                return None
        return broken_hints, heaviest
