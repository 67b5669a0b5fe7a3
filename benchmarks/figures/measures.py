"""What is measured, and the results."""

from __future__ import annotations

from dataclasses import dataclass, field
from statistics import geometric_mean

LOSING = 1.25  # times LLVM's score


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    higher_is_better: bool = False


ACCESSES = Measure("accesses", "executed data accesses")
TRAFFIC = Measure("traffic", "executed spill traffic")
INSTRUCTIONS = Measure("instructions", "executed instructions")
CODE_SIZE = Measure("code-size", "code size")
FRAMES = Measure("frames", "frame bytes")
RUN_TIME = Measure("run-time", "run time")
SCORE = Measure("score", "score, x86-64")
SCORE_AARCH64 = Measure("score-aarch64", "score, AArch64")
PROFILE_ACCESSES = Measure("profile-accesses", "with a profile: data accesses")
OPTIMIZED_ACCESSES = Measure("optimized-accesses", "after `optimize`: data accesses")
OPTIMIZED_GAIN = Measure("optimized-gain", "after `optimize`: over the default's")
OPTIMIZED_TRAFFIC = Measure("optimized-traffic", "after `optimize`: spill traffic")
LLVM_GAP = Measure("llvm-gap", "executed cost over the bound: LLVM")
DEFAULT_GAP = Measure("default-gap", "executed cost over the bound: the default")
OPTIMIZED_GAP = Measure("optimized-gap", "executed cost over the bound: `optimize`")
COMPILE_WALL = Measure("compile-wall", "compile time, wall")
COMPILE_CPU = Measure("compile-cpu", "compile time, CPU")
PEAK_MEMORY = Measure("peak-memory", "peak memory, both processes")
REPLAY_TIME = Measure("replay-time", "replay time over clang's compile time")
LOCATED_VARIABLES = Measure("located-variables", "variables with a location", True)
LOCATED_BYTES = Measure("located-bytes", "scope bytes with a location", True)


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


def summarize(results: list[Result]) -> list[Summary]:
    measures = dict.fromkeys(result.measure for result in results)
    return [
        Summary(measure, tuple(result for result in results if result.measure == measure))
        for measure in measures
    ]
