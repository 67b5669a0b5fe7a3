"""Runs, which keep the description of a wide register file small. See `docs/log-format.md`."""

from __future__ import annotations

import re
from typing import Any, Final

MAX_REGISTERS: Final = 1 << 16  # as in LLVM, and so also the most that a list of them holds


def numbers_in(items: list[Any]) -> list[int]:
    """Each item is a number, or a run of them: `[first, count, step]`."""
    numbers: list[int] = []
    for item in items:
        if type(item) is not list:
            numbers.append(item)
            continue
        first, count, step = item
        if len(numbers) + count > MAX_REGISTERS:
            raise ValueError("a run is too long")
        numbers.extend(range(first, first + count * step, step) if step else [first] * count)
    return numbers


def run_of(entry: list[Any]) -> tuple[Any, Any]:
    """How many registers an entry of the target's table stands for, and the step of their units."""
    return (entry[3], entry[4]) if len(entry) > 3 else (1, 0)


def names_in(first: str, count: int) -> list[str]:
    """Each number in the name grows by one from register to register."""
    if count == 1:
        return [first]
    numbers = [int(number) for number in re.findall("[0-9]+", first)]
    pattern = re.sub("[0-9]+", "%d", first.replace("%", "%%"))
    return [pattern % tuple([number + shift for number in numbers]) for shift in range(count)]
