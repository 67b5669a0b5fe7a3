"""Proves and scores the functions that a search starts from, and says which it can work on."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from passmgr.check.score import score_function
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.driver.request import PipelineChoice
from passmgr.inspect.query.proof import Prover
from passmgr.inspect.whatif.reallocate import Reallocator, reallocator_for
from passmgr.learn.jobs.contender import Recipe, recipe_for
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.optimize.identity import IdentifyingReader, Missing, Sighting
from passmgr.optimize.turn import ALLOCATOR
from passmgr.regalloc.search.trials import cost_as_run

_provers: dict[tuple[str, tuple[Path, ...]], Prover] = {}  # each has looked for the plugins


class Survey(NamedTuple):
    functions: tuple[tuple[Path, Sighting], ...]
    plugin_files: tuple[Path, ...]


class Standing(NamedTuple):
    score: float
    cost: float


def survey(job: Survey) -> list[Standing | Missing]:
    by_log: dict[Path, list[Sighting]] = {}
    for path, sighting in job.functions:
        by_log.setdefault(path, []).append(sighting)
    found = {path: iter(_survey_log(path, each, job.plugin_files)) for path, each in by_log.items()}
    return [next(found[path]) for path, _ in job.functions]


def _survey_log(
    path: Path, sightings: list[Sighting], plugin_files: tuple[Path, ...]
) -> list[Standing | Missing]:
    try:
        with IdentifyingReader(path) as log:
            functions = [_find(log, each) for each in sightings]
    except LogError as error:
        return [Missing(error.message)] * len(sightings)
    key = log.run_hash, plugin_files
    if any(functions) and key not in _provers:
        _provers[key] = Prover(log, plugin_files)
    return [
        _standing(_provers[key], recorded) if recorded else Missing.of(sighting.identity, path)
        for sighting, recorded in zip(sightings, functions, strict=True)
    ]


def _find(log: IdentifyingReader, sighting: Sighting) -> RecordedFunction | None:
    twins = log.find(sighting.identity)
    return next((each for each in twins if each.result_hash == sighting.result_hash), None)


def _standing(prover: Prover, recorded: RecordedFunction) -> Standing:
    function = prover.prove(recorded).function
    score = score_function(function)
    standing = Standing(score.total, cost_as_run(function, score))
    function.release()
    return standing


@dataclass(frozen=True)
class Searchable:
    """Only a log's last stage is, since each stage is handed the result of the one before."""

    stage: str
    triple: str
    recipe: Recipe


class Searchables:
    """Works each out once for all the logs of a build."""

    def __init__(self, choice: PipelineChoice, is_trusted: bool) -> None:
        self._choice, self._is_trusted = choice, is_trusted
        self._known: dict[tuple[str, str], Searchable] = {}

    def of(self, log: IdentifyingReader) -> Searchable:
        key = log.run_hash, log.entries[-1].stage
        if key not in self._known:
            self._known[key] = self._work_out(log, log.entries[-1].stage)
        return self._known[key]

    def _work_out(self, log: LogReader, stage: str) -> Searchable:
        choice = self._choice
        Prover(log, choice.plugin_files)  # it refuses what passmgr has not allocated
        if log.header.stopped_early:
            raise LogError(f"{log.path} is of a run that stopped early. Record a whole one.")
        reallocator = reallocator_for(log, stage, choice, self._is_trusted)
        assert isinstance(reallocator, Reallocator)
        _require_passes(log, reallocator.pipeline, stage)
        recipe = recipe_for(reallocator.pipeline, choice.plugin_files)
        return Searchable(stage, log.header.triple, recipe)


def _require_passes(log: LogReader, pipeline: Pipeline, stage: str) -> None:
    present = [each.name for each in pipeline.stages.get(stage, ())]
    for name in (ALLOCATOR, "regalloc-check"):
        if name not in present:
            raise LogError(
                f"{log.path}'s pipeline has no pass '{name}' in its stage '{stage}', and the"
                " search needs it. Give a pipeline that has it, with -p."
            )
