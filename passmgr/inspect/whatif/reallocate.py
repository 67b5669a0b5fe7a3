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
from passmgr.core.manager.schedule import Context
from passmgr.core.passes.names import LLVM
from passmgr.core.pipeline.loader import load_pipeline, pipeline_from_data
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.core.plugins.registry import Registry
from passmgr.driver.request import PipelineChoice
from passmgr.driver.stage_runner import Allocated, StageRunner
from passmgr.driver.steering.guide import Decision, decisions_in
from passmgr.driver.steering.program import program_for_greedy
from passmgr.inspect.whatif.resteer import Resteerer
from passmgr.inspect.whatif.script import Script, questions_of
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import AttemptChosen, Guided, Limited, tally_in
from passmgr.machine.function import MachineFunction


def reallocator_for(
    log: LogReader,
    stage: str,
    choice: PipelineChoice,
    trusted: bool,
    llvm: str | None = None,
    advisor_from: LogReader | None = None,
) -> Reallocator | Resteerer:
    """By the recorded pipeline, unless `choice` names one. Only installed passes can run."""
    registry = Registry.discover(choice.plugin_files)
    changes: dict[str, Any] = {"advisor": choice.advisor, "overrides": choice.settings}
    allocator = log.header.allocator
    if choice.source is not None:
        pipeline = load_pipeline(choice.source, registry, **changes)
    else:
        data = dict(log.header.pipeline)
        if allocator == LLVM:
            data["allocator"] = LLVM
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
    if pipeline.allocator != allocator:
        raise LogError(
            f"{log.path} is of the allocator '{allocator}', and pipeline '{pipeline.name}' is for"
            f" '{pipeline.allocator}'. Give one with `allocator: {allocator}`, or leave out -p."
        )
    if allocator == LLVM:
        program = program_for_greedy(log, llvm, trusted)
        return Resteerer(Context(pipeline, registry, None), log, *program)
    return Reallocator(pipeline, registry, log.header.triple)


def answers_in(recorded: RecordedFunction) -> Sequence[Decision]:
    """Those that can be given again. In LLVM's greedy, priorities are among them."""
    journal = recorded.journal
    return decisions_in(journal) if tally_in(journal) else questions_of(journal)


@dataclass(frozen=True)
class Reallocator:
    pipeline: Pipeline
    registry: Registry
    triple: str

    def allocate_afresh(self, snapshot: bytes, function: MachineFunction) -> bytes:
        return self._run(self.pipeline, snapshot, function).patch

    def allocate_again(self, recorded: RecordedFunction, answers: Sequence[Decision]) -> Allocated:
        """This repeats the attempt that won, in its budget, whether or not it still would win."""
        given = questions_of(answers)
        if not all(each.topic in TOPICS for each in given):
            raise LogError(f"{recorded.place} has a question that this passmgr does not ask.")
        function = recorded.load()
        script = Script(given, function.registers.names)
        spec = self.pipeline.advisor_for(recorded.name)
        advisor = dataclasses.replace(spec, advisor_class=script.advisor_class(spec.advisor_class))
        pipeline = dataclasses.replace(self.pipeline, advisor=advisor, function_advisors=())
        kinds = Limited | AttemptChosen | Guided
        choices = [copy(each) for each in recorded.journal if isinstance(each, kinds)]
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
