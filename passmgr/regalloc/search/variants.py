"""The variants of greedy that a search can try. Each has a name, from which a log gives it back."""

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
# All that a variant may change. A log can name no other.
VARIATIONS: dict[str, tuple[Any, ...]] = {
    "priority": ("weight", "cost", "size"),
    "weight_bias": (5.0, 25.0, 100.0, 400.0),
    "csr_first_time_cost": (0.0, 0.3, 0.7, 1.0, 1.5),
    "region_split_rounds": (1, 3, 8),
    "reload_cost": (1.0, 2.0, 4.0),
    "hint_eviction": (False, True),
    "hint_splitting": (False, True),
    "region_splitting": (False, True),
    "takeovers": (False, True),
    "reverse_local_assignment": (False, True),
    "enable_deferred_spilling": (False, True),
    "cost_per_use": (False, True),
    "next_use_splitting": (False, True),
    "next_use_spill_cost": (0.5, 1.0, 4.0),
}
# These matter only to a function with rules, and a search that has one must keep it.
RULE_STRATEGIES = ("late-split", "early-split")
_SPREADS = ((1.0, 0.0), (0.0, 1.0), (0.5, 0.5), (2.0, 0.3))  # of priorities and of weights


@dataclass(frozen=True)
class Variant:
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
    def of(journal: Sequence[EventRecord]) -> Variant:
        """The one that these events tell of."""
        event = next((each for each in journal if isinstance(each, AttemptChosen)), None)
        if event is None:
            return Variant()
        parts = [Variant({key: each}) for key, values in VARIATIONS.items() for each in values]
        parts += [Variant({"rule_strategy": each}) for each in RULE_STRATEGIES]
        known = {
            each.name: each for each in [*parts, *(Variant({}, s) for s in _SPREADS), Variant()]
        }
        words = event.variant.split()
        if not words or not known.keys() >= set(words):
            raise PassmgrError(
                f"today's allocator has no variant '{event.variant[:100]}', so it cannot repeat"
                " that attempt."
            )
        settings = {key: value for word in words for key, value in known[word].settings.items()}
        guides = tuple(each for each in journal if isinstance(each, Guided))
        return Variant(settings, known[words[-1]].spreads, event.attempt, event.seed, guides)

    def events(self, cost: float, default_cost: float) -> list[EventRecord]:
        return [AttemptChosen(self.number, self.name, self.seed, cost, default_cost), *self.guides]

    def varied(self, number: int, seed: int) -> Variant:
        own_seed = seed * 1024 + number
        if number <= len(_SETTINGS):
            return Variant(self.settings | _SETTINGS[number - 1], (0.0, 0.0), number, own_seed)
        return Variant(self.settings, _SPREADS[number % len(_SPREADS)], number, own_seed)

    def for_rules(self, number: int, seed: int) -> Variant:
        """The strategies take turns. After the first round, a plan by next use is left out."""
        round, turn = divmod(number, len(RULE_STRATEGIES))
        settings = self.settings | {"rule_strategy": RULE_STRATEGIES[turn]}
        if not round:
            return Variant(settings, self.spreads, self.number, self.seed)
        return Variant(settings | {"next_use_splitting": False}).varied(round, seed)


BY_NEXT_USE = Variant({"next_use_splitting": True})
# A tight budget is a packing problem, which another way of going about it often solves.
FOR_BUDGETS = (
    Variant(),
    Variant({"priority": "size"}),
    Variant({"hint_eviction": True}),
    Variant({"region_splitting": False, "hint_splitting": False}),
)
