"""One allocation that stops at each question. It runs in a greenlet, on the caller's thread."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from passmgr.advice.interception import OpenQuestion, intercepting
from passmgr.check.score import RunningCost
from passmgr.core.manager.schedule import Context
from passmgr.inspect.whatif.afresh import Fresh, allocate_afresh, with_spec
from passmgr.learn.jobs.executors import import_extra
from passmgr.log.recorded import RecordedFunction

AGENT = "agent"  # stands in the log as the advisor


class Episode:
    """It has a `question` or, once it is over, a `result`."""

    def __init__(self, recorded: RecordedFunction, context: Context, topics: Collection[str]):
        self.question: OpenQuestion | None = None
        self.result: Fresh | None = None
        self.spent = 0.0  # by the attempt under way; in the end, the score
        self._greenlets = import_extra("greenlet", "gym")
        self._attempt: tuple[Any, RunningCost] | None = None
        spec = context.pipeline.advisor_for(recorded.name)
        advisor = intercepting(spec.advisor_class, topics, self._wait_for_move)
        advisor.name = AGENT
        context = with_spec(context, replace(spec, advisor_class=advisor))
        self._allocator = self._greenlets.greenlet(lambda _: allocate_afresh(recorded, context))
        self.answer(0)

    def answer(self, move: int) -> None:
        self.question = None
        self._allocator.parent = self._greenlets.getcurrent()
        came = self._allocator.switch(move)
        if isinstance(came, OpenQuestion):
            self.question = came
        else:
            self.result, self.spent = came, came.score

    def abandon(self) -> None:
        self.question = None
        if not self._allocator.dead:
            self._allocator.parent = self._greenlets.getcurrent()
            self._allocator.throw()

    def _wait_for_move(self, question: OpenQuestion) -> int:
        view: Any = question.function
        if self._attempt is None or self._attempt[0] is not view:
            self._attempt = view, RunningCost(view._allocation.function)
        self.spent = self._attempt[1].total()
        move: int = self._allocator.parent.switch(question)
        return move
