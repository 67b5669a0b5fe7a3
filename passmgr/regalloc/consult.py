"""Puts questions to the advisor, checks its answers, and records both."""

from __future__ import annotations

from math import isfinite
from typing import Any, Final

from passmgr.core.errors import PassmgrError
from passmgr.regalloc.advisor import describe_advisor, describe_failure
from passmgr.regalloc.errors import OutOfTime
from passmgr.regalloc.interval import Interval
from passmgr.regalloc.state import Allocation
from passmgr.regalloc.views import Candidate, IntervalView
from passmgr.regalloc.watch import Watch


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
        self._watch: Final[Watch] = advisor._watch
        self._asks_priority: Final[bool] = advisor._has_own_answer("priority")
        self._asks_free_register: Final[bool] = advisor._has_own_answer("choose_free_register")
        self._asks_split: Final[bool] = advisor._has_own_answer("should_split")
        self.asks_save: Final[bool] = advisor._has_own_answer("choose_save")

    def eviction(
        self, interval: Interval, moves: list[Eviction], cost_limit: int, fixed: list[Interval]
    ) -> Eviction | None:
        names = frozenset([f"%{~each.reg}" for each in fixed])
        further = (cost_limit or None, names)
        chosen = self._one_or_none("try_find_eviction_candidate", interval, moves, further)
        self._record("cheaper" if cost_limit else "evict", interval, moves, chosen)
        return chosen

    def save(self, interval: Interval, moves: list[Eviction], can_split: bool) -> Eviction | None:
        chosen = self._one_or_none("choose_save", interval, moves, (can_split,))
        self._record("save", interval, moves, chosen)
        return chosen

    def hint_eviction(self, interval: Interval, move: Eviction) -> bool:
        question = "can_evict_hint_interference"
        answer = self._ask(question, interval, (self._candidate(move), frozenset()))
        if not isinstance(answer, bool):
            raise self._error(question, interval, f"answered {answer!r}, not True or False")
        self._record("hint", interval, [move], move if answer else None)
        return answer

    def priority(self, interval: Interval, usual: float) -> float:
        """The `enqueue` event records the answer."""
        if not self._asks_priority:
            return usual
        answer = self._ask("priority", interval, (usual,))
        number = _as_finite_number(answer)
        if number is None:
            raise self._error("priority", interval, f"answered {answer!r}, not a finite number")
        return number

    def free_register(self, interval: Interval, hints: list[int], usual: int) -> int:
        if not self._asks_free_register:
            return usual
        allocation = self._allocation
        moves = [Eviction(usual, usual in hints, [])]
        for physical in allocation.orders[interval.class_id]:
            if physical != usual and allocation.matrix.is_free(interval, physical):
                moves.append(Eviction(physical, physical in hints, []))
        if len(moves) == 1:
            return usual
        order = tuple([self._candidate(move) for move in moves])
        question = "choose_free_register"
        answer = self._ask(question, interval, (order,))
        for index in range(len(order)):
            if order[index] is answer:
                self._record("free", interval, moves, moves[index])
                return moves[index].physical
        raise self._error(question, interval, f"answered {answer!r}, not one of `order`")

    def should_split(self, interval: Interval) -> bool:
        if not self._asks_split:
            return True
        answer = self._ask("should_split", interval, ())
        if not isinstance(answer, bool):
            raise self._error("should_split", interval, f"answered {answer!r}, not True or False")
        self._allocation.editor.record(
            ("question", "split", interval.reg, [], answer, self._name, None)
        )
        return answer

    def finish(self) -> None:
        """The function, or one attempt at it, is allocated."""
        if self._advisor._has_own_answer("finish"):
            self._ask("finish", None, ())

    def _one_or_none(
        self, question: str, interval: Interval, moves: list[Eviction], further: tuple[Any, ...]
    ) -> Eviction | None:
        order = tuple([self._candidate(move) for move in moves])
        answer = self._ask(question, interval, (order, *further))
        for index in range(len(order)):
            if order[index] is answer:
                return moves[index]
        if answer is not None:
            raise self._error(
                question, interval, f"answered {answer!r}, not one of `order` or None"
            )
        return None

    def _candidate(self, move: Eviction) -> Candidate:
        views = tuple([IntervalView(self._allocation, victim) for victim in move.victims])
        return Candidate(self._allocation, move.physical, move.is_hint, views)

    def _ask(self, question: str, interval: Interval | None, arguments: tuple[Any, ...]) -> object:
        try:
            self._watch.open()
            method = getattr(self._advisor, question)
            if interval is None:
                answer = method()
            else:
                answer = method(IntervalView(self._allocation, interval), *arguments)
            self._watch.is_open = False
        except (Exception, SystemExit, OutOfTime) as error:
            self._watch.is_open = False
            what = describe_failure(error, type(self._advisor), self._watch)
            raise self._error(question, interval, what) from error
        return answer

    def _error(self, question: str, interval: Interval | None, what: str) -> PassmgrError:
        subject = "" if interval is None else f" for %{~interval.reg}"
        return PassmgrError(
            f"{describe_advisor(self._name, self._advisor._plugin)}, asked {question}{subject} in"
            f" function '{self._allocation.function.name}', {what}"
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


def _as_finite_number(answer: Any) -> float | None:
    if type(answer) is bool or not hasattr(answer, "__float__"):
        return None
    try:
        number = float(answer)
    except (OverflowError, TypeError, ValueError):
        return None
    return number if isfinite(number) else None
