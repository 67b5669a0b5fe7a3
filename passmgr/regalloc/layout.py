"""An interval's spans, and what it costs there without a register of its own."""

from __future__ import annotations

from typing import Final

from passmgr.analysis.indexes import USE
from passmgr.machine.target import preserves
from passmgr.regalloc.interval import Interval
from passmgr.regalloc.prices import Prices, has_dear_copies
from passmgr.regalloc.spans import Span, spans_of
from passmgr.regalloc.state import Allocation


class Layout:
    def __init__(self, allocation: Allocation, interval: Interval) -> None:
        self.allocation: Final = allocation
        self.interval: Final = interval
        self.prices: Final = Prices(allocation, interval.family)
        self.spans: Final = spans_of(allocation, interval)

    def cost_in_memory(self) -> float:
        """The cost if the value is in memory between blocks, and in some register within them."""
        cost = 0.0
        for span in self.spans:
            if span.uses and span.live_in:
                cost += self.prices.reload(span.frequency)
            if span.writes and span.live_out:
                cost += self.prices.store(span.frequency)
            cost += self.cost_of_calls(span)
        return cost

    def cost_of_calls(self, span: Span) -> float:
        """What the calls within the span add, unless the register survives them."""
        if not span.calls_between:
            return 0.0
        store = self.prices.store(span.frequency) if span.writes and not span.live_out else 0.0
        return span.calls_between * self.prices.reload(span.frequency) + store

    def reloads_anyway(self, span: Span, use: int) -> bool:
        """Whether a call just before this use of the span leaves no register to keep the value.

        It is asked only where moves are dear: other values mostly have a callee-saved register.
        """
        if not span.calls_between or not use or not has_dear_copies(self.interval.family):
            return False
        allocation = self.allocation
        between = [allocation.position(each) + USE for each in span.uses[use - 1 : use + 1]]
        masks = allocation.matrix.masks_across(between)
        for physical in allocation.orders[self.interval.class_id]:
            if all(preserves(mask, physical) for mask in masks):
                return False
        return True

    def cost_of_spilling(self) -> float:
        """The cost if every use goes to memory."""
        cost = 0.0
        for span in self.spans:
            for use in span.uses:
                if use.reads(self.interval.reg):
                    cost += self.prices.reload(span.frequency)
                if use.defines(self.interval.reg):
                    cost += self.prices.store(span.frequency)
        return cost
