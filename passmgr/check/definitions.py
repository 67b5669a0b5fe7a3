"""Tells whether the baseline gives a value any particular bits at a point.

It is asked only when an obligation breaks. In a right allocation that happens to undefined values
alone, so the search is rare, and it remembers where it has found nothing.
"""

from __future__ import annotations

from typing import Final

from passmgr.check.alignment import Alignment
from passmgr.check.flow import Flow
from passmgr.machine.instruction import UNDEF


class Definitions:
    def __init__(self, alignment: Alignment, flow: Flow) -> None:
        self.alignment: Final = alignment
        self.flow: Final = flow
        self._positions: Final[dict[int, dict[int, list[int]]]] = {}  # by value and block
        self._searched: Final[dict[int, dict[int, int]]] = {}  # lanes, by value and exit

    def reach(self, value: int, lanes: int, block: int, position: int) -> bool:
        """Whether, on some path, one of the lanes is defined after `position` steps of the block.

        The proof must end at the first yes, as the search is then left unfinished.
        """
        if not self._positions:
            self._index()
        positions = self._positions.get(value)
        if positions is None:
            return False
        searched = self._searched.setdefault(value, {})
        points = [(block, position, lanes)]
        while points:
            block, position, lanes = points.pop()
            for index in reversed(positions.get(block, [])):
                if index < position and lanes:
                    defined, ended = self._effect(value, block, index)
                    if lanes & defined:
                        return True
                    lanes &= ~ended
            for source in self.flow.sources[block]:
                known = searched.get(source.id, 0)
                if lanes & ~known:
                    searched[source.id] = known | lanes
                    points.append((source.block, source.position, lanes & ~known))
        return False

    def _effect(self, value: int, block: int, index: int) -> tuple[int, int]:
        """The lanes that a step gives a value, and those whose earlier value it ends."""
        step = self.alignment.steps[block][index]
        defined = ended = 0
        for operand in self.alignment.operands[step.id]:
            if operand.reg == value and operand.is_def:
                lanes = self.alignment.lanes(value, operand.sub)
                ended |= -1 if operand.flags & UNDEF else lanes
                if not self.alignment.leaves_undefined(step, operand):
                    defined |= lanes
        return defined, ended

    def _index(self) -> None:
        for block, steps in enumerate(self.alignment.steps):
            for index, step in enumerate(steps):
                if step.id >= self.alignment.first_inserted:
                    continue
                for operand in self.alignment.operands[step.id]:
                    if operand.reg < 0 and operand.is_def:
                        by_block = self._positions.setdefault(operand.reg, {})
                        by_block.setdefault(block, []).append(index)
