"""Finds the hot loops and long blocks whose own values outnumber the registers."""

from __future__ import annotations

from typing import Final

from passmgr.analysis.graph import FlowGraph
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.analysis.next_use import NextUsePlan, Stretch, Value, value_of
from passmgr.analysis.pressure import RegisterBanks
from passmgr.cost.prices import CrowdedPrices
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import CALL, DEBUG, READS_STATE, REMATERIALIZABLE

LONG_BLOCK: Final = 24  # instructions; a shorter loop has few choices
LARGEST_FUNCTION: Final = 6000  # instructions; beyond that, a second allocation takes too long
_MOST_BLOCKS: Final = 4  # of a loop that is planned as one
_PRICES: Final = CrowdedPrices()
_HOT: Final = 0.1  # of the highest frequency in the function


class CrowdedRegion:
    """A simple loop, or one block. Values that only pass through it are left out."""

    def __init__(self, liveness: LiveIntervals, blocks: list[int], crossing: float) -> None:
        function = liveness.function
        self.blocks: Final = blocks
        self.crossing: Final = crossing  # how often it is entered
        self.frequency: Final = max([function.blocks[each].frequency for each in blocks])
        self.banks: Final = RegisterBanks(function)
        self.values: Final[dict[int, Value]] = {}
        self.stretches: Final[list[Stretch]] = []
        mentioned: set[int] = set()
        for block in [function.blocks[each] for each in blocks]:
            real = [each for each in block.instructions() if not each.flags & DEBUG]
            self.stretches.append(Stretch(real, block.frequency, set()))
            for instruction in real:
                mentioned.update([each.reg for each in instruction.operands if each.reg < 0])
        if self._may_overflow(function, mentioned):
            for reg in sorted(mentioned):
                self._add_value(liveness, reg)
        self.plan: Final = self.plan_for(self.stretches if self.values else [])

    def plan_for(self, stretches: list[Stretch]) -> NextUsePlan:
        return NextUsePlan(self.banks, self.values, stretches, self.crossing)

    def _may_overflow(self, function: MachineFunction, mentioned: set[int]) -> bool:
        left = list(self.banks.sizes)
        for reg in mentioned:
            bank, width = self.banks.of_class[function.classes[~reg]]
            if bank >= 0:
                left[bank] -= width
        return any(left[bank] < 0 for bank in range(len(left)))

    def _add_value(self, liveness: LiveIntervals, reg: int) -> None:
        definitions = [each for each in liveness.mentions[reg] if each.defines(reg)]
        kind = definitions[0].flags & (REMATERIALIZABLE | READS_STATE) if definitions else 0
        constant = definitions[0] if len(definitions) == 1 and kind == REMATERIALIZABLE else None
        value = value_of(self.banks, reg, liveness.function.classes[~reg], constant, _PRICES)
        if value is not None:
            self.values[reg] = value
            live, starts = liveness.of_register(reg), liveness.indexes.block_starts
            for at in range(len(self.blocks) if live.live_in else 0):
                if live.covers(starts[self.blocks[at] + 1] - 1):
                    self.stretches[at].live_out.add(reg)


def crowded_regions(function: MachineFunction) -> list[CrowdedRegion]:
    """The hottest first. None has a call."""
    is_plain = len(function.instructions) >= LONG_BLOCK and not _has_rules_for_moves(function)
    candidates = _candidates(function) if is_plain else []
    if not candidates:
        return []
    liveness = LiveIntervals(SlotIndexes(function))
    regions = [CrowdedRegion(liveness, blocks, crossing) for blocks, crossing in candidates]
    crowded = [each for each in regions if each.plan.cost > 0.0]
    return sorted(crowded, key=lambda each: -each.frequency)


def _has_rules_for_moves(function: MachineFunction) -> bool:
    """A plan takes any register for as good as another, and any place for a spill as legal."""
    constraints = function.constraints
    return bool(
        function.optnone
        or function.bars_stack
        or function.returns_twice
        or function.restrictions
        or constraints.bypasses
        or constraints.subreg_classes
        or constraints.move_costs
        or constraints.shapes
        or constraints.budgets
    )


def _candidates(function: MachineFunction) -> list[tuple[list[int], float]]:
    blocks = function.blocks
    sizes = [0] * len(blocks)
    with_calls: set[int] = set()
    for each in function.instructions:
        if each.block >= 0 and not each.flags & DEBUG:
            sizes[each.block] += 1
            if each.flags & CALL:
                with_calls.add(each.block)
    least = _HOT * max([block.frequency for block in blocks])
    hot = [each for each in blocks if each.frequency >= least and each.id not in with_calls]
    if sum(sizes) > LARGEST_FUNCTION or not any(2 * sizes[each.id] >= LONG_BLOCK for each in hot):
        return []
    found: list[tuple[list[int], float]] = []
    taken: set[int] = set()
    for loop in reversed(FlowGraph.of(function).loops()):
        members, header = sorted(loop.blocks), blocks[loop.header]
        is_simple = loop.is_natural and len(members) <= _MOST_BLOCKS
        if not is_simple or not taken.isdisjoint(members) or not with_calls.isdisjoint(members):
            continue
        taken.update(members)
        if header.frequency >= least and sum([sizes[each] for each in members]) >= LONG_BLOCK:
            entries = [blocks[each] for each in header.predecessors if each not in loop.blocks]
            found.append((members, sum([each.frequency for each in entries], 0.0)))
    for block in hot:
        if sizes[block.id] >= 2 * LONG_BLOCK and block.id not in taken:
            found.append(([block.id], block.frequency))
    return found
