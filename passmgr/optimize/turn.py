"""A turn searches one function for a while. It runs on a worker, and proves what it finds."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Final, NamedTuple

from passmgr.check.score import score_function
from passmgr.core.manager.controls import RunControls
from passmgr.core.manager.manager import PassManager
from passmgr.driver.scheduling import manager_of
from passmgr.driver.stage_runner import StageRunner
from passmgr.learn.jobs.batch import context_of
from passmgr.learn.jobs.contender import Recipe
from passmgr.log.format import LogError, digest
from passmgr.log.journal import pack_events
from passmgr.machine.events import EventRecord, Limited
from passmgr.machine.function import MachineFunction
from passmgr.optimize.bounds import entering_allocation
from passmgr.optimize.identity import IdentifyingReader, Identity, Missing
from passmgr.optimize.lower_bound.relaxation import Relaxation
from passmgr.optimize.revisions import Reviser, Tried
from passmgr.regalloc.greedy import OutOfRegisters
from passmgr.regalloc.search.attempts import Attempt
from passmgr.regalloc.search.trials import cost_as_run

ALLOCATOR: Final = "greedy"
_CLEARLY_LESS: Final = 1 - 1e-6


class Relaxed(NamedTuple):
    bound: float
    shares: Mapping[int, float]

    def is_reached_by(self, score: float) -> bool:
        return score * _CLEARLY_LESS <= self.bound


@dataclass(frozen=True)
class Turn:
    path: Path
    identity: Identity
    triple: str
    recipe: Recipe
    ceiling: float  # the recorded score, which no result may pass
    cost: float  # to beat
    start: Tried | None  # before the first turn, the recorded attempt
    relaxed: Relaxed | None  # the first turn solves it
    seconds: float
    seed: int


class Improvement(NamedTuple):
    score: float
    cost: float
    events: bytes
    result_hash: str


class TurnResult(NamedTuple):
    reached: Tried
    relaxed: Relaxed
    better: Improvement | None
    attempts: int
    seconds: float


class _Subject(NamedTuple):
    snapshot: bytes
    function: MachineFunction
    entering: MachineFunction
    attempt: Attempt
    budget: list[EventRecord]  # the search stays within the one that was chosen

    def ready_for(self, attempt: Attempt, score: float, recorded: float) -> MachineFunction:
        copy = self.function.copy()
        copy.given_attempt = [*self.budget, *attempt.events(score, recorded)]
        return copy


def take_turn(turn: Turn) -> TurnResult | Missing:
    started = time.monotonic()
    try:
        subject = _load(turn.path, turn.identity)
    except LogError as error:
        return Missing(error.message)
    relaxed = turn.relaxed or _relax(subject.entering, turn.seconds / 2)
    context = context_of(turn.recipe, turn.triple)
    with manager_of(context, RunControls(stop_after=ALLOCATOR)) as manager:
        best, attempts = _climb(turn, subject, relaxed, manager, started + turn.seconds)
    better = None
    if best.cost < turn.cost * _CLEARLY_LESS and best.score <= turn.ceiling:
        with manager_of(context) as manager:
            better = _proved(turn, subject, best, manager)
    return TurnResult(best, relaxed, better, attempts, time.monotonic() - started)


def _climb(
    turn: Turn, subject: _Subject, relaxed: Relaxed, manager: PassManager, deadline: float
) -> tuple[Tried, int]:
    """A step that costs no more is taken, so the search can cross a plateau."""
    reviser, random = Reviser(subject.entering, relaxed.shares), Random(turn.seed)
    started = time.monotonic()
    best = turn.start or _try(subject, subject.attempt, manager)
    openings = [] if turn.start else reviser.openings()[::-1]
    attempts = int(turn.start is None)
    while not relaxed.is_reached_by(best.score):
        now = time.monotonic()
        if attempts and now + (now - started) / attempts / 2 > deadline:
            break
        attempts += 1
        try:
            tried = _try(
                subject, openings.pop() if openings else reviser.revise(best, random), manager
            )
        except OutOfRegisters:
            continue
        if (tried.score > turn.ceiling, tried.cost) <= (best.score > turn.ceiling, best.cost):
            best = tried
    return best, attempts


def _try(subject: _Subject, attempt: Attempt, manager: PassManager) -> Tried:
    function = subject.ready_for(attempt, 0.0, 0.0)
    try:
        manager.run_function(function.stage, function)
        score = score_function(function, itemized=True)
        return Tried.of(attempt, function, score, cost_as_run(function, score))
    finally:
        function.release()


def _proved(turn: Turn, subject: _Subject, best: Tried, manager: PassManager) -> Improvement | None:
    """Through the whole stage. An advisor with whims may not give the same again."""
    function = subject.ready_for(best.attempt, best.score, turn.ceiling)
    result = StageRunner(manager).run(subject.snapshot, function)
    score = result.score.total
    cost = best.cost + score - best.score
    if score > turn.ceiling or cost >= turn.cost:
        return None
    return Improvement(score, cost, pack_events(function.journal), digest(result.patch))


def _relax(entering: MachineFunction, seconds: float) -> Relaxed:
    relaxation = Relaxation(entering)
    solution = relaxation.solve(seconds)
    return Relaxed(solution.bound, relaxation.shares_in_registers(solution))


@lru_cache(maxsize=64)
def _load(path: Path, identity: Identity) -> _Subject:
    with IdentifyingReader(path) as log:
        recorded = next(log.find(identity), None)
    if recorded is None:
        raise LogError(Missing.of(identity, path).cause)
    return _Subject(
        snapshot=recorded.snapshot_bytes,
        function=recorded.load(),
        entering=entering_allocation(recorded),
        attempt=Attempt.of(recorded.journal),
        budget=[each for each in recorded.journal if isinstance(each, Limited)],
    )
