"""Splits and spills by a `NextUsePlan`, before any interval of a crowded loop or block is assigned.

Each stretch that the plan puts in memory becomes a piece, which is spilled at once:

    %0      D--U-----------U-----------U--U     as planned, in memory around the third access
    %0      D--U                       U--U
    slot        S----------L----------L         that access is folded, or gets a reload of its own

What is left fits the registers at every instruction, and is assigned in the block's order.
"""

from __future__ import annotations

from math import inf
from typing import Final

from passmgr.analysis.crowded import CrowdedRegion, crowded_regions
from passmgr.analysis.graph import EdgeBundles
from passmgr.analysis.next_use import NextUsePlan, Stretch, Value, value_of
from passmgr.analysis.segments import covers, first_within
from passmgr.cost.prices import CrowdedPrices
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import DEBUG, PLAIN
from passmgr.regalloc.split.editor import SplitEditor
from passmgr.regalloc.split.spans import Span, spans_of
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.interval import ASSIGN, Interval
from passmgr.regalloc.state.meter import FINE_SPLITS


def regions_to_plan(function: MachineFunction, bundles: EdgeBundles) -> list[CrowdedRegion]:
    """A value that is in memory at a region's edge is so at all edges of that bundle. So a region
    is left out if one of those leads to a hotter block, or is a side exit."""
    regions = crowded_regions(function)
    hottest: dict[int, float] = {}  # by bundle
    for block in function.blocks if regions else []:
        frequency = block.frequency if block.kind == PLAIN else inf
        for bundle in bundles.around([block.id]):
            hottest[bundle] = max(frequency, hottest.get(bundle, 0.0))
    return [
        each
        for each in regions
        if max([hottest[bundle] for bundle in bundles.around(each.blocks)]) <= 1.01 * each.frequency
    ]


def split_by_next_use(allocation: Allocation, region: CrowdedRegion) -> list[Interval]:
    """Returns the pieces to spill. The other pieces are new intervals without a register."""
    if not allocation.meter.charge_to(FINE_SPLITS):
        return []
    function, starts = allocation.function, allocation.indexes.block_starts
    first, last = starts[min(region.blocks)], starts[max(region.blocks) + 1]
    present = [
        each
        for each in allocation.intervals.values()
        if each.instructions and first_within(each.segments, first, last) >= 0
    ]
    allocation.meter.steps += len(allocation.intervals) >> 2
    banks, usual = region.banks, CrowdedPrices(allocation.options.next_use_spill_cost)
    values: dict[int, Value] = {}
    for each in present:
        is_spillable = each.stage == ASSIGN and not each.subranges and each.siblings.spill_class < 0
        prices, siblings = usual if is_spillable and not each.is_protected else None, each.siblings
        value = value_of(banks, each.reg, each.class_id, siblings.constant, prices, siblings.bias)
        if value is not None:
            values[each.reg] = value
    stretches: list[Stretch] = []
    for block in [function.blocks[each] for each in region.blocks]:
        end = starts[block.id + 1] - 1
        live_out = {each.reg for each in present if covers(each.segments, end)}
        real = [each for each in block.instructions() if not each.flags & DEBUG]
        stretches.append(Stretch(real, block.frequency, live_out))
        allocation.meter.steps += len(present) + 2 * len(real)
    plan = NextUsePlan(banks, values, stretches, region.crossing)
    if not plan.crowded_banks:
        return []
    allocation.planned.update(dict.fromkeys(region.blocks, region))
    chosen = plan.in_memory_outside | {reg for reg, _ in plan.in_memory_before}
    in_memory: list[Interval] = []
    for each in present:
        if each.reg in chosen:
            allocation.renumber_if_crowded()
            in_memory += _Cutter(allocation, each, region, plan).run()
    return in_memory


class _Cutter:
    def __init__(
        self, allocation: Allocation, interval: Interval, region: CrowdedRegion, plan: NextUsePlan
    ) -> None:
        self._allocation: Final = allocation
        self._interval: Final = interval
        self._blocks: Final = set(region.blocks)
        self._plan: Final = plan
        self._split: Final = SplitEditor(allocation, interval, "next-use")
        is_outside = interval.reg in plan.in_memory_outside
        self._bundles: Final = allocation.bundles.around(region.blocks if is_outside else [])

    def run(self) -> list[Interval]:
        bundles, piece = self._allocation.bundles, self._split.new_piece()
        for span in spans_of(self._allocation, self._interval):
            enters = span.live_in and bundles.entries[span.block] in self._bundles
            leaves = span.live_out and bundles.exits[span.block] in self._bundles
            if span.block in self._blocks:
                self._cut_planned(span, piece, enters, leaves)
            elif enters and leaves and not span.uses:
                self._split.cut_whole(span, piece)
            else:
                if enters:
                    self._split.cut_head(span, piece, 0, span.end)
                if leaves:
                    self._split.cut_tail(span, piece, span.movable)
        return self._split.finish_gaps()

    def _cut_planned(self, span: Span, piece: Interval, enters: bool, leaves: bool) -> None:
        """Gap N lies before use N. A use between two gaps in memory goes to the piece too."""
        reg, uses = self._interval.reg, span.uses
        if not uses:
            if enters:
                self._split.cut_whole(span, piece)
            return
        in_memory = [(reg, each.id) in self._plan.in_memory_before for each in uses] + [leaves]
        in_memory[0] = enters
        first = 0
        while first < len(in_memory):
            last = first
            if in_memory[first]:
                while last + 1 < len(in_memory) and in_memory[last + 1]:
                    last += 1
                start = 0 if first == 1 and not span.live_in else first  # a lone definition
                end = last + 1 if last == len(uses) - 1 and not span.live_out else last
                self._split.cut_gap(span, piece, start, end)
            first = last + 1
