"""An advisor that gives recorded answers first, and then leaves the questions to a real one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from passmgr.log.format import LogError
from passmgr.machine.function import Event
from passmgr.regalloc.views import Candidate, FunctionView, IntervalView

Question = Sequence[Any]  # a `question` event


def questions_of(journal: Sequence[Sequence[Any]]) -> list[Question]:
    return [event for event in journal if event[0] == "question"]


class Script:
    """The answers for one attempt at one function. The attempts before it go as they would."""

    def __init__(self, given: Sequence[Question], attempt: int) -> None:
        self._given = given
        self._attempts_to_go = attempt
        self.journal: list[Event] = []  # of that attempt

    def advisor_class(self, real: type[Any]) -> type[Any]:
        script = self

        class Scripted(real):  # type: ignore[misc]
            def __init__(self, function: FunctionView, options: Any) -> None:
                super().__init__(function, options)
                self._cues = script._cues_for(function)

            def try_find_eviction_candidate(self, interval: Any, order: Any, *rest: Any) -> Any:
                if self._cues.has_answer(interval, order):
                    return self._cues.candidate(order)
                return super().try_find_eviction_candidate(interval, order, *rest)

            def can_evict_hint_interference(self, interval: Any, hint: Any, *rest: Any) -> Any:
                if self._cues.has_answer(interval, [hint]):
                    return bool(self._cues.answer)
                return super().can_evict_hint_interference(interval, hint, *rest)

            # The allocator asks these three only of an advisor that overrides them.
            if any(question[1] == "free" for question in script._given):

                def choose_free_register(self, interval: Any, order: Any) -> Any:
                    if self._cues.has_answer(interval, order):
                        return self._cues.candidate(order) or order[0]
                    return super().choose_free_register(interval, order)

            if any(question[1] == "save" for question in script._given):

                def choose_save(self, interval: Any, order: Any, can_split: Any) -> Any:
                    if self._cues.has_answer(interval, order):
                        return self._cues.candidate(order)
                    return super().choose_save(interval, order, can_split)

            if any(question[1] == "split" for question in script._given):

                def should_split(self, interval: Any) -> Any:
                    if self._cues.has_answer(interval, []):
                        return bool(self._cues.answer)
                    return super().should_split(interval)

        Scripted.__module__ = real.__module__  # errors in the real advisor point at its file
        return Scripted

    def credit_answers(self, name: str, journal: list[Event]) -> None:
        """Make sure that each given answer was taken, and name whoever gave it."""
        positions = [position for position, event in enumerate(journal) if event[0] == "question"]
        for number, question in enumerate(self._given):
            asked = journal[positions[number]] if number < len(positions) else None
            if asked is None or _essence(asked) != _essence(question):
                today = f"asks another, about %{~asked[2]}" if asked else "has no such question"
                raise LogError(
                    f"the recorded answers for '{name}' no longer fit today's allocator:"
                    f" question {number} was about %{~question[2]}, and it {today}."
                    " `passmgr run LOG --record NEW` records the function afresh."
                )
            journal[positions[number]] = (*asked[:5], question[5], *asked[6:])

    def _cues_for(self, view: FunctionView) -> _Cues:
        function = view._allocation.function
        self._attempts_to_go -= 1
        if self._attempts_to_go != -1:
            return _Cues((), [])
        self.journal = function.journal
        return _Cues(self._given, function.registers.names)


class _Cues:
    def __init__(self, given: Sequence[Question], names: list[str]) -> None:
        self._pending = iter(given)
        self._names = names
        self.answer = 0

    def has_answer(self, interval: IntervalView, order: Sequence[Candidate]) -> bool:
        """Whether this is the next recorded question. Once one is not, the script is over."""
        question = next(self._pending, None)
        if question is not None:
            recorded = f"%{~question[2]}", [self._names[move[0]] for move in question[3]]
            if recorded == (interval.name, [each.register for each in order]):
                self.answer = question[4]
                return True
            self._pending = iter(())
        return False

    def candidate(self, order: Sequence[Candidate]) -> Candidate | None:
        return next((each for each in order if each.register == self._names[self.answer]), None)


def _essence(question: Question) -> tuple[Any, ...]:
    moves = [(move[0], list(move[1])) for move in question[3]]
    return question[1], question[2], moves, question[4]
