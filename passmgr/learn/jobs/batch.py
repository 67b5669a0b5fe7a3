"""A job allocates some functions of one log. This is all that runs on a worker."""

from __future__ import annotations

import json
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Any, Final, NamedTuple

from passmgr.advice.provider import AdvisorAnalysis
from passmgr.core.manager.controls import RunControls
from passmgr.core.manager.manager import PassManager
from passmgr.core.manager.schedule import Context
from passmgr.core.pipeline.loader import pipeline_from_data
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.conversation import Handover
from passmgr.driver.scheduling import manager_of, unrecorded_steering
from passmgr.driver.stage_runner import StageRunner
from passmgr.driver.steering.program import program_for_greedy, steering_program
from passmgr.driver.steering.session import Course
from passmgr.learn.jobs.contender import Compiler, Contender, Recipe
from passmgr.learn.jobs.corpus import CorpusReader, LogFile, Subject
from passmgr.learn.learned import LearnedAdvisor
from passmgr.learn.training.trial import Trial
from passmgr.learn.training_log import diverted_episodes
from passmgr.llvm.codegen import Steering
from passmgr.llvm.program import Program
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import FunctionEntry, LogError
from passmgr.log.reader import LogReader
from passmgr.machine.function import MachineFunction

_JOB_BYTES: Final = 128 << 10
_JOB_FUNCTIONS: Final = 32
_reading = threading.Lock()  # a Dask worker's threads share the open logs


class Outcome(NamedTuple):
    score: float
    spills: bool
    seconds: float
    surcharge: float = 0.0  # the part of the score that a target's own prices add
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
        recipe = contender.recipes[log.triple]
        # LLVM reads the whole module, however few of its functions are wanted.
        for batch in [tuple(each.entry for each in group)] if recipe.compiler else batches(group):
            trials = tuple(models[start : start + len(batch)])
            yield Batch(recipe, log, batch, trials)
            start += len(batch)


def batches(subjects: Iterable[Subject]) -> Iterator[tuple[FunctionEntry, ...]]:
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
    context = context_of(job.recipe, job.log.triple)
    if job.recipe.compiler:
        return _steer(job, context, job.recipe.compiler)
    if job.models:
        return _roll_out(job, context, learned)
    outcomes = []
    with diverted_episodes() as episodes, manager_of(context) as manager:
        for entry in job.entries:
            outcome = _measure(StageRunner(manager), *_load(job.log, entry), job.log)
            outcomes.append(outcome._replace(episodes=episodes.copy()))
            episodes.clear()
    return outcomes


def combined(outcomes: Sequence[Outcome]) -> Outcome:
    """Of the parts of one function."""
    return Outcome(
        sum(each.score for each in outcomes),
        any(each.spills for each in outcomes),
        sum(each.seconds for each in outcomes),
        sum(each.surcharge for each in outcomes),
        [episode for each in outcomes for episode in each.episodes],
    )


def _steer(job: Batch, context: Context, compiler: Compiler) -> list[Outcome]:
    """LLVM allocates. A function that is listed again gets another rollout."""
    with _reading:
        toolchain, program = _program(job.log, compiler)
    rollouts: dict[str, list[Sequence[float]]] = {entry.name: [] for entry in job.entries}
    for entry, trial in zip(job.entries, job.models, strict=False):
        rollouts[entry.name].append(trial.for_bridge())
    found: dict[str, list[list[Outcome]]] = {}  # by name, function of that name, and rollout
    manager = manager_of(context)
    advisors = None if job.models else manager.immutable(AdvisorAnalysis)

    def course_for(handover: Handover) -> Course:
        return Course(advisors, rollouts=rollouts.get(handover.name, ()))

    steering: Steering = "scored" if job.models else unrecorded_steering(context.pipeline)
    program = program.narrowed_to(rollouts) if job.models else program
    with (
        _failing_in(job.log),
        diverted_episodes() as episodes,
        manager,
        steering_program(toolchain, program, course_for, steering=steering) as steered,
    ):
        start = time.perf_counter()
        for handover, _, scores in steered.functions:
            seconds = (time.perf_counter() - start) / len(scores)
            found.setdefault(handover.name, []).append(
                [Outcome(one.total, one.spilled, seconds, 0.0, episodes.copy()) for one in scores]
            )
            episodes.clear()
            start = time.perf_counter()
    if lost := rollouts.keys() - found.keys():
        raise LogError(f"{job.log.path}: LLVM's greedy is not given function '{min(lost)}'.")
    in_turn = {name: map(combined, zip(*found[name], strict=True)) for name in rollouts}
    return [next(in_turn[entry.name]) for entry in job.entries]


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
    with _failing_in(log):
        score = runner.run(snapshot, function).score
    return Outcome(score.total, score.spilled, time.thread_time() - start, score.surcharge)


@contextmanager
def _failing_in(log: LogFile) -> Iterator[None]:
    try:
        yield
    except PassmgrError as error:
        raise PassmgrError(f"{log.path}: {error}") from error


@lru_cache(maxsize=32)
def _program(log: LogFile, compiler: Compiler) -> tuple[Toolchain, Program]:
    return program_for_greedy(_reader(log), compiler.llvm, compiler.trusts_logs)


def context_of(recipe: Recipe, triple: str) -> Context:
    with _reading:
        return _context(recipe, triple)


@contextmanager
def opened(log: LogFile) -> Iterator[LogReader]:
    with _reading:
        yield _reader(log)


@lru_cache(maxsize=16)
def _context(recipe: Recipe, triple: str) -> Context:
    registry = Registry.discover(recipe.plugin_files)
    pipeline = pipeline_from_data(json.loads(recipe.pipeline), registry, origin="the pipeline")
    return Context(pipeline, registry, registry.find_target(triple))


def _load(log: LogFile, entry: FunctionEntry) -> tuple[bytes, MachineFunction]:
    with opened(log) as reader:
        recorded = reader.read(entry)
        return recorded.snapshot_bytes, recorded.load()


_load_to_keep = lru_cache(maxsize=8192)(_load)


@lru_cache(maxsize=32)
def _reader(log: LogFile) -> LogReader:
    return CorpusReader.of(log)
