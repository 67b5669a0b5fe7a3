"""The live intervals that the pass asks about, each computed at most once.

The pass takes all its decisions before it edits a copy, so no interval goes stale while it is
needed. Whoever wants one after the pass computes it once more, however many edits touched it.
"""

from __future__ import annotations

from passmgr import Instruction, LiveIntervals, LiveRange, MachineFunction, SlotIndexes
from passmgr.machine.instruction import ALL_LANES


class Liveness:
    def __init__(self, function: MachineFunction) -> None:
        self._index_lanes = function.registers.index_lanes
        self._indexes = SlotIndexes(function)
        self._intervals = LiveIntervals(self._indexes)
        self._ranges: dict[int, list[LiveRange]] = {}
        self._fragile: dict[int, bool] = {}

    def into(self, block: int, reg: int) -> bool:
        return self._covers(reg, ALL_LANES, self._indexes.block_starts[block])

    def before(self, instruction: Instruction, reg: int, sub: int = 0) -> bool:
        return self._covers(reg, self._index_lanes[sub], self._indexes.positions[instruction.id])

    def after(self, instruction: Instruction, reg: int, sub: int = 0) -> bool:
        position = self._indexes.after(instruction)
        return self._covers(reg, self._index_lanes[sub], position)

    def may_fall_apart(self, reg: int) -> bool:
        """Whether the register's life starts in several places and has more than one reader."""
        if reg not in self._fragile:
            mentions = self._intervals.mentions[reg]
            readers = sum(each.reads(reg) for each in mentions)
            self._fragile[reg] = readers > 1 and len(mentions) - readers > 1
        return self._fragile[reg]

    def _covers(self, reg: int, lanes: int, position: int) -> bool:
        if reg not in self._ranges:
            parts = self._intervals.by_lanes(self._intervals.mentions.get(reg, []), reg)
            self._ranges[reg] = parts or [self._intervals.of_register(reg)]
        return any(part.lanes & lanes and part.covers(position) for part in self._ranges[reg])
