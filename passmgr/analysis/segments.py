"""Sets of positions, each a flat sorted list: start, end, start, end. Ends are excluded.

The `rank` of a position is odd exactly when the position lies in a segment.
"""

from __future__ import annotations

from bisect import bisect_right
from types import FunctionType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mypy_extensions import i64


def rank(positions: list[int], position: int, low: int) -> int:
    """How many of the sorted positions are not above this one, given that `low` are not.

    This is `bisect_right`. Compiled, it is several times faster than the call to that.
    """
    first: i64 = low
    end: i64 = len(positions)
    while first < end:
        middle = (first + end) >> 1
        if position < positions[middle]:
            end = middle
        else:
            first = middle + 1
    return first


if isinstance(rank, FunctionType):  # not compiled, and then the library's is the faster one
    globals()["rank"] = bisect_right


def rank_near(positions: list[int], position: int, guess: int) -> int:
    """The `rank`, found quickly if it is the guess or a little more."""
    at: i64 = guess
    if at and position < positions[at - 1]:
        return rank(positions, position, 0)
    for _ in range(4):
        if at == len(positions) or position < positions[at]:
            return at
        at += 1
    return rank(positions, position, at)


def covers(segments: list[int], position: int) -> bool:
    return rank(segments, position, 0) & 1 == 1


def extend(segments: list[int], start: int, end: int) -> None:
    """Add a segment that starts no earlier than the last one, and join the two if they touch."""
    if segments and segments[-1] >= start:
        if end > segments[-1]:
            segments[-1] = end
    else:
        segments.append(start)
        segments.append(end)


def union(sets: list[list[int]]) -> list[int]:
    merged: list[int] = []
    for other in sets:
        if not other:
            continue
        own, merged = merged, []
        own_at = other_at = 0
        while own_at < len(own) or other_at < len(other):
            if other_at == len(other) or (own_at < len(own) and own[own_at] <= other[other_at]):
                extend(merged, own[own_at], own[own_at + 1])
                own_at += 2
            else:
                extend(merged, other[other_at], other[other_at + 1])
                other_at += 2
    return merged


def intersection(first: list[int], second: list[int]) -> list[int]:
    shared: list[int] = []
    first_at = second_at = 0
    while first_at < len(first) and second_at < len(second):
        start = max(first[first_at], second[second_at])
        end = min(first[first_at + 1], second[second_at + 1])
        if start < end:
            extend(shared, start, end)
        if first[first_at + 1] == end:
            first_at += 2
        else:
            second_at += 2
    return shared


def next_overlap(own: list[int], other: list[int], other_at: int) -> int:
    """The index of the first segment of `other`, from `other_at` on, that meets `own`, or -1.

    The two lists leapfrog, so a long one costs little against a short one.
    """
    own_at = 0
    while other_at < len(other):
        start = other[other_at]
        if own_at < len(own) and own[own_at + 1] <= start:
            own_at = rank(own, start, own_at) & ~1
        if own_at >= len(own):
            break
        if own[own_at] < other[other_at + 1]:
            return other_at
        other_at = rank(other, own[own_at], other_at) & ~1
        if other_at < len(other) and other[other_at] < own[own_at + 1]:
            return other_at
    return -1


def first_within(segments: list[int], start: int, end: int) -> int:
    """The first covered position from `start` to before `end`, or -1."""
    at = rank(segments, start, 0)
    if at & 1:
        return start
    return segments[at] if at < len(segments) and segments[at] < end else -1
