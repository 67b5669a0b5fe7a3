"""Allocates a recorded function again, with the first answers given and the rest the advisor's."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from passmgr.core.errors import PassmgrError
from passmgr.core.loader import load_pipeline, pipeline_from_data
from passmgr.core.manager import PassManager
from passmgr.core.pipeline import Pipeline
from passmgr.core.registry import Registry
from passmgr.driver.allocation import Allocation
from passmgr.driver.request import PipelineChoice
from passmgr.driver.summary import RunSummary
from passmgr.log.event_validation import is_eviction_question
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.machine.function import MachineFunction
from passmgr.regalloc.views import Candidate, IntervalView

Question = Sequence[Any]  # a `question` event


class Misfit(LogError):
    """Today's allocator does not ask the recorded questions."""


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

    def allocate(
        self, snapshot: bytes, function: MachineFunction, given: Sequence[Question] = ()
    ) -> tuple[bytes, float]:
        """Return the patch and its score. The function is used up, but for its journal."""
        spec = self.pipeline.advisor_for(function.name)
        scripted = _scripted(spec.advisor_class, given, function.registers.names)
        advisor = dataclasses.replace(spec, advisor_class=scripted)
        pipeline = dataclasses.replace(self.pipeline, advisor=advisor, function_advisors=())
        architecture = self.triple.partition("-")[0]
        targets = self.registry.provided("targets").values()
        target = next((each for each in targets if architecture in each.architectures), None)
        summary = RunSummary(pipeline.name)
        with PassManager(pipeline, self.registry, target=target) as manager:
            allocation = Allocation(manager, None, summary, must_finish=True)
            patch = allocation.patch_for(snapshot, function)
        _credit_answers(function, given)
        return patch, summary.score


def questions_of(journal: Sequence[Sequence[Any]]) -> list[Question]:
    return [event for event in journal if event[0] == "question"]


def _scripted(real: type[Any], given: Sequence[Question], names: list[str]) -> type[Any]:
    if not all(map(is_eviction_question, given)):
        raise PassmgrError("the log has a kind of question that this passmgr does not ask.")

    class Scripted(real):  # type: ignore[misc]
        def __init__(self, *arguments: Any) -> None:
            super().__init__(*arguments)
            self.__script = iter(given)

        def try_find_eviction_candidate(
            self, interval: IntervalView, order: Sequence[Candidate], *rest: Any
        ) -> Any:
            answer = self.__given_answer(interval, order)
            if answer is None:
                return super().try_find_eviction_candidate(interval, order, *rest)
            return next((each for each in order if each.register == names[answer]), None)

        def can_evict_hint_interference(
            self, interval: IntervalView, candidate: Candidate, *rest: Any
        ) -> Any:
            answer = self.__given_answer(interval, [candidate])
            if answer is None:
                return super().can_evict_hint_interference(interval, candidate, *rest)
            return answer != 0

        def __given_answer(self, interval: IntervalView, order: Sequence[Candidate]) -> int | None:
            question = next(self.__script, None)
            if question is not None:
                recorded = f"%{~question[2]}", [names[move[0]] for move in question[3]]
                if recorded == (interval.name, [each.register for each in order]):
                    return int(question[4])
                self.__script = iter(())
            return None

    Scripted.__module__ = real.__module__  # errors in the real advisor point at its file
    return Scripted


def _credit_answers(function: MachineFunction, given: Sequence[Question]) -> None:
    """Make sure that each given answer was taken, and name whoever gave it."""
    journal = function.journal
    positions = [position for position, event in enumerate(journal) if event[0] == "question"]
    for number, question in enumerate(given):
        asked = journal[positions[number]] if number < len(positions) else None
        if asked is None or _essence(asked) != _essence(question):
            today = f"asks another, about %{~asked[2]}" if asked else "has no such question"
            raise Misfit(
                f"the recorded answers for '{function.name}' no longer fit today's allocator:"
                f" question {number} was about %{~question[2]}, and it {today}."
                " `passmgr run LOG --record NEW` records the function afresh."
            )
        journal[positions[number]] = (*asked[:5], question[5], *asked[6:])


def _essence(question: Question) -> tuple[Any, ...]:
    moves = [(move[0], list(move[1])) for move in question[3]]
    return question[1], question[2], moves, question[4]


def _paths_in(pipeline: Pipeline) -> Iterator[PurePath]:
    passes = [spec for specs in pipeline.stages.values() for spec in specs]
    specs: list[Any] = [*passes, *pipeline.analyses.values(), *pipeline.advisors]
    for spec in specs:
        for field in dataclasses.fields(spec.options):
            value = getattr(spec.options, field.name)
            values = value if isinstance(value, tuple) else (value,)
            if value != field.default:
                yield from (each for each in values if isinstance(each, PurePath))
