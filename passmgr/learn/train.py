"""Training by evolution strategies.

A rollout allocates one function with the weights moved a little in a random direction, and its
twin with them moved the other way. Each function gets a direction of its own, so a step tries
hundreds. The weights then move towards the twins that scored lower.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Final

import numpy as np

from passmgr.core.errors import PassmgrError
from passmgr.learn.contender import Contender
from passmgr.learn.corpus import Corpus, Subject
from passmgr.learn.evaluate import Comparison, compare
from passmgr.learn.imitate import Vector, starting_weights
from passmgr.learn.jobs import Outcome, Weights, jobs_for
from passmgr.learn.model import Model, from_vector
from passmgr.learn.progress import Advance, progress
from passmgr.learn.workers import Placement, Workers, workers_for

_NOISE: Final = 0.25
_STEP: Final = 0.04
_DECAY: Final = 0.01  # towards the starting weights, so that those without effect do not wander
_LARGEST_GAIN: Final = 0.2  # as a logarithm; a lucky rollout must not outvote the rest
_CHANCE_WITHOUT_SPILLS: Final = 0.1  # of being drawn, against a function that spills
_ORDINARY_BYTES: Final = 16 << 10  # larger functions are drawn less often, as they take longer
_DIGITS: Final = 4


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int  # pairs of rollouts in a step
    seed: int


def train(
    corpus: Corpus, base: Contender, schedule: Schedule, placement: Placement
) -> tuple[Model, Comparison]:
    """Return the model, and how it compares with `base` on the corpus that it was trained on."""
    subjects = corpus.subjects
    start = starting_weights(corpus.training_logs)
    total = 2 * len(subjects) + 2 * schedule.steps * schedule.batch
    with (
        workers_for(("train", corpus.logs, base.recipes, schedule.seed), placement) as workers,
        progress("training", total) as advance,
    ):
        baseline = workers.run(jobs_for(base, subjects), advance)
        search = _Search(base, subjects, baseline, workers, advance)
        weights = _rounded(search.run(start, schedule))
        outcomes = workers.run(jobs_for(base, subjects, [weights] * len(subjects)), advance)
    facts = {**asdict(schedule), "functions": len(subjects)}
    return Model(from_vector(weights).weights, facts), compare(
        "model", subjects, outcomes, baseline
    )


class _Search:
    def __init__(
        self,
        base: Contender,
        subjects: Sequence[Subject],
        baseline: Sequence[Outcome],
        workers: Workers,
        advance: Advance,
    ) -> None:
        self._base = base
        self._subjects = subjects
        self._workers = workers
        self._advance = advance
        chances = np.array([_chance(*pair) for pair in zip(subjects, baseline, strict=True)])
        if not chances.any():
            raise PassmgrError("every function in these logs scores 0: there is nothing to learn.")
        self._chances = chances / chances.sum()

    def run(self, start: Vector, schedule: Schedule) -> Vector:
        """The mean of the second half of the path, which is steadier than its end."""
        random = np.random.default_rng(schedule.seed)
        path = [start]
        for _ in range(schedule.steps):
            weights = path[-1]
            slope = self._slope(weights, random, schedule.batch)
            path.append(weights - _STEP * slope - _DECAY * (weights - start))
        mean: Vector = np.mean(path[len(path) // 2 :], axis=0)
        return mean

    def _slope(self, weights: Vector, random: np.random.Generator, batch: int) -> Vector:
        """For each weight, how surely raising it raises the score, in standard errors."""
        drawn = np.sort(random.choice(len(self._subjects), batch, p=self._chances))
        directions = random.standard_normal((batch, len(weights)))
        twins = [self._subjects[index] for index in np.repeat(drawn, 2).tolist()]
        models = [_rounded(weights + by * each) for each in directions for by in (_NOISE, -_NOISE)]
        outcomes = self._workers.run(jobs_for(self._base, twins, models), self._advance)
        costs = np.log1p([outcome.score for outcome in outcomes])
        gains = np.clip(costs[0::2] - costs[1::2], -_LARGEST_GAIN, _LARGEST_GAIN)
        spread = np.sqrt((gains * gains).sum())
        slope: Vector = (directions * gains[:, None]).sum(axis=0) / (spread or 1.0)
        return slope


def _chance(subject: Subject, outcome: Outcome) -> float:
    interest = 1.0 if outcome.spills else _CHANCE_WITHOUT_SPILLS if outcome.score else 0.0
    return interest * min(1.0, _ORDINARY_BYTES / subject.size)


def _rounded(weights: Vector) -> Weights:
    return tuple(np.round(weights, _DIGITS).tolist())
