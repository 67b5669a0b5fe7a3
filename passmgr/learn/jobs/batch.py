"""A job allocates some functions of one log. This is all that runs on a worker."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, Final, NamedTuple

from passmgr.core.manager.controls import RunControls
from passmgr.core.manager.manager import PassManager
from passmgr.core.manager.schedule import Context
from passmgr.core.pipeline.loader import pipeline_from_data
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.stage_runner import StageRunner
from passmgr.learn.jobs.contender import Contender, Recipe
from passmgr.learn.jobs.corpus import LogFile, Subject, digest_of
from passmgr.learn.learned import LearnedAdvisor
from passmgr.learn.training.trial import Trial
from passmgr.learn.training_log import diverted_episodes
from passmgr.log.format import FunctionEntry, LogError
from passmgr.log.reader import LogReader
from passmgr.machine.function import MachineFunction

_JOB_BYTES: Final = 128 << 10
_JOB_FUNCTIONS: Final = 32
_reading = threading.Lock()  # a Dask worker's threads share the open logs


class Outcome(NamedTuple):
    score: float
    spills: bool
    seconds: float  # of the processor
    episodes: Sequence[Sequence[str]] = ()  # each the path of a training log, and a line for it


@dataclass(frozen=True)
class Batch:
    recipe: Recipe
    log: LogFile
    entries: tuple[FunctionEntry, ...]
    models: tuple[Trial, ...]  # for training's rollouts, one for each entry


def jobs_for(
    contender: Contender, subjects: Sequence[Subject], models: Sequence[Trial] = ()
) -> Iterator[Batch]:
    """Their outcomes, one after another, are in the order of `subjects`."""
    start = 0
    for log, group in groupby(subjects, key=lambda subject: subject.log):
        for batch in _batches(group):
            trials = tuple(models[start : start + len(batch)])
            yield Batch(contender.recipes[log.triple], log, batch, trials)
            start += len(batch)


def _batches(subjects: Iterator[Subject]) -> Iterator[tuple[FunctionEntry, ...]]:
    batch: list[FunctionEntry] = []
    size = 0
    for subject in subjects:
        if size >= _JOB_BYTES or len(batch) >= _JOB_FUNCTIONS:
            yield tuple(batch)
            batch, size = [], 0
        batch.append(subject.entry)
        size += subject.size
    yield tuple(batch)


def run_job(job: Batch, learned: type = LearnedAdvisor) -> list[Outcome]:
    """`learned` is the class that follows the job's models, if it has any."""
    with _reading:
        context = _context(job.recipe, job.log.triple)
    if job.models:
        return _roll_out(job, context, learned)
    outcomes = []
    manager = PassManager(context.pipeline, context.registry, target=context.target)
    with diverted_episodes() as episodes, manager:
        for entry in job.entries:
            outcome = _measure(StageRunner(manager), *_load(job.log, entry), job.log)
            outcomes.append(outcome._replace(episodes=episodes.copy()))
            episodes.clear()
    return outcomes


def _roll_out(job: Batch, context: Context, learned: type) -> list[Outcome]:
    """Only the score of a rollout is used, so the checker is left out."""
    advisor, pipeline = _amended(context.pipeline, learned)
    controls = RunControls(leave_out=("regalloc-check",))
    outcomes = []
    with PassManager(pipeline, context.registry, controls, target=context.target) as manager:
        for entry, trial in zip(job.entries, job.models, strict=True):
            advisor.policy = trial.policy()
            snapshot, function = _load_to_keep(job.log, entry)
            outcomes.append(_measure(StageRunner(manager), snapshot, function.copy(), job.log))
    return outcomes


def _amended(pipeline: Pipeline, learned: type) -> tuple[Any, Pipeline]:
    base = pipeline.advisor.advisor_class
    advisor = type("Rollout", (learned, base), {})
    spec = replace(pipeline.advisor, advisor_class=advisor)
    return advisor, replace(pipeline, advisor=spec, function_advisors=())


def _measure(
    runner: StageRunner, snapshot: bytes, function: MachineFunction, log: LogFile
) -> Outcome:
    start = time.thread_time()
    try:
        score = runner.run(snapshot, function).score
    except PassmgrError as error:
        raise PassmgrError(f"{log.path}: {error}") from error
    return Outcome(score.total, score.spilled, time.thread_time() - start)


@lru_cache(maxsize=16)
def _context(recipe: Recipe, triple: str) -> Context:
    registry = Registry.discover(recipe.plugin_files)
    pipeline = pipeline_from_data(json.loads(recipe.pipeline), registry, origin="the pipeline")
    return Context(pipeline, registry, registry.find_target(triple))


def _load(log: LogFile, entry: FunctionEntry) -> tuple[bytes, MachineFunction]:
    with _reading:
        recorded = _reader(log).read(entry)
        return recorded.snapshot_bytes, recorded.load()


_load_to_keep = lru_cache(maxsize=8192)(_load)


@lru_cache(maxsize=32)
def _reader(log: LogFile) -> LogReader:
    reader = LogReader(log.path)
    if digest_of(log.path) != log.digest:
        reader.close()
        raise LogError(f"{log.path} has changed, or a worker has another file at that path.")
    return reader
