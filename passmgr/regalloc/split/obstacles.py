"""Where one register is taken, and which of an interval's uses it could serve all the same."""

from __future__ import annotations

from typing import Final

from passmgr.analysis.indexes import DEAD, USE
from passmgr.analysis.segments import first_within, last_within
from passmgr.regalloc.split.spans import Span, SpanCosts


class Obstacles:
    def __init__(self, span_costs: SpanCosts, physical: int) -> None:
        self.span_costs: Final = span_costs
        self.physical: Final = physical
        self._sets: Final = span_costs.allocation.matrix.obstacles(physical)

    def first(self, span: Span) -> int:
        first = -1
        for segments in self._sets:
            position = first_within(segments, span.start, span.end)
            if position >= 0 and (first < 0 or position < first):
                first = position
        return first

    def last(self, span: Span) -> int:
        last = -1
        for segments in self._sets:
            if segments[0] < span.end:
                last = max(last, last_within(segments, span.end))
        return last

    def head(self, span: Span, first_obstacle: int) -> int:
        """How many of the span's uses the register can serve before the obstacle."""
        allocation, reg = self.span_costs.allocation, self.span_costs.interval.reg
        count = 0
        while count < span.movable:
            use = span.uses[count]
            needed_until = allocation.position(use) + (DEAD + 1 if use.defines(reg) else USE)
            if needed_until > first_obstacle:
                break
            count += 1
        return count

    def tail(self, span: Span, last_obstacle: int) -> int:
        """The first of the span's uses that the register can serve after the obstacle."""
        first = len(span.uses)
        while first and self.span_costs.allocation.position(span.uses[first - 1]) >= last_obstacle:
            first -= 1
        return first
