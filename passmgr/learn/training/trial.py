"""A model on trial: its weights as a vector, and a policy that takes no time to compile."""

from __future__ import annotations

from collections.abc import Callable
from operator import mul
from types import SimpleNamespace
from typing import NamedTuple

from passmgr.learn.learned import Row
from passmgr.learn.model import INPUTS, LLVM_QUESTIONS, scorers_of


class Trial(NamedTuple):
    questions: tuple[str, ...]
    weights: tuple[float, ...]  # as `from_vector` takes them

    def policy(self) -> SimpleNamespace:
        """Stands for the compiled model, which takes longer to make than a small rollout."""
        scorers = {}
        start = 0
        for name in scorers_of(self.questions):
            scorers[name] = _scorer(self.weights[start : start + len(INPUTS[name])])
            start += len(INPUTS[name])
        return SimpleNamespace(QUESTIONS=self.questions, **scorers)

    def for_bridge(self) -> list[float]:
        """Whether it answers each question of LLVM's, and then their weights."""
        numbers, row = iter(self.weights), [float(q in self.questions) for q in LLVM_QUESTIONS]
        for question in LLVM_QUESTIONS:
            row += [next(numbers) if question in self.questions else 0.0 for _ in INPUTS[question]]
        return row


def _scorer(weights: tuple[float, ...]) -> Callable[..., float]:
    def score(row: Row, last: float = 1.0) -> float:
        """An input after the features is `is_default` or the bias."""
        total: float = sum(map(mul, weights, (*row, last)))
        return total

    return score
