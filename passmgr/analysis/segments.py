"""Sets of positions, each a flat sorted list: start, end, start, end. Ends are excluded.

`bisect_right` of a position is odd exactly when the position lies in a segment.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right


def covers(segments: list[int], position: int) -> bool:
    return bisect_right(segments, position) & 1 == 1


def extend(segments: list[int], start: int, end: int) -> None:
    """Add a segment that starts no earlier than the last one, and join the two if they touch."""
    if segments and segments[-1] >= start:
        if end > segments[-1]:
            segments[-1] = end
    else:
        segments.append(start)
        segments.append(end)


def union(sets: list[list[int]]) -> list[int]:
    pairs = [(each[at], each[at + 1]) for each in sets for at in range(0, len(each), 2)]
    merged: list[int] = []
    for start, end in sorted(pairs):
        extend(merged, start, end)
    return merged


def next_overlap(own: list[int], other: list[int], other_at: int) -> int:
    """The index of the first segment of `other`, from `other_at` on, that meets `own`, or -1.

    The two lists leapfrog, so a long one costs little against a short one.
    """
    own_at = 0
    while other_at < len(other):
        start = other[other_at]
        if own_at < len(own) and own[own_at + 1] <= start:
            own_at = bisect_right(own, start, own_at) & ~1
        if own_at >= len(own):
            break
        if own[own_at] < other[other_at + 1]:
            return other_at
        other_at = bisect_right(other, own[own_at], other_at) & ~1
        if other_at < len(other) and other[other_at] < own[own_at + 1]:
            return other_at
    return -1


def first_within(segments: list[int], start: int, end: int) -> int:
    """The first covered position from `start` to before `end`, or -1."""
    at = bisect_right(segments, start)
    if at & 1:
        return start
    return segments[at] if at < len(segments) and segments[at] < end else -1


def last_within(segments: list[int], end: int) -> int:
    """Where the covered positions before `end` end. There must be some."""
    at = bisect_left(segments, end)
    return end if at & 1 else segments[at - 1]
