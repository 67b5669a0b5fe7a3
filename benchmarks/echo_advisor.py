"""A plugin whose advisor is asked all that LLVM asks, and gives the default's answers."""

from __future__ import annotations

from collections.abc import Sequence

from passmgr_advisors import DefaultAdvisor

import passmgr
from passmgr import Candidate, IntervalView


class EchoAdvisor(DefaultAdvisor):
    name = "echo"

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: frozenset[str],
    ) -> Candidate | None:
        limit = cost_per_use_limit
        return super().try_find_eviction_candidate(interval, order, limit, fixed_registers)

    def can_evict_hint_interference(
        self, interval: IntervalView, candidate: Candidate, fixed_registers: frozenset[str]
    ) -> bool:
        return super().can_evict_hint_interference(interval, candidate, fixed_registers)

    def priority(self, interval: IntervalView, default: float) -> float:
        return super().priority(interval, default)


@passmgr.hookimpl
def passmgr_advisors() -> list[type[passmgr.Advisor]]:
    return [EchoAdvisor]
