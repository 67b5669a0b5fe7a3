"""Where an instruction could be repeated, and would give the value that its register has there."""

from __future__ import annotations

from typing import Final

from passmgr.analysis.indexes import SlotIndexes
from passmgr.machine.instruction import Instruction


class Availability:
    """It is so where, on every path, the origin is the last of the definitions.

    Those are of the register that it writes, and of the ones that it reads.
    """

    def __init__(
        self, indexes: SlotIndexes, origin: Instruction, definitions: list[Instruction]
    ) -> None:
        self._indexes: Final = indexes
        self._origin: Final = origin
        self._definitions: Final[dict[int, list[Instruction]]] = {}  # by block
        self._entering: Final[dict[int, bool]] = {}
        for each in definitions:
            self._definitions.setdefault(each.block, []).append(each)

    def reaches(self, block: int, position: int) -> bool:
        last = self._last(block, position)
        return self._enters(block) if last is None else last is self._origin

    def _last(self, block: int, end: int) -> Instruction | None:
        last: Instruction | None = None
        start = -1
        for each in self._definitions.get(block, []):
            position = self._indexes.positions[each.id]
            if each.block >= 0 and start < position < end:
                last, start = each, position
        return last

    def _enters(self, block: int) -> bool:
        blocks, starts = self._indexes.function.blocks, self._indexes.block_starts
        seen, pending = {block}, [block]
        while pending:
            target = pending.pop()
            if self._entering.get(target, False):
                continue
            is_lost = not target or target in self._entering
            for source in blocks[target].predecessors:
                last = self._last(source, starts[source + 1])
                if last is not None:
                    is_lost = is_lost or last is not self._origin or self._follows_exit(last)
                elif source not in seen:
                    seen.add(source)
                    pending.append(source)
            if is_lost:
                self._entering[block] = False
                return False
        for each in seen:
            self._entering[each] = True
        return True

    def _follows_exit(self, instruction: Instruction) -> bool:
        side_exit, positions = self._indexes.side_exits[instruction.block], self._indexes.positions
        return side_exit is not None and positions[instruction.id] > positions[side_exit.id]
