"""A ratio with its 95% interval, from samples that are noisy and have outliers."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import ceil, floor, sqrt
from statistics import NormalDist, median
from typing import Final, NamedTuple

FEWEST_SAMPLES: Final = 6  # fewer have no such interval
NEGLIGIBLE: Final = 0.003  # a program's name or environment alone can change its time so much
NO_DIFFERENCE: Final = "no measurable difference"


class RatioEstimate(NamedTuple):
    ratio: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        if self.high < 1 - NEGLIGIBLE:
            return "faster"
        return "slower" if self.low > 1 + NEGLIGIBLE else NO_DIFFERENCE

    def __str__(self) -> str:
        return f"{self.ratio:.3f} ({self.low:.3f} to {self.high:.3f})"


def estimate_ratio(samples: Sequence[float]) -> RatioEstimate:
    """Hodges and Lehmann's estimate, on logarithms, with the interval of Wilcoxon's signed ranks.

    That assumes only that a sample is as likely to err up as down, which a random order ensures.
    """
    means = sorted(sqrt(a * b) for a, b in combinations_with_replacement(samples, 2))
    count = len(samples)
    spread = sqrt(count * (count + 1) * (2 * count + 1) / 24)
    rank = floor(len(means) / 2 - NormalDist().inv_cdf(0.975) * spread)
    # Outwards to the digits that are shown, so that the verdict agrees with them.
    low, high = floor(means[rank - 1] * 1000) / 1000, ceil(means[-rank] * 1000) / 1000
    return RatioEstimate(median(means), low, high)
