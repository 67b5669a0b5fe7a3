"""Splitting of intervals that span blocks: around a region, or around each block."""

from __future__ import annotations

from passmgr.regalloc.interval import ASSIGN, SPILL, SPLIT, Interval
from passmgr.regalloc.placement import HintPlacement, Layout, Placement
from passmgr.regalloc.prices import callee_save_cost
from passmgr.regalloc.spans import Span, spans_of
from passmgr.regalloc.split import Split, widest_class
from passmgr.regalloc.state import Allocation


def best_placement(layout: Layout, may_save_registers: bool) -> Placement | None:
    """The register, and the region for it, that saves most over keeping the value in memory."""
    allocation, interval = layout.allocation, layout.interval
    matrix = allocation.matrix
    first_use: float = allocation.options.csr_first_time_cost * callee_save_cost(allocation)
    best: Placement | None = None
    best_gain = 0.0
    hints = allocation.hinted_registers(interval)
    order = [each for each in allocation.orders[interval.class_id] if each not in hints]
    for physical in hints + order:
        price = 0.0
        if matrix.is_unused_callee_saved(physical):
            if not may_save_registers:
                continue
            price = first_use
        placement = Placement(layout, physical, matrix.obstacles(physical))
        if placement.place(best_gain * 1.0001 + price) > 0.0:
            best, best_gain = placement, placement.gain - price
    return best


def split_region(placement: Placement, reason: str) -> list[Interval]:
    """Cut out the region. What is left may be split again, around another register's region."""
    allocation, interval = placement.layout.allocation, placement.layout.interval
    interval.rounds += 1
    again = interval.rounds < allocation.options.region_split_rounds
    return _cut(placement, reason, not again, SPLIT if again else SPILL)


def split_for_hint(allocation: Allocation, interval: Interval, physical: int) -> list[Interval]:
    """Use the hinted register where it saves more copies than it takes. Empty if nowhere."""
    layout = Layout(allocation, interval)
    placement = HintPlacement(layout, physical, allocation.matrix.obstacles(physical))
    if placement.place(layout.prices.copy(0.01)) <= 0.0:
        return []
    interval.rounds += 1
    return _cut(placement, "hint", False, ASSIGN)


def split_blocks(allocation: Allocation, interval: Interval) -> list[Interval]:
    """Give each block's uses a piece of their own. Empty if that would change nothing."""
    split = Split(allocation, interval, "block")
    cuts = 0
    for span in spans_of(allocation, interval):
        cuts += _isolate(allocation, interval, split, span, 0, len(span.uses))
    return split.finish(0, SPILL) if cuts else []


def _cut(placement: Placement, reason: str, isolate: bool, remainder_stage: int) -> list[Interval]:
    allocation, interval = placement.layout.allocation, placement.layout.interval
    split = Split(allocation, interval, reason)
    region = split.new_piece()
    region.preferred = placement.physical
    region.rounds = interval.rounds if reason == "hint" else 0
    for span in placement.layout.spans:
        enters = span.live_in and placement.holds(allocation.bundles.entries[span.block])
        leaves = span.live_out and placement.holds(allocation.bundles.exits[span.block])
        head, tail = 0, len(span.uses)
        obstacle = placement.first_obstacle(span) if enters or leaves else -1
        if (
            obstacle < 0
            and (enters or leaves)
            and (enters, leaves) == (span.live_in, span.live_out)
        ):
            split.cut_whole(span, region)
            continue
        if enters:
            head = span.movable if obstacle < 0 else placement.head(span, obstacle)
            # An obstacle that begins within an instruction leaves no room for a copy after it.
            split.cut_head(span, region, head, span.end if obstacle < 0 else obstacle & ~3)
        if leaves:
            tail = 0 if obstacle < 0 else placement.tail(span, placement.last_obstacle(span))
        if isolate:
            _isolate(allocation, interval, split, span, head, tail)
        if leaves:
            split.cut_tail(span, region, tail)
    return split.finish(placement.physical, remainder_stage)


def _isolate(
    allocation: Allocation, interval: Interval, split: Split, span: Span, first: int, end: int
) -> int:
    """Cut out these uses, if a register of their own can do more for them than a spill does."""
    end = min(end, span.movable)
    uses = span.uses[first:end]
    if not uses:
        return 0
    if len(uses) == 1:
        largest = allocation.function.convention.largest[interval.class_id]
        narrow = widest_class(allocation, interval, uses)
        if len(allocation.orders[narrow]) >= len(allocation.orders[largest]):
            return 0
    split.cut_run(span, first, end)
    return 1
