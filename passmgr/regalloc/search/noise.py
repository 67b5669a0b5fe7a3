"""Seeded noise on priorities and weights, so that an allocation takes another course."""

from __future__ import annotations

from random import Random
from typing import Final


class Noise:
    """Each spread is in powers of two: 1 halves or doubles a value at most."""

    def __init__(self, seed: int, priority_spread: float, weight_spread: float) -> None:
        self._random: Final = Random(seed) if priority_spread or weight_spread else None
        self._priority_spread: Final = priority_spread
        self._weight_spread: Final = weight_spread
        self._priorities: Final[dict[int, float]] = {}

    def weight_bias(self, original: int) -> float:
        return self._draw(self._weight_spread)

    def priority_bias(self, original: int) -> float:
        if not self._priority_spread:
            return 1.0
        if original not in self._priorities:
            self._priorities[original] = self._draw(self._priority_spread)
        return self._priorities[original]

    def _draw(self, spread: float) -> float:
        if self._random is None or not spread:
            return 1.0
        factor: float = 2.0 ** (spread * (2 * self._random.random() - 1))
        return factor
