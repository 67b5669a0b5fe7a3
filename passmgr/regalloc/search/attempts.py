"""The ways in which a function can be allocated, each under a name that a log can give back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from passmgr.core.support.errors import PassmgrError
from passmgr.machine.events import AttemptChosen

_SETTINGS: tuple[dict[str, Any], ...] = (
    {"priority": "cost"},
    {"priority": "size"},
    {"weight_bias": 400.0},
    {"csr_first_time_cost": 0.3},
    {"csr_first_time_cost": 1.0, "hint_splitting": False},
    {"region_split_rounds": 1, "weight_bias": 5.0},
)
_SPREADS = ((1.0, 0.0), (0.0, 1.0), (0.5, 0.5), (2.0, 0.3))  # of priorities and of weights


@dataclass(frozen=True)
class Attempt:
    settings: dict[str, Any] = field(default_factory=dict)
    spreads: tuple[float, float] = (0.0, 0.0)
    number: int = 0
    seed: int = 0

    @property
    def name(self) -> str:
        words = [f"{key.replace('_', '-')}={value}" for key, value in self.settings.items()]
        if any(self.spreads):
            words.append(f"noise={self.spreads[0]}/{self.spreads[1]}")
        return " ".join(words) or "default"

    @staticmethod
    def of(event: AttemptChosen) -> Attempt:
        tables = [*_SETTINGS, *(each.settings for each in FOR_BUDGETS)]
        parts = [Attempt({key: value}) for table in tables for key, value in table.items()]
        known = {
            each.name: each for each in [*parts, *(Attempt({}, s) for s in _SPREADS), Attempt()]
        }
        words = event.variant.split()
        if not words or not known.keys() >= set(words):
            raise PassmgrError(
                f"today's allocator makes no such attempt as '{event.variant[:100]}'."
            )
        settings = {key: value for word in words for key, value in known[word].settings.items()}
        return Attempt(settings, known[words[-1]].spreads, event.attempt, event.seed)

    def varied(self, number: int, seed: int) -> Attempt:
        if number <= len(_SETTINGS):
            return Attempt(
                self.settings | _SETTINGS[number - 1], (0.0, 0.0), number, seed * 1024 + number
            )
        return Attempt(
            self.settings, _SPREADS[number % len(_SPREADS)], number, seed * 1024 + number
        )


# A tight budget is a packing problem, which another way of going about it often solves.
FOR_BUDGETS = (
    Attempt(),
    Attempt({"priority": "size"}),
    Attempt({"hint_eviction": True}),
    Attempt({"region_splitting": False, "hint_splitting": False}),
)
