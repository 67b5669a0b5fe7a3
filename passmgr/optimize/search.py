"""Shares the time between proving functions and searching them, and has the gains written."""

from __future__ import annotations

import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import count
from pathlib import Path
from typing import Any, Final, NamedTuple

from passmgr.learn.jobs.executors import Pool
from passmgr.learn.jobs.time_limit import TimeUp
from passmgr.optimize.agenda import Agenda
from passmgr.optimize.identity import Missing
from passmgr.optimize.prospect import SHORTEST_TURN, Prospect
from passmgr.optimize.shelf import Shelf
from passmgr.optimize.survey import Standing, Survey, survey
from passmgr.optimize.turn import Turn, TurnResult, take_turn

_SHARE_OF_PROOFS: Final = 0.5  # of the time, while some function lacks its proof
_HEAD_START: Final = 0.1  # how far they may be ahead of that, as a share of all the time
_SURVEY_SECONDS: Final = 0.25


class _Running(NamedTuple):
    prospects: dict[Prospect, int]  # with how often the log of each had been read
    is_survey: bool
    started: float


class SearchLoop:
    """What it finds is in the prospects."""

    def __init__(
        self, shelf: Shelf, agenda: Agenda, pool: Pool, plugin_files: tuple[Path, ...], seed: int
    ) -> None:
        self._shelf, self._agenda, self._pool = shelf, agenda, pool
        self._plugin_files = plugin_files
        self._seeds = count(seed << 32)
        self._running: dict[Future[Any], _Running] = {}
        self._deadline = 0.0
        self._owed_to_proofs = 0.0  # seconds

    def run(self, deadline: float, report: Callable[[], None]) -> None:
        """Until all are at their bounds. At the deadline it raises `TimeUp`."""
        self._deadline = deadline
        self._owed_to_proofs = _HEAD_START * self._left() * self._pool.width
        while self._left() > 0:
            self._enter_arrivals()
            while len(self._running) < self._pool.width and self._start_job():
                pass
            if not self._running:
                self._shelf.catch_up()
                if not self._enter_arrivals():
                    return
            for future in wait(self._running, self._left(), FIRST_COMPLETED).done:
                self._finish(self._running.pop(future), future.result())
            self._shelf.save_if_due()
            report()
        raise TimeUp

    def _left(self) -> float:
        return self._deadline - self._shelf.seconds_to_finish() - time.monotonic()

    def _enter_arrivals(self) -> bool:
        arrivals = self._shelf.take_arrivals()
        for prospect in arrivals:
            self._agenda.enter(prospect)
        return any(each.path for each in arrivals)

    def _start_job(self) -> bool:
        if self._left() < SHORTEST_TURN:
            return False
        chosen = self._agenda.next_turn()
        proves = chosen is None or self._owed_to_proofs > 0
        seconds = min(_SURVEY_SECONDS, self._left() / 16)
        if proves and (unproved := self._agenda.take_unproved(seconds)):
            functions = tuple((each.path, each.first_seen) for each in unproved if each.path)
            self._submit(survey, Survey(functions, self._plugin_files), unproved)
            return True
        if chosen is not None:
            turn = self._turn_for(chosen)
            chosen.patience += turn.seconds
            self._submit(take_turn, turn, [chosen])
        return chosen is not None

    def _turn_for(self, prospect: Prospect) -> Turn:
        assert prospect.path is not None and prospect.recorded is not None
        return Turn(
            path=prospect.path,
            identity=prospect.first_seen.identity,
            triple=prospect.searchable.triple,
            recipe=prospect.searchable.recipe,
            ceiling=prospect.recorded.score,
            cost=prospect.standing.cost,
            start=prospect.reached,
            relaxed=prospect.relaxed,
            seconds=min(prospect.turn_seconds, self._left() / 2),  # its proof comes after
            seed=next(self._seeds),
        )

    def _submit(self, work: Callable[[Any], Any], job: Survey | Turn, of: list[Prospect]) -> None:
        for prospect in of:
            prospect.running += 1
            self._agenda.enter(prospect)
        readings = {each: self._shelf.readings_of(each) for each in of}
        running = _Running(readings, isinstance(job, Survey), time.monotonic())
        self._running[self._pool.submit(work, job, self._left())] = running

    def _finish(self, job: _Running, outcome: Any) -> None:
        seconds = time.monotonic() - job.started
        self._owed_to_proofs += seconds * (_SHARE_OF_PROOFS - job.is_survey)
        results: list[Standing | TurnResult | Missing] = outcome if job.is_survey else [outcome]
        for (prospect, readings), result in zip(job.prospects.items(), results, strict=True):
            prospect.running -= 1
            if isinstance(result, Missing):
                self._shelf.look_for(prospect, result, readings)
            elif isinstance(result, Standing):
                prospect.take_standing(result)
            elif prospect.take(result):
                self._shelf.note_gain(prospect)
            self._agenda.enter(prospect)
