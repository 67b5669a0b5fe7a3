"""Finds the features of recorded questions, by allocating again with the recorded answers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

from passmgr.advice.interception import OpenQuestion, intercepting
from passmgr.advice.questions import SAVE, TOPICS
from passmgr.advice.views import IntervalView
from passmgr.core.manager.manager import PassManager
from passmgr.core.manager.schedule import Context
from passmgr.core.support.errors import PassmgrError
from passmgr.inspect.whatif.afresh import with_spec
from passmgr.inspect.whatif.script import Script, questions_of
from passmgr.log.recorded import RecordedFunction
from passmgr.machine import events

Row = tuple[float, ...]


class Seen(NamedTuple):
    """Of one question."""

    default: int
    features: list[Row]
    cost_features: list[Row]


class _Parted(BaseException):
    """Nothing more can be seen. It passes the handlers that would blame the advisor."""


def rebuilt_questions(recorded: RecordedFunction, context: Context) -> list[Seen]:
    """The first ones, for as long as today's allocator makes the recorded edits.

    The context's advisor gives the default's answers.
    """
    given, function = questions_of(recorded.journal), recorded.load()
    script, seen = Script(given, function.registers.names), []

    def observe(asked: OpenQuestion) -> int:
        move = script.choose(asked)
        if move is None:
            raise _Parted
        costs = asked.cost_features() if asked.topic == SAVE.topic else []
        seen.append(Seen(asked.default, asked.features(), costs))
        return move

    spec = context.pipeline.advisor
    topics = {each.topic for each in given}
    topics = {name for name, each in TOPICS.items() if name in topics or not each.is_optional}
    advisor = intercepting(_in_recorded_order(spec.advisor_class, recorded), topics, observe)
    context = with_spec(context, replace(spec, advisor_class=advisor))
    choices = events.Limited | events.AttemptChosen | events.Guided
    function.given_attempt = [copy(e) for e in recorded.journal if isinstance(e, choices)]
    manager = PassManager(context.pipeline, context.registry, target=context.target)
    with manager, suppress(_Parted, PassmgrError):  # what it did until then is compared below
        manager.run_function(recorded.stage, function)
    function.release()
    return seen[: _questions_in_common(recorded.journal, function.journal)]


def _in_recorded_order(default: type[Any], recorded: RecordedFunction) -> type[Any]:
    queued = (each for each in recorded.journal if isinstance(each, events.Enqueued))

    def priority(_advisor: Any, interval: IntervalView, usual: float) -> float:
        event = next(queued, None)
        return event.priority if event and f"%{~event.register}" == interval.name else usual

    return type(default.__name__, (default,), {"priority": priority})


def _questions_in_common(
    recorded: Sequence[events.EventRecord], today: Sequence[events.EventRecord]
) -> int:
    count = 0
    for first, second in zip(_course(recorded), _course(today), strict=False):
        if first != second:
            break
        count += first[0] == "question"
    return count


def _course(journal: Sequence[events.EventRecord]) -> Iterator[tuple[Any, ...]]:
    for event in journal:
        if isinstance(event, events.Asked):
            offers = [(each.physical, each.evicts) for each in event.candidates]
            yield event.kind, event.topic, event.register, offers
        elif isinstance(event, events.Edit) and not isinstance(event, events.AllocationBegun):
            fields = (name for name in event.__struct_fields__ if name != "reason")
            yield event.kind, *(getattr(event, name) for name in fields)
