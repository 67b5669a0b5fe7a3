"""Which options `tune` may vary, and between what bounds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from passmgr.core.passes.names import hyphenated
from passmgr.core.passes.options import Option, describe_options
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.core.support.errors import UsageError, did_you_mean


@dataclass(frozen=True)
class OptionRange:
    key: str  # as --set takes it
    start: Any
    choices: tuple[Any, ...] = ()  # without any, it is a number
    is_whole: bool = False
    low: float = 0.0
    high: float = 0.0

    def holds(self, value: Any) -> bool:
        if self.choices:
            return value in self.choices
        return value is not None and bool(self.low <= value <= self.high)


def search_space(pipeline: Pipeline, wanted: Sequence[str]) -> list[OptionRange]:
    """Each of `wanted` is KEY or KEY=LOW:HIGH. With none, all that the advisor has bounds for."""
    owners = {spec.name: spec.options for specs in pipeline.stages.values() for spec in specs}
    owners["advisor"] = pipeline.advisor.options
    known = {
        f"{owner}.{key}": (declared, getattr(options, declared.attribute))
        for owner, options in owners.items()
        for key, declared in describe_options(options.__class__).items()
    }
    if wanted:
        return list({each.key: each for each in (_named(text, known) for text in wanted)}.values())
    found = [_dimension(key, *known[key]) for key in known if key.startswith("advisor.")]
    if not any(found):
        raise UsageError(
            f"advisor '{pipeline.advisor.name}' declares no flag, choice or number with a minimum"
            " and a maximum. Say what to search, as in --option greedy.weight-bias=5:200."
        )
    return [each for each in found if each]


def _named(text: str, known: dict[str, tuple[Option, Any]]) -> OptionRange:
    name, has_range, bounds = text.partition("=")
    spellings = {hyphenated(key): key for key in known}
    key = spellings.get(hyphenated(name if "." in name else f"advisor.{name}"))
    if key is None:
        raise UsageError(f"--option {text}: there is no such option.{did_you_mean(name, known)}")
    declared, start = known[key]
    if has_range:
        return OptionRange(key, start, (), declared.scalar is int, *_range(text, bounds, declared))
    dimension = _dimension(key, declared, start)
    if dimension is None:
        raise UsageError(
            f"--option {text}: it is {declared.expects}. Only flags, choices and numbers can be"
            f" searched; give a number's bounds as {name}=LOW:HIGH."
        )
    return dimension


def _range(text: str, bounds: str, declared: Option) -> tuple[float, float]:
    if declared.scalar not in (int, float) or declared.is_list or declared.choices:
        raise UsageError(f"--option {text}: it is {declared.expects}, which takes no bounds.")
    try:
        low, high = map(declared.scalar, bounds.split(":"))
        is_finite = math.isfinite(high - low)
    except (ValueError, OverflowError):
        low, high, is_finite = 0, 0, False
    if not (is_finite and low < high and declared.in_range(low) and declared.in_range(high)):
        raise UsageError(f"--option {text}: expected LOW:HIGH, rising, each {declared.expects}.")
    return low, high


def _dimension(key: str, declared: Option, start: Any) -> OptionRange | None:
    if declared.is_list:
        return None
    if choices := declared.choices or ((False, True) if declared.scalar is bool else ()):
        return OptionRange(key, start, (*choices, None) if declared.nullable else choices)
    low, high = declared.minimum, declared.maximum
    if declared.scalar not in (int, float) or low is None or high is None:
        return None
    is_finite = math.isfinite(high - low)
    return OptionRange(key, start, (), declared.scalar is int, low, high) if is_finite else None
