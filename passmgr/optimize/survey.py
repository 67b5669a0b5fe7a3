"""Proves the logs that a search starts from, and finds the functions that it can work on."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from passmgr.check.score import score_function
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.driver.request import PipelineChoice
from passmgr.inspect.query.proof import Prover
from passmgr.inspect.whatif.reallocate import Reallocator, reallocator_for
from passmgr.learn.jobs.batch import opened
from passmgr.learn.jobs.contender import Recipe, recipe_for
from passmgr.learn.jobs.corpus import LogFile
from passmgr.log.format import FunctionEntry, LogError
from passmgr.log.reader import LogReader
from passmgr.optimize.turn import ALLOCATOR
from passmgr.regalloc.search.trials import cost_as_run


class Survey(NamedTuple):
    log: LogFile
    entries: tuple[FunctionEntry, ...]
    plugin_files: tuple[Path, ...]


class Standing(NamedTuple):
    score: float
    cost: float


def survey(job: Survey) -> dict[FunctionEntry, Standing]:
    found = {}
    with opened(job.log) as reader:
        prover = Prover(reader, job.plugin_files)
        for entry in job.entries:
            function = prover.prove(reader.read(entry)).function
            score = score_function(function)
            found[entry] = Standing(score.total, cost_as_run(function, score))
            function.release()
    return found


@dataclass(frozen=True)
class Searchable:
    """Only a log's last stage is, since each stage is handed the result of the one before."""

    stage: str
    recipe: Recipe

    @staticmethod
    def of(log: LogReader, choice: PipelineChoice, is_trusted: bool) -> Searchable:
        Prover(log, choice.plugin_files)  # it refuses what passmgr has not allocated
        if log.header.stopped_early:
            raise LogError(f"{log.path} is of a run that stopped early. Record a whole one.")
        stage = log.entries[-1].stage
        reallocator = reallocator_for(log, stage, choice, is_trusted)
        assert isinstance(reallocator, Reallocator)
        _require_passes(log, reallocator.pipeline, stage)
        return Searchable(stage, recipe_for(reallocator.pipeline, choice.plugin_files))


def _require_passes(log: LogReader, pipeline: Pipeline, stage: str) -> None:
    present = [each.name for each in pipeline.stages.get(stage, ())]
    for name in (ALLOCATOR, "regalloc-check"):
        if name not in present:
            raise LogError(
                f"{log.path}'s pipeline has no pass '{name}' in its stage '{stage}', and the"
                " search needs it. Give a pipeline that has it, with -p."
            )
