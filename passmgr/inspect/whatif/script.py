"""An advisor that gives recorded answers first, and then leaves the questions to a real one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from passmgr.advice.interception import OpenQuestion, intercepting
from passmgr.advice.questions import TOPICS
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
        recorded = {each.topic for each in self._given}
        topics = {name for name, each in TOPICS.items() if name in recorded or not each.is_optional}
        return intercepting(real, topics, self.choose)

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

    def choose(self, asked: OpenQuestion) -> int | None:
        """If this is the next recorded question. Once one is not, the script is over."""
        given = next(self._pending, None)
        if given is not None:
            offered = [self._names[each.physical] for each in given.candidates]
            today = [each.register for each in asked.order]
            if (f"%{~given.register}", offered) == (asked.interval.name, today):
                return move_of(given)
            self._pending = iter(())
        return None


def move_of(asked: Asked) -> int:
    """The answer, as `OpenQuestion` numbers it."""
    offered = [each.physical for each in asked.candidates]
    if not offered:
        return int(asked.topic == "split" and not asked.answer)
    return offered.index(asked.answer) if asked.answer in offered else len(offered)


def _essence(asked: Asked) -> tuple[Any, ...]:
    offers = [(each.physical, each.evicts) for each in asked.candidates]
    return asked.topic, asked.register, offers, asked.answer
