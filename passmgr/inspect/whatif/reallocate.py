"""Allocates a recorded function again, with the first answers given and the rest the advisor's."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from passmgr.advice.questions import TOPICS
from passmgr.core.manager.manager import PassManager
from passmgr.core.pipeline.loader import load_pipeline, pipeline_from_data
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.core.plugins.registry import Registry
from passmgr.driver.request import PipelineChoice
from passmgr.driver.stage_runner import Allocated, StageRunner
from passmgr.inspect.whatif.script import Script
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import Asked, AttemptChosen, Limited
from passmgr.machine.function import MachineFunction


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
        return self._run(self.pipeline, snapshot, function).patch

    def allocate_again(self, recorded: RecordedFunction, given: Sequence[Asked]) -> Allocated:
        """This repeats the attempt that won, in its budget, whether or not it still would win."""
        if not all(each.topic in TOPICS for each in given):
            raise LogError(f"{recorded.place} has a question that this passmgr does not ask.")
        function = recorded.load()
        script = Script(given, function.registers.names)
        spec = self.pipeline.advisor_for(recorded.name)
        advisor = dataclasses.replace(spec, advisor_class=script.advisor_class(spec.advisor_class))
        pipeline = dataclasses.replace(self.pipeline, advisor=advisor, function_advisors=())
        choices = [
            copy(each) for each in recorded.journal if isinstance(each, Limited | AttemptChosen)
        ]
        function.given_attempt = choices
        with recorded.making_sense():
            result = self._run(pipeline, recorded.snapshot_bytes, function)
        for each in choices:
            if isinstance(each, AttemptChosen):
                each.cost = result.score.total
        script.credit_answers(recorded.name, function.journal)
        return result

    def _run(self, pipeline: Pipeline, snapshot: bytes, function: MachineFunction) -> Allocated:
        target = self.registry.find_target(self.triple)
        with PassManager(pipeline, self.registry, target=target) as manager:
            return StageRunner(manager).run(snapshot, function)


def _paths_in(pipeline: Pipeline) -> Iterator[PurePath]:
    passes = [spec for specs in pipeline.stages.values() for spec in specs]
    specs: list[Any] = [*passes, *pipeline.analyses.values(), *pipeline.advisors]
    for spec in specs:
        for field in dataclasses.fields(spec.options):
            value = getattr(spec.options, field.name)
            values = value if isinstance(value, tuple) else (value,)
            if value != field.default:
                yield from (each for each in values if isinstance(each, PurePath))
