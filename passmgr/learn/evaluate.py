"""Compares advisors with a baseline, function by function."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from math import exp, fsum, isclose, log
from typing import Final

from passmgr.cost.weighting import Weighting
from passmgr.learn.jobs.batch import Outcome, combined, jobs_for
from passmgr.learn.jobs.contender import Contender
from passmgr.learn.jobs.corpus import Corpus, Subject
from passmgr.learn.jobs.workers import WorkerChoice, progress, workers_for

_SMALLEST_RATIO: Final = 0.01  # one function that scores 0 would make a geometric mean 0


@dataclass(frozen=True)
class Loss:
    function: str
    stage: str
    log: str
    score: float
    baseline: float


@dataclass(frozen=True)
class Comparison:
    name: str
    sum: float
    sum_ratio: float | None  # each ratio is None where the baseline costs nothing
    geomean: float | None
    geomean_spilling: float | None  # of the functions that the baseline spills
    wins: int
    losses: int
    ties: int
    seconds: float
    worst: list[Loss]


def evaluate(
    corpus: Corpus, contenders: Sequence[Contender], placement: WorkerChoice, worst: int
) -> list[Comparison]:
    """The first contender is the baseline. `worst` is how many losses to list, or 0 for all."""
    functions = corpus.by_function().subjects
    given = [functions if each.steers_llvm else corpus.subjects for each in contenders]
    jobs = [job for pair in zip(contenders, given, strict=True) for job in jobs_for(*pair)]
    identity = "eval", corpus.logs, [contender.recipes for contender in contenders]
    with (
        workers_for(identity, placement) as workers,
        progress("allocating", sum(map(len, given))) as advance,
    ):
        in_turn = iter(workers.run(jobs, advance))
    subjects, results = corpus.subjects, [list(islice(in_turn, len(each))) for each in given]
    if any(each.steers_llvm for each in contenders):
        subjects, results = functions, list(map(_as_llvm_counts, given, results))
    return [
        compare(each.name, subjects, outcomes, results[0], worst)
        for each, outcomes in zip(contenders, results, strict=True)
    ]


def _as_llvm_counts(subjects: Sequence[Subject], outcomes: Sequence[Outcome]) -> list[Outcome]:
    """For whole functions, and with each move at the usual price."""
    parts: dict[object, list[Outcome]] = {}
    for subject, outcome in zip(subjects, outcomes, strict=True):
        parts.setdefault(subject.function, []).append(outcome)
    sums = map(combined, parts.values())
    return [each._replace(score=each.score - each.surcharge, surcharge=0.0) for each in sums]


def compare(
    name: str,
    subjects: Sequence[Subject],
    outcomes: Sequence[Outcome],
    baseline: Sequence[Outcome],
    worst: int = 5,
) -> Comparison:
    weighting = Weighting(subject.entry_count for subject in subjects)
    weights = [weighting.of(subject.entry_count) for subject in subjects]
    pairs = [
        (new._replace(score=weight * new.score), old._replace(score=weight * old.score))
        for weight, new, old in zip(weights, outcomes, baseline, strict=True)
    ]
    changed = [
        Loss(subject.entry.name, subject.entry.stage, str(subject.log.path), new.score, old.score)
        for subject, (new, old) in zip(subjects, pairs, strict=True)
        if not isclose(new.score, old.score)
    ]
    losses = [each for each in changed if each.score > each.baseline]
    losses.sort(key=lambda loss: loss.baseline - loss.score)
    total, baseline_total = fsum(new.score for new, _ in pairs), fsum(old.score for _, old in pairs)
    return Comparison(
        name=name,
        sum=total,
        sum_ratio=total / baseline_total if baseline_total else None,
        geomean=_geomean(pairs, weighting),
        geomean_spilling=_geomean([(new, old) for new, old in pairs if old.spills], weighting),
        wins=len(changed) - len(losses),
        losses=len(losses),
        ties=len(pairs) - len(changed),
        seconds=fsum(outcome.seconds for outcome in outcomes),
        worst=losses[: worst or None],
    )


def _geomean(pairs: Iterable[tuple[Outcome, Outcome]], weighting: Weighting) -> float | None:
    """With a profile, each function counts by what the baseline executes in it."""
    terms = [
        (old.score if weighting.has_profile else 1.0, max(new.score / old.score, _SMALLEST_RATIO))
        for new, old in pairs
        if old.score
    ]
    total = fsum(share for share, _ in terms)
    return exp(fsum(share * log(ratio) for share, ratio in terms) / total) if terms else None
