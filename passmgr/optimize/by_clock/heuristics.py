"""Draws the weights of a list scheduler, and varies those that have won."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Final

from passmgr.schedule.variations import SPREADING

Weights = dict[str, float]  # by the names in `Heuristic`; and `base`, which order it starts from

_FARTHEST_NUDGE: Final = 2.0
_NEAR_THE_DEFAULT: Final = 0.3  # of the draws


def _sometimes(chance: float, least: float, most: float) -> Callable[[Random], float]:
    def draw(random: Random) -> float:
        weight: float = least * (most / least) ** random.random()
        return weight if random.random() < chance else 0.0

    return draw


_WEIGHTS: Final = {
    "rank": _sometimes(0.9, 0.003, 0.5),
    "pressure": _sometimes(0.5, 0.1, 3.0),
    "excess": _sometimes(0.6, 1.0, 30.0),
    "stall": _sometimes(0.6, 0.1, 3.0),
    "height": _sometimes(0.5, 0.03, 2.0),
    "depth_first": _sometimes(0.2, 0.01, 1.0),
    "breadth_first": _sometimes(0.2, 0.01, 1.0),
    "noise": _sometimes(0.3, 0.05, 2.0),
}
_DRAWS: Final[dict[str, Callable[[Random], float]]] = {
    **_WEIGHTS,
    "limit": lambda random: random.uniform(0.6, 1.1),
    "issue_width": lambda random: random.randint(1, 6),
    "top_down": lambda random: random.randint(0, 1),
    "base": lambda random: random.randint(0, 1),
    "seed": lambda random: random.getrandbits(32),
}


def drawn(random: Random) -> Weights:
    if random.random() < _NEAR_THE_DEFAULT:
        return varied(dict.fromkeys(_DRAWS, 0.0) | SPREADING, random)
    return {name: draw(random) for name, draw in _DRAWS.items()}


def varied(old: Weights, random: Random) -> Weights:
    """One of them is drawn again, and some weights are nudged."""
    new = dict(old)
    for name in random.sample(list(_WEIGHTS), len(_WEIGHTS) // 2):
        new[name] *= _FARTHEST_NUDGE ** random.uniform(-1, 1)
    name = random.choice(list(_DRAWS))
    return new | {name: _DRAWS[name](random)}
