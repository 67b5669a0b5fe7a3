"""What bypasses ask of the allocator: a value is in one place at both ends of each.

Nearly all lead from a block's terminator into the prologue of a successor, and that holds for
every edge anyway. A value that lives through another one is pinned: it keeps one register or is
spilled everywhere, and a reload or spill then serves only the lanes of its own instruction.
"""

from __future__ import annotations

from typing import Final

from passmgr.analysis.indexes import DEAD, SlotIndexes
from passmgr.analysis.segments import covers, first_within
from passmgr.machine.constraints import Bypass
from passmgr.machine.instruction import TERMINATOR


class Bypasses:
    def __init__(self, indexes: SlotIndexes) -> None:
        function = indexes.function
        self._indexes: Final = indexes
        self._pinning: Final = [
            each
            for each in function.constraints.bypasses
            if each.sealed or not self._is_an_edge(each)
        ]

    def pins(self, segments: list[int]) -> bool:
        positions = self._indexes.positions
        for bypass in self._pinning:
            start, end = positions[bypass.start] + DEAD, positions[bypass.end]
            if bypass.sealed and first_within(segments, start, end) >= 0:
                return True
            if covers(segments, start) and covers(segments, end):
                return True
        return False

    def _is_an_edge(self, bypass: Bypass) -> bool:
        function = self._indexes.function
        start, end = function.instructions[bypass.start], function.instructions[bypass.end]
        return (
            start.flags & TERMINATOR != 0
            and end.block in function.blocks[start.block].successors
            and self._indexes.positions[end.id] < self._indexes.prologue_ends[end.block]
        )
