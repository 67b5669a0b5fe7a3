"""A plugin of advisors that answer every question, legally and badly."""

from dataclasses import dataclass
from random import Random

import passmgr


class RandomAdvisor(passmgr.Advisor):
    name = "random"

    @dataclass(frozen=True)
    class Options:
        seed: int = 0

    def __init__(self, function, options):
        super().__init__(function, options)
        self.random = Random(f"{options.seed} {function.name}")

    def try_find_eviction_candidate(self, interval, order, cost_per_use_limit, fixed_registers):
        return self.random.choice([*order, None])

    def can_evict_hint_interference(self, interval, candidate, fixed_registers):
        return self.random.random() < 0.5

    def priority(self, interval, default):
        return self.random.uniform(-1, 1)

    def choose_free_register(self, interval, order):
        return self.random.choice(order)

    def choose_save(self, interval, order, can_split):
        return self.random.choice([*order, None])

    def should_split(self, interval):
        return self.random.random() < 0.7


class WorstAdvisor(RandomAdvisor):
    """Always evicts, and the most valuable; reverses the queue. The seed only breaks ties."""

    name = "worst"

    def try_find_eviction_candidate(self, interval, order, cost_per_use_limit, fixed_registers):
        def harm(candidate):
            return sum(victim.weight for victim in candidate.interferences), self.random.random()

        return max(order, key=harm)

    def can_evict_hint_interference(self, interval, candidate, fixed_registers):
        return True

    def priority(self, interval, default):
        return self.random.random() - default

    def choose_free_register(self, interval, order):
        return order[-1]

    def choose_save(self, interval, order, can_split):
        return order[-1] if len(order) > 1 else None

    def should_split(self, interval):
        return True


@passmgr.hookimpl
def passmgr_advisors():
    return [RandomAdvisor, WorstAdvisor]
