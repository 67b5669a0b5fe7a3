"""The starting point of training: a model that imitates the best episodes of training logs."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from passmgr.learn.model import BIAS, FIRST_QUESTIONS, INPUTS, IS_DEFAULT, SCORERS, scorers_of
from passmgr.learn.training_log import read_episodes

Vector = NDArray[np.float64]

_DECISIONS_PER_FUNCTION: Final = 64  # or one huge function would decide all
_ITERATIONS: Final = 300
_STEP: Final = 0.2
_PULL_TO_DEFAULT: Final = 0.05
# LLVM evicts by spill weight alone, which is a density and says little of what a spill costs.
_IN_LLVM: Final[dict[str, dict[str, float]]] = {
    # The frequencies may be guesses, so a move must be clearly cheaper than LLVM's to win.
    "evict": {"spill_cost": -1.0, "use_def_density": -0.5, IS_DEFAULT: 0.25},
    "priority": {},  # by weight alone
    "save_cost": {BIAS: 3.0},  # a save and a restore, and they may prevent shrink-wrapping
}


def starting_weights(
    training_logs: Sequence[Path], questions: Sequence[str] = FIRST_QUESTIONS, in_llvm: bool = False
) -> Vector:
    """With no logs, ours evict and order as the default does. For a save, the cheapest wins."""
    decisions = _best_decisions(training_logs)
    parts = []
    for scorer in scorers_of(questions):
        inputs = INPUTS[scorer]
        if scorer in SCORERS["save"]:
            parts.append(np.array([-float(name == "net_cost") for name in inputs]))
            continue
        start = _IN_LLVM[scorer] if in_llvm else {IS_DEFAULT: 1.0}
        weights = np.array([start.get(name, 0.0) for name in inputs])
        examples = [each for each in decisions if each["question"] == scorer]
        parts.append(_fit(examples, weights) if examples else weights)
    return np.concatenate(parts)


def _best_decisions(training_logs: Sequence[Path]) -> list[dict[str, Any]]:
    best: dict[tuple[str, str], tuple[float, list[dict[str, Any]]]] = {}
    for path in training_logs:
        for episode in read_episodes(path):
            key = episode["function"], episode["stage"]
            if key not in best or episode["score"] < best[key][0]:
                choices = [each for each in episode["decisions"] if each["question"] != "priority"]
                stride = 1 + len(choices) // _DECISIONS_PER_FUNCTION
                best[key] = episode["score"], choices[::stride]
    return [decision for _, decisions in best.values() for decision in decisions]


def _fit(examples: Sequence[dict[str, Any]], default: Vector) -> Vector:
    """Softmax regression over each question's rows."""
    rows = np.array(
        [
            [*row, index == example["default"]]
            for example in examples
            for index, row in enumerate(example["features"])
        ],
        dtype=float,
    )
    counts = np.array([len(example["features"]) for example in examples])
    starts = np.cumsum(counts) - counts
    chosen = rows[starts + [example["answer"] for example in examples]].mean(axis=0)
    weights = default.copy()
    for _ in range(_ITERATIONS):
        scores = (rows * weights).sum(axis=1)  # not by BLAS, whose rounding depends on its threads
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), counts))
        shares = odds / np.repeat(np.add.reduceat(odds, starts), counts)
        expected = (rows * shares[:, None]).sum(axis=0) / len(examples)
        weights += _STEP * (chosen - expected - _PULL_TO_DEFAULT * (weights - default))
    # Scale changes no answer, but the noise of the rollouts is meant for a length of 1.
    scaled: Vector = weights / np.sqrt((weights * weights).sum())
    return scaled
