"""Shares the time among the functions: each gets turns by how much there is to gain in it."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import count
from typing import Final

from passmgr.learn.jobs.contender import Recipe
from passmgr.learn.jobs.corpus import Subject
from passmgr.learn.jobs.executors import Pool
from passmgr.optimize.revisions import Tried
from passmgr.optimize.survey import Standing
from passmgr.optimize.turn import Improvement, Relaxed, Turn, TurnResult, take_turn

_ATTEMPTS_IN_A_TURN: Final = 16
_TURN_SECONDS: Final = (0.05, 3.0)
_SECONDS_A_BYTE: Final = 2e-6  # of an attempt, by the snapshot's size, until one is timed


@dataclass(eq=False)
class Prospect:
    subject: Subject
    recipe: Recipe
    weight: float
    recorded: Standing
    best: Improvement | None = None
    reached: Tried | None = None
    relaxed: Relaxed | None = None
    attempts: int = 0
    seconds: float = 0.0
    patience: float = 0.0  # the seconds that it has had, less some for each gain
    running: int = 0

    @property
    def standing(self) -> Standing | Improvement:
        return self.best or self.recorded

    @property
    def is_at_bound(self) -> bool:
        return (self.relaxed or Relaxed(0.0, {})).is_reached_by(self.standing.score)

    @property
    def turn_seconds(self) -> float:
        each = (
            self.seconds / self.attempts if self.attempts else self.subject.size * _SECONDS_A_BYTE
        )
        return min(max(_ATTEMPTS_IN_A_TURN * each, _TURN_SECONDS[0]), _TURN_SECONDS[1])

    def promise(self) -> float:
        if self.running and self.relaxed is None:
            return 0.0  # a second turn would repeat the first
        gap = self.standing.score - (self.relaxed.bound if self.relaxed else 0.0)
        return self.weight * gap / (self.patience + self.turn_seconds)

    def take(self, result: TurnResult) -> None:
        self.running -= 1
        self.relaxed = result.relaxed
        self.attempts += result.attempts
        self.seconds += result.seconds
        if result.better and result.better.cost < self.standing.cost:
            self.best = result.better
            self.patience *= 0.7
        if self.reached is None or result.reached.cost <= self.reached.cost:
            self.reached = result.reached


def search(
    prospects: list[Prospect], pool: Pool, deadline: float, seed: int, report: Callable[[], None]
) -> None:
    """Until the deadline, or until all are at their bounds. What it finds is in the prospects."""
    seeds = count(seed << 32)
    running: dict[Future[TurnResult], Prospect] = {}
    while True:
        prospects = [each for each in prospects if each.weight and not each.is_at_bound]
        while prospects and len(running) < pool.width and (left := deadline - time.monotonic()) > 0:
            chosen = max(prospects, key=Prospect.promise)
            if not chosen.promise():
                break
            turn = Turn(
                log=chosen.subject.log,
                entry=chosen.subject.entry,
                recipe=chosen.recipe,
                ceiling=chosen.recorded.score,
                cost=chosen.standing.cost,
                start=chosen.reached,
                relaxed=chosen.relaxed,
                seconds=min(chosen.turn_seconds, left),
                seed=next(seeds),
            )
            chosen.running += 1
            chosen.patience += turn.seconds
            running[pool.submit(take_turn, turn)] = chosen
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            running.pop(future).take(future.result())
        report()
