"""Puts questions to the advisor, checks its answers, and records both."""

from __future__ import annotations

from typing import Any, Final

from passmgr.core.blame import describe_exception, source_of
from passmgr.core.errors import PassmgrError
from passmgr.regalloc.interval import Interval
from passmgr.regalloc.state import Allocation
from passmgr.regalloc.views import Candidate, IntervalView


class Eviction:
    """One legal move: evict `victims`, and `physical` is free."""

    def __init__(self, physical: int, is_hint: bool, victims: list[Interval]) -> None:
        self.physical: Final = physical
        self.is_hint: Final = is_hint
        self.victims: Final = victims

    def heaviest(self) -> float:
        weight = 0.0
        for victim in self.victims:
            weight = max(weight, victim.weight)
        return weight


class Consultation:
    def __init__(self, allocation: Allocation, advisor: Any) -> None:
        self._allocation: Final = allocation
        self._advisor: Final = advisor
        self._name: Final[str] = advisor.name

    def eviction(
        self, interval: Interval, moves: list[Eviction], cost_limit: int, fixed: list[Interval]
    ) -> Eviction | None:
        order = tuple([self._candidate(move) for move in moves])
        names = frozenset([f"%{~each.reg}" for each in fixed])
        question = "try_find_eviction_candidate"
        answer = self._ask(question, interval, (order, cost_limit or None, names))
        chosen: Eviction | None = None
        for index in range(len(order)):
            if order[index] is answer:
                chosen = moves[index]
        if chosen is None and answer is not None:
            raise self._error(
                question, interval, f"answered {answer!r}, not one of `order` or None"
            )
        self._record("cheaper" if cost_limit else "evict", interval, moves, chosen)
        return chosen

    def hint_eviction(self, interval: Interval, move: Eviction) -> bool:
        question = "can_evict_hint_interference"
        answer = self._ask(question, interval, (self._candidate(move), frozenset()))
        if not isinstance(answer, bool):
            raise self._error(question, interval, f"answered {answer!r}, not True or False")
        self._record("hint", interval, [move], move if answer else None)
        return answer

    def priority(self, interval: Interval, usual: float) -> float:
        return usual

    def free_register(self, interval: Interval, hints: list[int], usual: int) -> int:
        return usual

    def should_split(self, interval: Interval) -> bool:
        return True

    def finish(self) -> None:
        """The function, or one attempt at it, is allocated."""

    def _candidate(self, move: Eviction) -> Candidate:
        views = tuple([IntervalView(self._allocation, victim) for victim in move.victims])
        return Candidate(self._allocation, move.physical, move.is_hint, views)

    def _ask(self, question: str, interval: Interval, arguments: tuple[Any, ...]) -> object:
        try:
            view = IntervalView(self._allocation, interval)
            return getattr(self._advisor, question)(view, *arguments)
        except (Exception, SystemExit) as error:
            cause = describe_exception(error, source_of(type(self._advisor)))
            raise self._error(question, interval, f"raised {cause}") from error

    def _error(self, question: str, interval: Interval, what: str) -> PassmgrError:
        return PassmgrError(
            f"advisor '{self._name}', asked {question} for %{~interval.reg} in function "
            f"'{self._allocation.function.name}', {what}"
        )

    def _record(
        self, topic: str, interval: Interval, moves: list[Eviction], chosen: Eviction | None
    ) -> None:
        candidates = [
            [move.physical, [victim.reg for victim in move.victims], move.heaviest()]
            for move in moves
        ]
        answer = 0 if chosen is None else chosen.physical
        self._allocation.editor.record(
            ("question", topic, interval.reg, candidates, answer, self._name, None)
        )
