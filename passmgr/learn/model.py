"""A trained policy as data, and its compilation to plain Python.

A model has one linear scorer for each question that it answers. `docs/training.md` has the format.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Final

from passmgr.core.errors import PassmgrError, did_you_mean
from passmgr.regalloc.features import FEATURE_NAMES, FEATURE_VERSION

FORMAT_NAME: Final = "passmgr-model"
FORMAT_VERSION: Final = 1
IS_DEFAULT: Final = "is_default"
INPUTS: Final[Mapping[str, tuple[str, ...]]] = {
    "evict": (*FEATURE_NAMES, IS_DEFAULT),
    "priority": FEATURE_NAMES,
}

_MAX_BYTES: Final = 1 << 20
_MAX_WEIGHT: Final = 1e12


@dataclass(frozen=True)
class Model:
    weights: Mapping[str, Mapping[str, float]]  # by question and input; what is left out is 0
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made, for people

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Model:
        try:
            with open(path, "rb") as file:
                data = json.loads(file.read(_MAX_BYTES))
        except OSError as error:
            raise PassmgrError(f"cannot read the model {path}: {error.strerror}.") from None
        except (ValueError, RecursionError):
            data = None
        check_format(data, FORMAT_NAME, FORMAT_VERSION, f"{path}", "a model of `passmgr train`")
        training = data.get("training")
        return cls(_read_weights(data, f"{path}"), training if isinstance(training, dict) else {})

    def compile(self) -> ModuleType:
        """The policy that `LearnedAdvisor` asks. Of the model, only numbers reach its code."""
        module = ModuleType("passmgr_compiled_model")
        exec(to_python(self), vars(module))
        return module


def check_format(data: Any, name: str, version: int, path: str, what: str) -> None:
    if not isinstance(data, dict) or data.get("format") != name:
        raise PassmgrError(f"{path} is not {what}.")
    if data.get("version") != version:
        raise PassmgrError(
            f"{path} has format version {data.get('version')!r}, and this passmgr reads version"
            f" {version}."
        )
    if data.get("feature_version") != FEATURE_VERSION:
        raise PassmgrError(
            f"{path} is for feature version {data.get('feature_version')!r}, and this passmgr has"
            f" version {FEATURE_VERSION}. Make it again."
        )


def _read_weights(data: dict[str, Any], path: str) -> dict[str, dict[str, float]]:
    weights = data.get("weights")
    if not isinstance(weights, dict) or set(weights) != set(INPUTS):
        raise PassmgrError(f"{path}: `weights` must have the keys {', '.join(INPUTS)}.")
    for question, named in weights.items():
        if not isinstance(named, dict):
            raise PassmgrError(f"{path}: the weights of '{question}' must be numbers by name.")
        for name, weight in named.items():
            if name not in INPUTS[question]:
                hint = did_you_mean(name, INPUTS[question])
                raise PassmgrError(f"{path}: '{question}' has no feature '{name}'.{hint}")
            if type(weight) not in (int, float) or not abs(weight) <= _MAX_WEIGHT:
                raise PassmgrError(
                    f"{path}: the weight of '{name}' must be a number within ±{_MAX_WEIGHT:g},"
                    f" not {weight!r}."
                )
    return weights


def to_json(model: Model) -> str:
    head = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "feature_version": FEATURE_VERSION}
    return (
        json.dumps({**head, "training": model.training, "weights": model.weights}, indent=2) + "\n"
    )


def to_python(model: Model) -> str:
    """A module that imports nothing."""
    lines = ['"""A model, compiled by `passmgr train --compile`. Do not edit."""', ""]
    lines.append(f"FEATURE_VERSION = {FEATURE_VERSION}")
    for question, inputs in INPUTS.items():
        further = ", is_default: bool" if IS_DEFAULT in inputs else ""
        lines += ["", "", f"def {question}(row: tuple[float, ...]{further}) -> float:"]
        lines.append("    score = 0.0")
        for index, name in enumerate(inputs):
            if weight := float(model.weights[question].get(name, 0.0)):
                term = name if name == IS_DEFAULT else f"row[{index}]  # {name}"
                lines.append(f"    score += {weight!r} * {term}")
        lines.append("    return score")
    return "\n".join(lines) + "\n"


def from_vector(vector: Sequence[float]) -> Model:
    """The weights of all questions' `INPUTS`, one after another."""
    numbers = iter(vector)
    return Model({key: {name: next(numbers) for name in names} for key, names in INPUTS.items()})
