"""Allocates a recorded function again, with the first answers given and the rest the advisor's."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePath
from typing import Any

from passmgr.check.score import score_function
from passmgr.core.controls import RunControls
from passmgr.core.loader import load_pipeline, pipeline_from_data
from passmgr.core.manager import PassManager
from passmgr.core.pipeline import PassSpec, Pipeline
from passmgr.core.registry import Registry
from passmgr.driver.allocation import Allocation
from passmgr.driver.request import PipelineChoice
from passmgr.driver.summary import RunSummary
from passmgr.inspect.script import Question, Script
from passmgr.log.event_validation import has_candidates
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.editor import Editor
from passmgr.machine.events import apply_event
from passmgr.machine.function import Event, MachineFunction
from passmgr.regalloc.options import GreedyOptions


@dataclass(frozen=True)
class Result:
    function: MachineFunction  # used up, but for its journal
    patch: bytes
    score: float


@dataclass(frozen=True)
class Reallocator:
    pipeline: Pipeline
    registry: Registry
    triple: str

    @classmethod
    def of_log(
        cls,
        log: LogReader,
        stage: str,
        choice: PipelineChoice,
        trusted: bool,
        advisor_from: LogReader | None = None,
    ) -> Reallocator:
        """By the recorded pipeline, unless `choice` names one. Only installed passes can run."""
        registry = Registry.discover(choice.plugin_files)
        changes: dict[str, Any] = {"advisor": choice.advisor, "overrides": choice.settings}
        if choice.source is not None:
            return cls(
                load_pipeline(choice.source, registry, **changes), registry, log.header.triple
            )
        data = dict(log.header.pipeline)
        if isinstance(data.get("stages"), dict):
            data["stages"] = {stage: data["stages"].get(stage)}
        if advisor_from is not None:
            data["advisor"] = advisor_from.header.pipeline.get("advisor", "default")
        pipeline = pipeline_from_data(data, registry, origin=f"{log.path}'s pipeline", **changes)
        if not trusted and (path := next(_paths_in(pipeline), None)):
            raise LogError(
                f"{log.path}'s pipeline has an option that names the file '{path}'. If you"
                " trust whoever made the log, add --trust-log; or give a pipeline with -p."
            )
        return cls(pipeline, registry, log.header.triple)

    def allocate_afresh(self, snapshot: bytes, function: MachineFunction) -> bytes:
        return self._run(self.pipeline, snapshot, function, RunControls()).patch

    def allocate_again(self, recorded: RecordedFunction, given: Sequence[Question]) -> Result:
        """With `effort`, this repeats the attempt that won, whether or not it still would."""
        if not all(has_candidates(each) or each[1] == "split" for each in given):
            raise LogError(f"{recorded.place} has a question that this passmgr does not ask.")
        snapshot, journal = recorded.snapshot_bytes, recorded.journal
        won = next((n for n, event in enumerate(journal) if event[0] == "attempt" and event[1]), 0)
        attempt = journal[won][1] if won else 0
        script = Script(given, attempt)
        spec = self.pipeline.advisor_for(recorded.name)
        pipeline = dataclasses.replace(
            _with_effort(self.pipeline, attempt + 1),
            advisor=dataclasses.replace(
                spec, advisor_class=script.advisor_class(spec.advisor_class)
            ),
            function_advisors=(),
        )
        function = recorded.load()
        for event in journal:  # in the budget that won, so that no other is tried
            if event[0] == "limit":
                with recorded.making_sense():
                    apply_event(Editor(function), event)
        result = self._run(pipeline, snapshot, function, RunControls())
        if won:
            result = self._finish_attempt(recorded, won, script.journal)
        script.credit_answers(recorded.name, result.function.journal)
        return result

    def _finish_attempt(self, recorded: RecordedFunction, won: int, events: list[Event]) -> Result:
        """Put the attempt's events in place of the recorded ones, and run the later passes."""
        function = recorded.load()
        passes = [event[1] for event in islice(recorded.steps(function), won) if event[0] == "pass"]
        if not passes or not events:
            raise LogError(f"{recorded.place}: today's allocator makes no such attempt as won.")
        editor = Editor(function)
        place = len(function.journal)
        with recorded.making_sense():
            for event in events:
                apply_event(editor, event)
        attempt = recorded.journal[won]
        function.journal.insert(place, (*attempt[:4], score_function(function).total, attempt[5]))
        controls = RunControls(start_after=f"{passes[-1]},{passes.count(passes[-1])}")
        return self._run(self.pipeline, recorded.snapshot_bytes, function, controls)

    def _run(
        self, pipeline: Pipeline, snapshot: bytes, function: MachineFunction, controls: RunControls
    ) -> Result:
        target = self.registry.find_target(self.triple)
        summary = RunSummary(pipeline.name)
        with PassManager(pipeline, self.registry, controls, target=target) as manager:
            patch = Allocation(manager, None, summary, must_finish=True).patch_for(
                snapshot, function
            )
        return Result(function, patch, summary.score)


def _with_effort(pipeline: Pipeline, most: int) -> Pipeline:
    def limited(spec: PassSpec) -> PassSpec:
        if not isinstance(spec.options, GreedyOptions):
            return spec
        options = dataclasses.replace(
            spec.options,
            effort=min(spec.options.effort, most),
            dear_move_effort=min(spec.options.dear_move_effort, most),
        )
        return dataclasses.replace(spec, options=options)

    stages = {stage: tuple(map(limited, specs)) for stage, specs in pipeline.stages.items()}
    return dataclasses.replace(pipeline, stages=stages)


def _paths_in(pipeline: Pipeline) -> Iterator[PurePath]:
    passes = [spec for specs in pipeline.stages.values() for spec in specs]
    specs: list[Any] = [*passes, *pipeline.analyses.values(), *pipeline.advisors]
    for spec in specs:
        for field in dataclasses.fields(spec.options):
            value = getattr(spec.options, field.name)
            values = value if isinstance(value, tuple) else (value,)
            if value != field.default:
                yield from (each for each in values if isinstance(each, PurePath))
