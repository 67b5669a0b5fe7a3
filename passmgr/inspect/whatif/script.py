"""An advisor that gives recorded answers first, and then leaves the questions to a real one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from passmgr.advice.questions import TOPICS, Question
from passmgr.advice.views import Candidate, IntervalView
from passmgr.log.format import LogError
from passmgr.machine.events import Asked, EventRecord


def questions_of(journal: Sequence[EventRecord]) -> list[Asked]:
    return [event for event in journal if isinstance(event, Asked)]


class Script:
    """The answers for one function, whose registers have these names."""

    def __init__(self, given: Sequence[Asked], names: list[str]) -> None:
        self._given, self._names = given, names
        self._pending = iter(given)

    def advisor_class(self, real: type[Any]) -> type[Any]:
        topics = {each.topic for each in self._given}
        members: dict[str, Any] = {
            question.method: self._scripted(question, getattr(real, question.method))
            for question in TOPICS.values()
            if not question.is_optional or question.topic in topics
        }
        # Errors in the real advisor point at its file.
        return type("Scripted", (real,), {**members, "__module__": real.__module__})

    def credit_answers(self, name: str, journal: list[EventRecord]) -> None:
        """Make sure that each given answer was taken, and name whoever gave it."""
        asked_now = iter(questions_of(journal))
        for number, given in enumerate(self._given):
            asked = next(asked_now, None)
            if asked is None or _essence(asked) != _essence(given):
                today = (
                    f"asks another, about %{~asked.register}" if asked else "has no such question"
                )
                raise LogError(
                    f"the recorded answers for '{name}' no longer fit today's allocator:"
                    f" question {number} was about %{~given.register}, and it {today}."
                    " `passmgr run LOG --record NEW` records the function afresh."
                )
            asked.advisor = given.advisor

    def _scripted(self, question: Question, real: Callable[..., Any]) -> Callable[..., Any]:
        def answer(advisor: Any, interval: IntervalView, *arguments: Any) -> Any:
            order = question.candidates_in(arguments)
            given = self._next_answer(interval, order)
            if given is None:
                return real(advisor, interval, *arguments)
            if question.offers != "several":
                return bool(given)
            return next((each for each in order if each.register == self._names[given]), None)

        return answer

    def _next_answer(self, interval: IntervalView, order: Sequence[Candidate]) -> int | None:
        """If this is the next recorded question. Once one is not, the script is over."""
        given = next(self._pending, None)
        if given is not None:
            offered = [self._names[each.physical] for each in given.candidates]
            if (f"%{~given.register}", offered) == (
                interval.name,
                [each.register for each in order],
            ):
                return given.answer
            self._pending = iter(())
        return None


def _essence(asked: Asked) -> tuple[Any, ...]:
    offers = [(each.physical, each.evicts) for each in asked.candidates]
    return asked.topic, asked.register, offers, asked.answer
