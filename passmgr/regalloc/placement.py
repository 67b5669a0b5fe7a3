"""Spill placement: in which edge bundles shall an interval be in a given register?

Uses gain from the register, and each change between register and memory costs a spill or a
reload in the block where it happens. Interference forces such changes. The cheapest answer is a
minimum cut of the graph whose nodes are the bundles and whose arcs are the blocks.
"""

from __future__ import annotations

from typing import Final

from passmgr.analysis.indexes import DEAD, USE
from passmgr.analysis.segments import first_within, last_within
from passmgr.machine.instruction import COPY, Instruction
from passmgr.regalloc.interval import Interval
from passmgr.regalloc.mincut import INFINITE, Graph, Node
from passmgr.regalloc.prices import Prices
from passmgr.regalloc.spans import Span, spans_of
from passmgr.regalloc.state import Allocation


class Layout:
    """An interval's spans, arranged by the bundles that they touch."""

    def __init__(self, allocation: Allocation, interval: Interval) -> None:
        self.allocation: Final = allocation
        self.interval: Final = interval
        self.prices: Final = Prices(allocation, interval.family)
        self.spans: Final = spans_of(allocation, interval)
        self.touching: Final[dict[int, list[int]]] = {}
        used: dict[int, None] = {}
        for index, span in enumerate(self.spans):
            bundles = [allocation.bundles.entries[span.block]] if span.live_in else []
            if span.live_out:
                bundles.append(allocation.bundles.exits[span.block])
            for bundle in bundles:
                self.touching.setdefault(bundle, []).append(index)
                if span.uses:
                    used[bundle] = None
        self.used_bundles: Final = list(used)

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


class Placement(Graph):
    """Weighs one register against memory. `obstacles` is where the register is taken."""

    def __init__(self, layout: Layout, physical: int, obstacles: list[list[int]]) -> None:
        super().__init__()
        self.layout: Final = layout
        self.physical: Final = physical
        self.gain = 0.0
        self._obstacles: Final = obstacles
        self._added: Final = [False] * len(layout.spans)

    def place(self, at_least: float) -> float:
        """Find the best region. Returns what it saves, or 0 if that is not above `at_least`."""
        sources = [self.node(bundle) for bundle in self.layout.used_bundles]
        self.gain = self.solve(sources, at_least)
        self.release()
        return self.gain

    def holds(self, bundle: int) -> bool:
        node = self.nodes.get(bundle)
        return node is not None and node.is_inside

    def first_obstacle(self, span: Span) -> int:
        first = -1
        for segments in self._obstacles:
            position = first_within(segments, span.start, span.end)
            if position >= 0 and (first < 0 or position < first):
                first = position
        return first

    def last_obstacle(self, span: Span) -> int:
        last = -1
        for segments in self._obstacles:
            if segments[0] < span.end:
                last = max(last, last_within(segments, span.end))
        return last

    def head(self, span: Span, first_obstacle: int) -> int:
        """How many of the span's uses the register can serve before the obstacle."""
        allocation, reg = self.layout.allocation, self.layout.interval.reg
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
        while first and self.layout.allocation.position(span.uses[first - 1]) >= last_obstacle:
            first -= 1
        return first

    def complete(self, node: Node) -> None:
        for index in self.layout.touching[node.key]:
            if not self._added[index]:
                self._added[index] = True
                self._add(self.layout.spans[index])
            if node.balance < -INFINITE / 2:
                break

    def _add(self, span: Span) -> None:
        bundles = self.layout.allocation.bundles
        first = self.first_obstacle(span)
        if first < 0 and span.live_in and span.live_out:
            entry, leave = bundles.entries[span.block], bundles.exits[span.block]
            self._add_passage(span, self.node(entry), self.node(leave))
            return
        if span.live_in:
            if first < 0:
                gain = self._gain_of_whole(span)
            elif first <= span.top_position:
                gain = -INFINITE
            else:
                gain = self._gain_of_head(span, self.head(span, first))
            self.node(bundles.entries[span.block]).balance += gain
        if span.live_out:
            last = -1 if first < 0 else self.last_obstacle(span)
            if first < 0:
                gain = self._gain_of_whole(span)
            elif last > span.bottom_position:
                gain = -INFINITE
            else:
                gain = self._gain_of_tail(span, self.tail(span, last))
            self.node(bundles.exits[span.block]).balance += gain

    def _add_passage(self, span: Span, entry: Node, leave: Node) -> None:
        """The value is live through the block, and nothing is in the way."""
        prices = self.layout.prices
        store, reload = prices.store(span.frequency), prices.reload(span.frequency)
        if not span.uses:
            self.connect(entry, leave, store, reload)
            return
        entry.balance += reload + self.layout.cost_of_calls(span)
        if span.writes:
            leave.balance += store
        else:
            self.connect(entry, leave, store, 0.0)

    def _gain_of_whole(self, span: Span) -> float:
        prices = self.layout.prices
        move = prices.reload(span.frequency) if span.live_in else prices.store(span.frequency)
        return move + self.layout.cost_of_calls(span)

    def _gain_of_head(self, span: Span, count: int) -> float:
        prices = self.layout.prices
        store = prices.store(span.frequency)
        if not span.uses or count < len(span.uses):
            return -store
        return prices.reload(span.frequency) - (store if span.live_out and not span.writes else 0.0)

    def _gain_of_tail(self, span: Span, first: int) -> float:
        prices = self.layout.prices
        if not span.uses or first > 0:
            return -prices.reload(span.frequency)
        return prices.store(span.frequency) if span.writes else 0.0


class HintPlacement(Placement):
    """Weighs a hinted register against another one that is free throughout."""

    def _add_passage(self, span: Span, entry: Node, leave: Node) -> None:
        half = self._saved(span, span.uses) / 2
        change = max(self.layout.prices.copy(span.frequency) - half, 0.0)
        entry.balance += half
        leave.balance += half
        self.connect(entry, leave, change, change)

    def _gain_of_whole(self, span: Span) -> float:
        return self._saved(span, span.uses)

    def _gain_of_head(self, span: Span, count: int) -> float:
        return self._saved(span, span.uses[:count]) - self.layout.prices.copy(span.frequency)

    def _gain_of_tail(self, span: Span, first: int) -> float:
        return self._saved(span, span.uses[first:]) - self.layout.prices.copy(span.frequency)

    def _saved(self, span: Span, uses: list[Instruction]) -> float:
        """What the copies among these uses cost that vanish in the hinted register."""
        function, reg = self.layout.allocation.function, self.layout.interval.reg
        copies = 0
        for use in uses:
            if use.flags & COPY:
                own, other = use.operands[0], use.operands[1]
                if other.reg == reg:
                    own, other = other, own
                whole = function.assignment[~other.reg] if other.reg < 0 else other.reg
                part = function.registers.subregister(self.physical, own.sub)
                copies += int(
                    whole > 0 and part == function.registers.subregister(whole, other.sub)
                )
        return copies * self.layout.prices.copy(span.frequency)
