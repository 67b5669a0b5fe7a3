"""What is measured, the ratio that each measure must reach, and the results."""

from __future__ import annotations

from dataclasses import dataclass, field
from statistics import geometric_mean

SEARCH_EFFORT = "16"


@dataclass(frozen=True)
class Measure:
    """One without limits is for information."""

    key: str
    title: str
    mean_limit: float | None = None
    worst_limit: float | None = None
    higher_is_better: bool = False


ACCESSES = Measure("accesses", "executed data accesses", 1.00, 1.05)
TRAFFIC = Measure("traffic", "executed spill traffic")
INSTRUCTIONS = Measure("instructions", "executed instructions", 1.005)
CODE_SIZE = Measure("code-size", "code size", 1.02)
RUN_TIME = Measure("run-time", "run time")
SCORE = Measure("score", "score over greedy, x86-64", 1.00)
SCORE_AARCH64 = Measure("score-aarch64", "score over greedy, AArch64", 1.00)
EFFORT_SCORE = Measure("effort-score", f"score, x86-64, effort {SEARCH_EFFORT}", 0.92)
EFFORT_SCORE_AARCH64 = Measure(
    "effort-score-aarch64", f"score, AArch64, effort {SEARCH_EFFORT}", 0.92
)
PROFILE_ACCESSES = Measure(
    "profile-accesses", f"data accesses, profile, effort {SEARCH_EFFORT}", 0.98
)
PROFILE_INSTRUCTIONS = Measure(
    "profile-instructions", f"instructions, profile, effort {SEARCH_EFFORT}"
)
COMPILE_WALL = Measure("compile-wall", "compile time, wall", 2.0)
COMPILE_CPU = Measure("compile-cpu", "compile time, CPU", 2.0)
PEAK_MEMORY = Measure("peak-memory", "peak memory, both processes", 2.5)
REPLAY_TIME = Measure("replay-time", "replay time over clang's compile time", 0.5)
LOCATED_VARIABLES = Measure(
    "located-variables", "variables with a location", 0.95, higher_is_better=True
)
LOCATED_BYTES = Measure("located-bytes", "scope bytes with a location", higher_is_better=True)
MORE_FUNCTIONS = Measure("more-functions", "time for ten times the functions", 11)
LARGER_FUNCTION = Measure("larger-function", "time for a function ten times the size", 20)
STOCK_MORE_FUNCTIONS = Measure("stock-more-functions", "stock clang, ten times the functions")
STOCK_LARGER_FUNCTION = Measure("stock-larger-function", "stock clang, ten times the size")


@dataclass(frozen=True)
class FunctionScore:
    name: str
    score: float
    greedy_score: float


@dataclass(frozen=True)
class Result:
    """One measure of one program. Scores also list the functions that they are the mean of."""

    measure: Measure
    program: str
    value: float
    baseline: float
    functions: tuple[FunctionScore, ...] = field(default=(), repr=False)
    samples: tuple[float, ...] = ()  # of the ratio, if it is noisy

    @property
    def ratio(self) -> float:
        return self.value / self.baseline


@dataclass(frozen=True)
class Summary:
    """One measure of every program."""

    measure: Measure
    results: tuple[Result, ...]

    @property
    def mean(self) -> float:
        """Geometric: over functions for scores, otherwise over programs."""
        return geometric_mean(
            result.ratio for result in self.results for _ in range(len(result.functions) or 1)
        )

    @property
    def samples(self) -> list[float]:
        """Of the mean."""
        return list(map(geometric_mean, zip(*(each.samples for each in self.results), strict=True)))

    @property
    def worst(self) -> Result:
        choose = min if self.measure.higher_is_better else max
        return choose(self.results, key=lambda result: result.ratio)

    @property
    def met(self) -> bool | None:
        limits = (
            (self.mean, self.measure.mean_limit),
            (self.worst.ratio, self.measure.worst_limit),
        )
        # Rounded as printed: the loader's work differs by a few accesses between equal builds.
        rounded = [(round(ratio, 4), limit) for ratio, limit in limits if limit is not None]
        verdicts = [
            ratio >= limit if self.measure.higher_is_better else ratio <= limit
            for ratio, limit in rounded
        ]
        return all(verdicts) if verdicts else None


def summarize(results: list[Result]) -> list[Summary]:
    measures = dict.fromkeys(result.measure for result in results)
    return [
        Summary(measure, tuple(result for result in results if result.measure == measure))
        for measure in measures
    ]
