"""Training by evolution strategies, which need no gradient of the allocator.

A rollout allocates one function with the weights moved a little in a random direction, and a second
one with them moved the opposite way. Each function gets a direction of its own, so a step tries
hundreds. The weights then move towards the rollouts that had the lower objective.

For example, a weight is 1.0, and a function costs 90 when it is 1.25 and 100 when it is 0.75. That
pair votes to raise the weight, by log(100 / 90). A step adds up the votes of all its pairs.

In LLVM's greedy, most changes of a weight only shuffle which functions win and which lose, and a
program's time can lie in one of them. So training is cautious there: a loss against LLVM's own
policy counts double, and a weight stays at its start unless the votes keep pulling it one way.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import ceil, log
from typing import Final

import numpy as np

from passmgr.core.support.errors import PassmgrError
from passmgr.core.support.progress import Progress, progress
from passmgr.corpus.logs import Corpus, CorpusFunction
from passmgr.corpus.pools import WorkerChoice
from passmgr.cost.prices import USUAL_PRICES
from passmgr.cost.weighting import Weighting
from passmgr.learn.evaluate import Comparison, compare
from passmgr.learn.measure import Configuration, Measurement
from passmgr.learn.model import Model
from passmgr.learn.training.imitate import Vector, starting_weights
from passmgr.learn.training.space import Space
from passmgr.learn.workers import Workers, workers_for

_NOISE: Final = 0.25
_STEP: Final = 0.04
_DECAY: Final = 0.01  # towards the starting weights, so that those without effect do not wander
_LARGEST_GAIN: Final = 0.3  # as a logarithm; a lucky rollout must not outvote the rest
_SMALL_SCORE: Final = 0.1  # added to each, so that 0 has a logarithm
_CHANCE_WITH_COPIES_ONLY: Final = 0.1  # of being drawn, against a function that uses the stack
_ORDINARY_BYTES: Final = 4 << 10  # larger functions are drawn less often, as they take longer
_MOST_OF_ONE: Final = 0.003  # of the executed cost
_SAMPLE: Final = 256
_DIRECTIONS_IN_LLVM: Final = 4  # for each function drawn, as LLVM must first select its code
_EVIDENCE_IN_LLVM: Final = 1.0  # the standard errors that a slope needs to hold a weight away


@dataclass(frozen=True)
class TrainingPlan:
    steps: int
    batch: int  # pairs of rollouts in a step
    seed: int
    questions: tuple[str, ...]


def train(
    corpus: Corpus, base: Configuration, schedule: TrainingPlan, placement: WorkerChoice
) -> tuple[Model, Comparison]:
    """Return the model, and how it compares with `base` on the corpus that it was trained on."""
    functions = base.functions
    start = starting_weights(corpus.training_logs, schedule.questions, base.steers_llvm)
    space = Space(schedule.questions, start)
    total = 2 * len(functions) + 2 * schedule.steps * schedule.batch
    with (
        workers_for(("train", corpus.logs, base.portable, schedule.seed), placement) as workers,
        progress("training", total, "allocations") as shown,
    ):
        baseline = workers.run(base.jobs(functions), shown)
        search = _Search(base, functions, baseline, space, workers, shown)
        space.fit_to(base, search.sample(schedule.seed))
        learned = space.weights_at(search.run(schedule))
        measurements = workers.run(base.jobs(functions, [learned] * len(functions)), shown)
    facts = {**asdict(schedule), "functions": len(functions)}
    model = Model(learned.model().weights, facts, by_weight=base.steers_llvm)
    return model, compare("model", functions, measurements, baseline)


class _Search:
    def __init__(
        self,
        base: Configuration,
        functions: Sequence[CorpusFunction],
        baseline: Sequence[Measurement],
        space: Space,
        workers: Workers,
        shown: Progress,
    ) -> None:
        self._base = base
        self._functions = functions
        self._space = space
        self._workers = workers
        self._shown = shown
        pairs = list(zip(functions, baseline, strict=True))
        self._baseline = dict(pairs)
        self._pull = _STEP * _EVIDENCE_IN_LLVM if base.steers_llvm else 0.0
        if Weighting(function.entry_count for function in functions).has_profile:
            chances = np.array([(each.entry_count or 0) * old.score for each, old in pairs])
            # Without this limit, the model would overfit a few hot functions.
            chances = np.minimum(chances, _MOST_OF_ONE * chances.sum())
            chances *= [min(1.0, 4 * _ORDINARY_BYTES / each.size) for each in functions]
        else:
            chances = np.array([_chance(*pair, base.steers_llvm) for pair in pairs])
        if not chances.any():
            raise PassmgrError("every function in these logs scores 0: there is nothing to learn.")
        self._chances = chances / chances.sum()

    def sample(self, seed: int) -> list[CorpusFunction]:
        """Some functions of the kind that the steps draw."""
        return list(dict.fromkeys(self._draw(np.random.default_rng(seed), _SAMPLE)))

    def run(self, schedule: TrainingPlan) -> Vector:
        """The mean of the second half of the path, which is steadier than its end."""
        random = np.random.default_rng(schedule.seed)
        questions = self._space.questions
        path = [np.zeros(self._space.size)]
        for step in range(schedule.steps):
            point = path[-1].copy()
            # One question at a time, so that a gain is not lost in the others' noise.
            part = self._space.part(questions[step % len(questions)])
            slope = self._slope(point, part, random, schedule.batch)
            point[part] -= _STEP * slope + _DECAY * point[part]
            point[part] = shrunk(point[part], self._pull)
            path.append(point)
        return shrunk(np.mean(path[len(path) // 2 :], axis=0), self._pull)

    def _slope(self, point: Vector, part: slice, random: np.random.Generator, batch: int) -> Vector:
        """For each coordinate, how surely raising it raises the score, in standard errors."""
        times = _DIRECTIONS_IN_LLVM if self._base.steers_llvm else 1
        drawn = self._draw(random, ceil(batch / times))
        repeated = [function for function in drawn for _ in range(2 * times)][: 2 * batch]
        directions = np.zeros((batch, len(point)))
        directions[:, part] = random.standard_normal(directions[:, part].shape)
        models = [
            self._space.weights_at(point + by * each)
            for each in directions
            for by in (_NOISE, -_NOISE)
        ]
        measurements = self._workers.run(self._base.jobs(repeated, models), self._shown)
        costs = _log_costs(measurements)
        if self._base.steers_llvm:
            costs = averse_to_loss(costs, _log_costs([self._baseline[each] for each in repeated]))
        gains = np.clip(costs[0::2] - costs[1::2], -_LARGEST_GAIN, _LARGEST_GAIN)
        spread = np.sqrt((gains * gains).sum())
        slope: Vector = (directions[:, part] * gains[:, None]).sum(axis=0) / (spread or 1.0)
        return slope

    def _draw(self, random: np.random.Generator, count: int) -> list[CorpusFunction]:
        drawn = np.sort(random.choice(len(self._functions), count, p=self._chances))
        return [self._functions[index] for index in drawn.tolist()]


def shrunk(point: Vector, by: float) -> Vector:
    """Each coordinate is moved towards 0, but not past it."""
    moved: Vector = point - np.clip(point, -by, by)
    return moved


def averse_to_loss(costs: Vector, baseline: Vector) -> Vector:
    """What a cost has above its baseline counts twice."""
    weighed: Vector = costs + np.maximum(costs - baseline, 0.0)
    return weighed


def _log_costs(measurements: Sequence[Measurement]) -> Vector:
    return np.array([log(measurement.objective + _SMALL_SCORE) for measurement in measurements])


def _chance(function: CorpusFunction, measurement: Measurement, in_llvm: bool) -> float:
    has_traffic = measurement.spills or measurement.score >= USUAL_PRICES.save  # perhaps a save
    interest = 1.0 if has_traffic else _CHANCE_WITH_COPIES_ONLY if measurement.score else 0.0
    if not in_llvm:
        return interest * min(1.0, _ORDINARY_BYTES / function.size)
    # It is quick enough for larger functions, and evicts in few of those that do not spill.
    return (1.0 if measurement.spills else interest**2 / 4) * min(
        1.0, 8 * _ORDINARY_BYTES / function.size
    )
