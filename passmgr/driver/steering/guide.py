"""Who answers LLVM's questions about one function: a record first, and then an advisor."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Final

from passmgr.advice import questions
from passmgr.advice.asking import Asker
from passmgr.advice.provider import AdvisorAnalysis
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.steering.messages import QUESTIONS, Inquiry, Reply
from passmgr.driver.steering.views import GreedyState, LlvmFunction
from passmgr.machine.events import Asked, Enqueued, EventRecord, SaveCosted

Decision = SaveCosted | Asked | Enqueued  # the last holds a priority


def decisions_in(journal: Sequence[EventRecord]) -> list[Decision]:
    return [event for event in journal if isinstance(event, Decision)]


class Guide:
    """With no `advisors`, what is not `given` is left to LLVM."""

    def __init__(
        self,
        state: GreedyState,
        advisors: AdvisorAnalysis | None = None,
        given: Sequence[Decision] = (),
    ) -> None:
        self._state: Final = state
        self._pending: Final = deque(given)
        self._asker: Asker | None = None
        if advisors is not None:
            self._asker = Asker(advisors.get_advisor(LlvmFunction(state)), state.function.name)
        asker = self._asker
        self._is_asked: Final = [asker is not None and asker.differs(each) for each in QUESTIONS]
        names = [each.advisor for each in given if isinstance(each, Asked)]
        self._names: Final = chain(names, repeat(asker.name if asker else "default"))

    def plan(self) -> tuple[int, float]:
        """A bit for each topic that is worth a round trip, and the cost of a save."""
        cost = 0.0
        if self._pending and isinstance(first := self._pending[0], SaveCosted):
            cost = first.cost
            self._pending.popleft()
        elif not self._pending and self._asker and self._asker.differs(questions.SAVE_COST):
            cost = self._asker.amount(questions.SAVE_COST, questions.MAX_SAVE_COST)
        if cost:
            self.record([SaveCosted(cost)])
        topics = (1 << at for at, asks in enumerate(self._is_asked) if asks or self._pending)
        return sum(topics), cost

    def record(self, steps: Sequence[EventRecord]) -> None:
        for step in steps:
            if isinstance(step, Asked):
                step.advisor = next(self._names)
        self._state.function.journal += steps

    def reply(self, inquiry: Inquiry) -> tuple[float, ...]:
        if self._pending:
            return Reply.ANSWER, self._recorded_answer(self._pending.popleft(), inquiry)
        if self._asker is None or not self._is_asked[inquiry.topic]:
            return (Reply.LEAVE_TO_LLVM,)
        return Reply.ANSWER, self._advised_answer(self._asker, inquiry)

    def finish(self) -> None:
        state = self._state
        state.inquiry, state.facts, state.is_finished = None, {}, True
        if self._pending:
            raise self._misfit(self._pending[0], "has no further question")
        if self._asker:
            self._asker.finish()

    def _advised_answer(self, asker: Asker, inquiry: Inquiry) -> float:
        question, interval = QUESTIONS[inquiry.topic], self._state.open(inquiry)
        if question is questions.PRIORITY:
            return asker.number(question, interval, inquiry.usual)
        fixed = frozenset([f"%{~reg}" for reg in inquiry.fixed])
        further = (fixed,) if question is questions.HINT else (inquiry.cost_limit or None, fixed)
        return asker.choose(question, interval, self._state.candidates(inquiry), further)

    def _recorded_answer(self, given: Decision, inquiry: Inquiry) -> float:
        reg, topic = inquiry.intervals[0].reg, QUESTIONS[inquiry.topic].topic
        offered = [move.physical for move in inquiry.moves]
        if not isinstance(given, SaveCosted) and given.register == reg:
            if isinstance(given, Enqueued):
                if not topic:
                    return given.priority
            elif given.topic == topic and [each.physical for each in given.candidates] == offered:
                return offered.index(given.answer) if given.answer in offered else -1
        raise self._misfit(given, f"asks another, about %{~reg}")

    def _misfit(self, given: Decision, today: str) -> PassmgrError:
        subject = "saves" if isinstance(given, SaveCosted) else f"%{~given.register}"
        return PassmgrError(
            f"the recorded answers for '{self._state.function.name}' do not fit this LLVM: one was"
            f" about {subject}, and it {today}. `passmgr run LOG --allocator llvm`"
            " allocates it afresh."
        )
