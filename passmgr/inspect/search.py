"""Binary search in which some points cannot be tested."""

from __future__ import annotations

from collections.abc import Callable


def narrow(good: int, bad: int, passes: Callable[[int], bool | None]) -> tuple[int, int]:
    """The nearest good and bad points. Between them is only what `passes` answered with None."""
    skipped: set[int] = set()
    while untried := [point for point in range(good + 1, bad) if point not in skipped]:
        point = untried[len(untried) // 2]
        verdict = passes(point)
        if verdict is None:
            skipped.add(point)
        elif verdict:
            good = point
        else:
            bad = point
    return good, bad
