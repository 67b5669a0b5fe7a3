"""The advisor that answers from a compiled model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, cast

from passmgr.advice.advisor import Advisor
from passmgr.advice.questions import CHEAPER, MAX_SAVE_COST, Question, boosted, by_weight
from passmgr.advice.views import Candidate, IntervalView
from passmgr.core.passes.names import LLVM
from passmgr.learn.model import FIRST_QUESTIONS, check_cost_features

Row = tuple[float, ...]

_DOUBLINGS_PER_BOOST: Final = 2.0
_SHORTLIST: Final = 2  # the evictions that are weighed against a save; more gain nothing


class LearnedAdvisor(Advisor):
    """List it before the advisor whose answers it amends: `(LearnedAdvisor, DefaultAdvisor)`."""

    policy: Any  # what `Model.compile` returns, a module of `train --compile`, or an `OnnxPolicy`

    @classmethod
    def do_initialization(cls, options: Any) -> Any:
        policy = getattr(cls, "policy", None)  # a property has no questions
        if policy is not None and "save" in getattr(policy, "QUESTIONS", ()):
            check_cost_features(policy.COST_FEATURE_VERSION, "its compiled model")
        return super().do_initialization(options)

    def answers(self, question: str) -> bool:
        """Whether the model has a say in `evict`, `priority`, `save` or `save_cost`."""
        return question in getattr(getattr(self, "policy", None), "QUESTIONS", FIRST_QUESTIONS)

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: frozenset[str],
    ) -> Candidate | None:
        usual: Candidate | None = cast(Any, super()).try_find_eviction_candidate(
            interval, order, cost_per_use_limit, fixed_registers
        )
        if not self.answers("evict"):
            return usual
        # The score does not count bytes, so training cannot judge evictions for an encoding. But
        # LLVM also sets a limit when it has found a spill cheaper than a callee-saved register.
        # The victim would only take that register, or be spilled at a higher cost.
        if cost_per_use_limit is not None:
            return None if self._is_by_weight("evict") and interval.stage == "spill" else usual
        default = len(order) if usual is None else order.index(usual)
        rows = self.function.features(interval, order)
        choice = self.choose_row(interval, order, rows, default)
        return order[choice] if choice < len(order) else None

    def priority(self, interval: IntervalView, default: float) -> float:
        if not self.answers("priority"):
            return super().priority(interval, default)
        is_by_weight = self._is_by_weight("priority") and self.allocator == LLVM
        if interval.is_local and (not is_by_weight or interval.stage == "assign"):
            return default  # the block's order colours them best
        boost = self.choose_boost(interval, self.function.features(interval)[0])
        if is_by_weight:
            return by_weight(default, interval.weight, interval.stage, boost * _DOUBLINGS_PER_BOOST)
        return boosted(default, boost * _DOUBLINGS_PER_BOOST, self.allocator)

    def choose_save(
        self, interval: IntervalView, order: Sequence[Candidate], can_split: bool
    ) -> Candidate | None:
        if not self.answers("save"):
            return super().choose_save(interval, order, can_split)
        moves = [order[0], *sorted(order[1:], key=self.function.eviction_cost)[:_SHORTLIST]]
        rows = self.function.cost_features(interval, moves, can_split)
        choice = self.choose_save_row(interval, moves, rows)
        return moves[choice] if choice < len(moves) else None

    def llvm_save_cost(self) -> float:
        if not self.answers("save_cost"):
            return super().llvm_save_cost()
        cost: float = self.policy.save_cost(())
        return min(max(cost, 0.0), MAX_SAVE_COST)

    def choose_row(
        self, interval: IntervalView, order: Sequence[Candidate], rows: Sequence[Row], default: int
    ) -> int:
        """The row with the highest score. The default's wins a tie."""
        policy = self.policy
        if hasattr(policy, "scores"):
            scores = policy.scores(rows, default)
        else:
            scores = [policy.evict(row, index == default) for index, row in enumerate(rows)]
        return max([default, *range(len(rows))], key=scores.__getitem__)

    def choose_boost(self, interval: IntervalView, row: Row) -> float:
        """How far the interval moves up the queue."""
        policy = self.policy
        boost: float = (
            policy.scores([row])[0] if hasattr(policy, "scores") else policy.priority(row)
        )
        return boost

    def choose_save_row(
        self, interval: IntervalView, moves: Sequence[Candidate], rows: Sequence[Row]
    ) -> int:
        """The row with the highest score. A tie goes to the save, and else to evicting nothing."""
        policy = self.policy
        if hasattr(policy, "scores"):
            scores = policy.scores(rows)
        else:
            evictions = map(policy.evict_instead, rows[1:-1])
            scores = [policy.save(rows[0]), *evictions, policy.do_without(rows[-1])]
        return max([0, len(moves), *range(1, len(moves))], key=scores.__getitem__)

    def _is_by_weight(self, question: str) -> bool:
        """Whether the model answers the question, and has the flag `by_weight`."""
        policy = getattr(self, "policy", None)
        return policy is not None and (
            getattr(policy, "BY_WEIGHT", False) and question in policy.QUESTIONS
        )

    def _overriders(self, method: str, question: Question | None) -> set[type]:
        classes = super()._overriders(method, question)
        if question is CHEAPER:
            is_answered = self._is_by_weight("evict")
        else:
            is_answered = bool(question and question.scorer and self.answers(question.scorer))
        return classes if is_answered else classes - {LearnedAdvisor}
