"""A trained policy as data, and its compilation to plain Python.

A model has linear scorers for the questions that it answers. `docs/training.md` has the format.
"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType, ModuleType
from typing import Any, Final, NamedTuple

from passmgr.advice.features import (
    COST_FEATURE_NAMES,
    COST_FEATURE_VERSION,
    FEATURE_NAMES,
    FEATURE_VERSION,
)
from passmgr.advice.questions import QUESTIONS
from passmgr.core.support.errors import PassmgrError, did_you_mean

FORMAT_NAME: Final = "passmgr-model"
FORMAT_VERSION: Final = 4
IS_DEFAULT: Final = "is_default"
BIAS: Final = "bias"
SCORERS: Final[Mapping[str, tuple[str, ...]]] = {  # by question
    "evict": ("evict",),
    "priority": ("priority",),
    "save": ("save", "evict_instead", "do_without"),
    "save_cost": ("save_cost",),
}
INPUTS: Final[Mapping[str, tuple[str, ...]]] = {  # by scorer
    "evict": (*FEATURE_NAMES, IS_DEFAULT),
    "priority": FEATURE_NAMES,
    **dict.fromkeys(SCORERS["save"], (*COST_FEATURE_NAMES, BIAS)),
    "save_cost": (BIAS,),
}
FIRST_QUESTIONS: Final = ("evict", "priority")  # all that version 1 of the format has
OWN_QUESTIONS: Final = (*FIRST_QUESTIONS, "save")  # and version 2
LLVM_QUESTIONS: Final = tuple(each.scorer for each in QUESTIONS if each.scorer and each.llvm_asks)

_MAX_BYTES: Final = 1 << 20
_MAX_WEIGHT: Final = 1e12


@dataclass(frozen=True)
class Model:
    weights: Mapping[str, Mapping[str, float]]  # by scorer and input; what is left out is 0
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made, for people
    by_weight: bool = False  # whether it orders LLVM's queue by spill weight, and not by size

    @property
    def questions(self) -> tuple[str, ...]:
        """Those that it answers. The rest are left to the advisor that it amends."""
        return tuple(each for each, scorers in SCORERS.items() if scorers[0] in self.weights)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        if os.fspath(path).lower().endswith(".onnx"):
            raise PassmgrError(
                f"{path} is an ONNX model, which only the advisor 'development' can run."
            )
        data = _read_json(path)
        check_format(data, FORMAT_NAME, FORMAT_VERSION, f"{path}", "a model of `passmgr train`")
        if data["version"] > 1:
            check_cost_features(data.get("cost_feature_version"), f"{path}")
        training = data.get("training")
        by_weight = data.get("by_weight") if data["version"] > 3 else False
        if not isinstance(by_weight, bool):
            raise PassmgrError(f"{path}: `by_weight` must be true or false.")
        weights = _read_weights(data, f"{path}")
        return cls(weights, training if isinstance(training, dict) else {}, by_weight)

    def compile(self) -> ModuleType:
        """The policy that `LearnedAdvisor` asks. Of the model, only numbers reach its code."""
        module = ModuleType("passmgr_compiled_model")
        for part in _python_parts(self):
            exec(_compiled(part), vars(module))
        return module


def _read_json(path: str | os.PathLike[str]) -> Any:
    """None if it is no JSON at all."""
    try:
        with open(path, "rb") as file:
            content = file.read(_MAX_BYTES + 1)
        if len(content) > _MAX_BYTES:
            raise PassmgrError(f"{path} is not a model: it is larger than {_MAX_BYTES >> 20} MiB.")
        return json.loads(content)
    except OSError as error:
        raise PassmgrError(f"cannot read the model {path}: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        if not error.doc.lstrip().startswith("{"):
            return None
        before, line, cause = error.doc[: error.pos].rstrip(), error.lineno, error.msg
        if before.endswith(",") and error.doc[error.pos :].startswith(("}", "]", ",")):
            line, cause = before.count("\n") + 1, "a list or map ends with a comma; remove it"
        raise PassmgrError(f"{path}:{line}: the model is not valid JSON: {cause}.") from None
    except (ValueError, RecursionError):
        return None


def check_format(data: Any, name: str, newest: int, path: str, what: str) -> None:
    if not isinstance(data, dict) or data.get("format") != name:
        raise PassmgrError(f"{path} is not {what}.")
    if data.get("version") not in range(1, newest + 1):
        raise PassmgrError(
            f"{path} has format version {data.get('version')!r}, and this passmgr reads up to"
            f" version {newest}."
        )
    if data.get("feature_version") != FEATURE_VERSION:
        raise PassmgrError(
            f"{path} is for feature version {data.get('feature_version')!r}, and this passmgr has"
            f" version {FEATURE_VERSION}. Make it again."
        )


def check_cost_features(version: object, what: str) -> None:
    if version != COST_FEATURE_VERSION:
        raise PassmgrError(
            f"{what} is for version {version!r} of the cost features, and this passmgr has version"
            f" {COST_FEATURE_VERSION}. Make it again."
        )


def _read_weights(data: dict[str, Any], path: str) -> dict[str, dict[str, float]]:
    weights = data.get("weights")
    if not isinstance(weights, dict):
        raise PassmgrError(f"{path}: `weights` must map the names of scorers to their weights.")
    questions = FIRST_QUESTIONS if data["version"] == 1 else Model(weights).questions
    if set(weights) != set(scorers_of(questions)):
        groups = [FIRST_QUESTIONS] if data["version"] == 1 else list(SCORERS.values())
        wanted = ", or ".join(" and ".join(group) for group in groups)
        raise PassmgrError(f"{path}: `weights` must have the keys {wanted}.")
    for scorer, named in weights.items():
        if not isinstance(named, dict):
            raise PassmgrError(
                f"{path}: the weights of '{scorer}' must map names of features to numbers."
            )
        for name, weight in named.items():
            if name not in INPUTS[scorer]:
                hint = did_you_mean(name, INPUTS[scorer])
                raise PassmgrError(f"{path}: '{scorer}' has no feature '{name}'.{hint}")
            if type(weight) not in (int, float) or not abs(weight) <= _MAX_WEIGHT:
                raise PassmgrError(
                    f"{path}: the weight of '{name}' must be a number within ±{_MAX_WEIGHT:g},"
                    f" not {weight!r}."
                )
    return weights


def scorers_of(questions: Sequence[str]) -> list[str]:
    return [scorer for question in questions for scorer in SCORERS[question]]


def to_json(model: Model) -> str:
    """In the oldest version that can hold it, so that older releases read it too."""
    data: dict[str, Any] = {
        "format": FORMAT_NAME,
        "version": 2 if set(model.questions) <= set(OWN_QUESTIONS) else 3,
        "feature_version": FEATURE_VERSION,
        "cost_feature_version": COST_FEATURE_VERSION,
        "training": model.training,
        "weights": model.weights,
    }
    if model.by_weight:
        data |= {"version": FORMAT_VERSION, "by_weight": True}
    return json.dumps(data, indent=2) + "\n"


def to_python(model: Model) -> str:
    """A module that imports nothing. It is the only evaluator of a model in Python."""
    return "\n\n\n".join(_python_parts(model)) + "\n"


def _python_parts(model: Model) -> Iterator[str]:
    yield (
        '"""A model, compiled by `passmgr train --compile`. Do not edit."""\n\n'
        f"FEATURE_VERSION = {FEATURE_VERSION}\n"
        f"COST_FEATURE_VERSION = {COST_FEATURE_VERSION}\n"
        f"QUESTIONS = {json.dumps(model.questions)}\n"
        f"BY_WEIGHT = {model.by_weight}"
    )
    for scorer in scorers_of(model.questions):
        further = ", is_default: bool" if IS_DEFAULT in INPUTS[scorer] else ""
        lines = [f"def {scorer}(row: tuple[float, ...]{further}) -> float:"]
        weights = model.weights[scorer]
        lines.append(f"    score = {float(weights.get(BIAS, 0.0))!r}")
        for index, name in enumerate(INPUTS[scorer]):
            if name != BIAS and weights.get(name):
                term = name if name == IS_DEFAULT else f"row[{index}]  # {name}"
                lines.append(f"    score += {float(weights[name])!r} * {term}")
        yield "\n".join([*lines, "    return score"])


@lru_cache(maxsize=32)
def _compiled(part: str) -> CodeType:
    """The rollouts of a training step differ in the scorers of only one question."""
    return compile(part, "<model>", "exec")


class WeightVector(NamedTuple):
    """A model as training sees it: the weights of each scorer's `INPUTS`, one after another."""

    questions: tuple[str, ...]
    weights: tuple[float, ...]

    def model(self) -> Model:
        numbers, scorers = iter(self.weights), scorers_of(self.questions)
        return Model({each: {name: next(numbers) for name in INPUTS[each]} for each in scorers})

    def for_bridge(self) -> list[float]:
        """Whether it answers each question of LLVM's, and then their weights.

        The bridge follows it as a model with `by_weight`.
        """
        numbers, row = iter(self.weights), [float(q in self.questions) for q in LLVM_QUESTIONS]
        for question in LLVM_QUESTIONS:
            row += [next(numbers) if question in self.questions else 0.0 for _ in INPUTS[question]]
        return row
