"""From logs to better logs."""

from __future__ import annotations

import dataclasses
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import UsageError
from passmgr.core.support.file_kinds import LOG, require_output
from passmgr.driver.files import LOG_SUFFIX
from passmgr.driver.request import PipelineChoice
from passmgr.learn.jobs.batch import batches
from passmgr.learn.jobs.corpus import Corpus, LogFile, read_corpus
from passmgr.learn.jobs.executors import Pool
from passmgr.learn.jobs.workers import WorkerChoice
from passmgr.log.folder import logs_in
from passmgr.log.format import FunctionEntry
from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter
from passmgr.optimize.linear import require_solver
from passmgr.optimize.search import Prospect, search
from passmgr.optimize.survey import Searchable, Standing, Survey, survey
from passmgr.optimize.turn import Improvement

_REPORTS = 10


@dataclass(frozen=True)
class OptimizeRequest:
    logs: Sequence[Path]
    output: Path
    seconds: float
    seed: int = 0
    choice: PipelineChoice = PipelineChoice()  # noqa: RUF009 (it is frozen)
    trusts_logs: bool = False
    placement: WorkerChoice = WorkerChoice()  # noqa: RUF009


@dataclass(frozen=True)
class Optimized:
    weighting: str
    before: float
    after: float
    functions: int
    searched: int
    improved: int
    at_bound: int  # of those searched
    attempts: int
    logs: int


def optimize(request: OptimizeRequest) -> tuple[Optimized, str]:
    """Returns also what the weighting means. If interrupted, it writes the best so far first."""
    started = time.monotonic()
    require_solver()
    places = _places(request)
    corpus = read_corpus(list(places))
    if not corpus.weighting.has_profile:
        get_logger().warning(
            "these logs have no profile, so frequencies are guesses, and a lower score may run"
            " slower. Record with -fprofile-use."
        )
    searchable = {log: _searchable(log, request) for log in corpus.logs}
    for place in places.values():  # now, and not after the search
        if place != request.output:
            place.parent.mkdir(parents=True, exist_ok=True)
        require_output(place, LOG)
    prospects: list[Prospect] = []
    try:
        with request.placement.open() as pool:
            standings = _survey(corpus, request.choice, pool)
            prospects += [
                Prospect(each, searchable[each.log].recipe, weight, standings[each.log][each.entry])
                for each, weight in zip(corpus.subjects, _weights(corpus), strict=True)
            ]
            open_ = [
                e for e in prospects if e.subject.entry.stage == searchable[e.subject.log].stage
            ]
            report = _Progress(prospects, started, request.seconds)
            search(open_, pool, started + request.seconds, request.seed, report)
    except KeyboardInterrupt as interrupt:
        if prospects:
            _write_logs(places, prospects)
            interrupt.args = (f"interrupted. The best so far is in {request.output}.",)
        raise
    _write_logs(places, prospects)
    searched = [each for each in prospects if each.attempts]
    summary = Optimized(
        corpus.weighting.name,
        *_totals(prospects),
        functions=len(prospects),
        searched=len(searched),
        improved=sum(each.best is not None for each in searched),
        at_bound=sum(each.is_at_bound for each in searched),
        attempts=sum(each.attempts for each in searched),
        logs=len(places),
    )
    return summary, corpus.weighting.describe()


def _weights(corpus: Corpus) -> list[float]:
    return list(map(corpus.weighting.of, (each.entry_count for each in corpus.subjects)))


def _places(request: OptimizeRequest) -> dict[Path, Path]:
    """Where each log goes. One may replace itself, since it can only get better."""
    output, sources = request.output, {}
    for given in request.logs:
        for log in logs_in(given) if given.is_dir() else [given]:
            sources[log.resolve()] = log.relative_to(given) if given.is_dir() else Path(log.name)
    if output.suffix == LOG_SUFFIX and not output.is_dir():
        if len(sources) > 1:
            raise UsageError(f"there are {len(sources)} logs, so -o must name a folder.")
        return dict.fromkeys(sources, output)
    if output.exists() and not output.is_dir():
        raise UsageError(f"{output} is a file. Name a folder, or a file that ends in {LOG_SUFFIX}.")
    places: dict[Path, Path] = {}
    taken: dict[Path, Path] = {}
    for log, name in sources.items():
        place = places[log] = (output / name).resolve()
        if (other := taken.setdefault(place, log)) != log or (place in sources and place != log):
            raise UsageError(
                f"{log} and {other if other != log else place} would both be {output / name}."
                " Give the folder that holds both, and choose another for -o."
            )
    if strays := [each for each in output.rglob(f"*{LOG_SUFFIX}") if each.resolve() not in taken]:
        raise UsageError(f"{output} has other logs, such as {strays[0]}. Choose an empty folder.")
    return places


def _searchable(log: LogFile, request: OptimizeRequest) -> Searchable:
    with LogReader(log.path) as reader:
        return Searchable.of(reader, request.choice, request.trusts_logs)


def _survey(
    corpus: Corpus, choice: PipelineChoice, pool: Pool
) -> dict[LogFile, dict[FunctionEntry, Standing]]:
    jobs = [
        Survey(log, entries, tuple(choice.plugin_files))
        for log, subjects in groupby(corpus.subjects, key=lambda subject: subject.log)
        for entries in batches(subjects)
    ]
    standings: dict[LogFile, dict[FunctionEntry, Standing]] = {log: {} for log in corpus.logs}
    for job, found in pool.finish(survey, jobs):
        standings[job.log] |= found
    return standings


def _totals(prospects: Sequence[Prospect]) -> tuple[float, float]:
    before = sum(each.weight * each.recorded.score for each in prospects)
    return before, sum(each.weight * each.standing.score for each in prospects)


class _Progress:
    def __init__(self, prospects: Sequence[Prospect], started: float, seconds: float) -> None:
        self._prospects, self._started, self._seconds = prospects, started, seconds
        self._told = 0

    def __call__(self) -> None:
        spent = time.monotonic() - self._started
        if (due := int(_REPORTS * spent / self._seconds)) > self._told:
            self._told, (before, after) = due, _totals(self._prospects)
            state = f"{spent:.0f} of {self._seconds:g} s, {after / before:.4f} of the cost"
            print(f"passmgr: optimizing: {state}", file=sys.stderr)


def _write_logs(places: Mapping[Path, Path], prospects: Sequence[Prospect]) -> None:
    better = {(e.subject.log.path, e.subject.entry.offset): e.best for e in prospects if e.best}
    for source, place in places.items():
        _write_log(source, place, {at: each for (log, at), each in better.items() if log == source})


def _write_log(source: Path, place: Path, better: Mapping[int, Improvement]) -> None:
    with LogReader(source) as log:
        derived = {"command": "optimize", "log": source.name}
        header = dataclasses.replace(log.header, derived=derived)
        with LogWriter(place, header, keep_on_failure=False, source=log.path) as writer:
            writer.copy_all_but_functions(log)
            for recorded in log.functions():
                if found := better.get(recorded.offset):
                    recorded.event_bytes, recorded.result_hash = found.events, found.result_hash
                writer.copy_function(recorded)
