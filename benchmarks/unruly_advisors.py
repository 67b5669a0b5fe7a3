"""A plugin of advisors that answer every question, legally and badly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import passmgr
from passmgr import Candidate, FunctionView, IntervalView


class RandomInLlvm(passmgr.Advisor):
    """Those "in LLVM" answer only what LLVM's greedy asks."""

    name = "llvm-random"

    @dataclass(frozen=True)
    class Options:
        seed: int = 0

    def __init__(self, function: FunctionView, options: Any) -> None:
        super().__init__(function, options)
        self.random = Random(f"{options.seed} {function.name}")

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: Any,
    ) -> Candidate | None:
        return self.random.choice([*order, None])

    def can_evict_hint_interference(
        self, interval: IntervalView, candidate: Candidate, fixed_registers: Any
    ) -> bool:
        return self.random.random() < 0.5

    def priority(self, interval: IntervalView, default: float) -> float:
        return self.random.uniform(-1, 1)

    def llvm_save_cost(self) -> float:
        return self.random.choice([0, 0.5, 2, 1000])


class WorstInLlvm(RandomInLlvm):
    """Always evicts, and the most valuable; reverses the queue. The seed only breaks ties."""

    name = "llvm-worst"

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: Any,
    ) -> Candidate | None:
        def harm(candidate: Candidate) -> tuple[float, float]:
            return sum(victim.weight for victim in candidate.interferences), self.random.random()

        return max(order, key=harm)

    def can_evict_hint_interference(
        self, interval: IntervalView, candidate: Candidate, fixed_registers: Any
    ) -> bool:
        return True

    def priority(self, interval: IntervalView, default: float) -> float:
        return self.random.random() - default


class SpillAllInLlvm(WorstInLlvm):
    """Serves the longest first, and evicts nothing."""

    name = "llvm-spill-all"

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: Any,
    ) -> Candidate | None:
        return None

    def priority(self, interval: IntervalView, default: float) -> float:
        return float(interval.size)


class RandomAdvisor(RandomInLlvm):
    name = "random"

    def choose_free_register(self, interval: IntervalView, order: Sequence[Candidate]) -> Candidate:
        return self.random.choice(order)

    def choose_save(
        self, interval: IntervalView, order: Sequence[Candidate], can_split: bool
    ) -> Candidate | None:
        return self.random.choice([*order, None])

    def should_split(self, interval: IntervalView) -> bool:
        return self.random.random() < 0.7


class WorstAdvisor(WorstInLlvm):
    name = "worst"

    def choose_free_register(self, interval: IntervalView, order: Sequence[Candidate]) -> Candidate:
        return order[-1]

    def choose_save(
        self, interval: IntervalView, order: Sequence[Candidate], can_split: bool
    ) -> Candidate | None:
        return order[-1] if len(order) > 1 else None

    def should_split(self, interval: IntervalView) -> bool:
        return True


class SpillAllAdvisor(SpillAllInLlvm, WorstAdvisor):
    """Spills whatever finds no free register."""

    name = "spill-all"

    def choose_save(
        self, interval: IntervalView, order: Sequence[Candidate], can_split: bool
    ) -> Candidate | None:
        return self.random.choice([order[0], None])

    def should_split(self, interval: IntervalView) -> bool:
        return False


@passmgr.hookimpl
def passmgr_advisors() -> list[type[passmgr.Advisor]]:
    return [RandomAdvisor, WorstAdvisor, SpillAllAdvisor, RandomInLlvm, WorstInLlvm, SpillAllInLlvm]
