"""The ways in which a function can be allocated, each under a name that a log can give back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from passmgr.core.support.errors import PassmgrError
from passmgr.machine.events import AttemptChosen, EventRecord, Guided

_SETTINGS: tuple[dict[str, Any], ...] = (
    {"priority": "cost"},
    {"priority": "size"},
    {"weight_bias": 400.0},
    {"csr_first_time_cost": 0.3},
    {"csr_first_time_cost": 1.0, "hint_splitting": False},
    {"region_split_rounds": 1, "weight_bias": 5.0},
)
# All that an attempt may change. A log can name no other.
VARIATIONS: dict[str, tuple[Any, ...]] = {
    "priority": ("weight", "cost", "size"),
    "weight_bias": (5.0, 25.0, 100.0, 400.0),
    "csr_first_time_cost": (0.0, 0.3, 0.7, 1.0, 1.5),
    "region_split_rounds": (1, 3, 8),
    "reload_cost": (2.0, 4.0),
    **dict.fromkeys(
        [
            *("hint_eviction", "hint_splitting", "region_splitting", "takeovers"),
            *("reverse_local_assignment", "enable_deferred_spilling", "cost_per_use"),
        ],
        (False, True),
    ),
}
_SPREADS = ((1.0, 0.0), (0.0, 1.0), (0.5, 0.5), (2.0, 0.3))  # of priorities and of weights


@dataclass(frozen=True)
class Attempt:
    settings: dict[str, Any] = field(default_factory=dict)
    spreads: tuple[float, float] = (0.0, 0.0)
    number: int = 0
    seed: int = 0
    guides: Sequence[Guided] = ()

    @property
    def name(self) -> str:
        words = [f"{key.replace('_', '-')}={value}" for key, value in self.settings.items()]
        if any(self.spreads):
            words.append(f"noise={self.spreads[0]}/{self.spreads[1]}")
        return " ".join(words) or "default"

    @staticmethod
    def of(journal: Sequence[EventRecord]) -> Attempt:
        """The one that these events tell of."""
        event = next((each for each in journal if isinstance(each, AttemptChosen)), None)
        if event is None:
            return Attempt()
        parts = [Attempt({key: each}) for key, values in VARIATIONS.items() for each in values]
        known = {
            each.name: each for each in [*parts, *(Attempt({}, s) for s in _SPREADS), Attempt()]
        }
        words = event.variant.split()
        if not words or not known.keys() >= set(words):
            raise PassmgrError(
                f"today's allocator makes no such attempt as '{event.variant[:100]}'."
            )
        settings = {key: value for word in words for key, value in known[word].settings.items()}
        guides = tuple(each for each in journal if isinstance(each, Guided))
        return Attempt(settings, known[words[-1]].spreads, event.attempt, event.seed, guides)

    def events(self, cost: float, default_cost: float) -> list[EventRecord]:
        return [AttemptChosen(self.number, self.name, self.seed, cost, default_cost), *self.guides]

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
