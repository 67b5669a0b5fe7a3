"""Trial moves of intervals in the matrix, which a search can take back. None is journalled."""

from __future__ import annotations

from typing import Final

from passmgr.regalloc.interval import Interval
from passmgr.regalloc.state import Allocation


class Trail:
    def __init__(self, allocation: Allocation) -> None:
        self._allocation: Final = allocation
        self.moves: Final[list[tuple[Interval, int]]] = []  # each with the old register

    def move(self, interval: Interval, physical: int) -> None:
        """To a register, or with 0 to none."""
        self.moves.append((interval, interval.physical))
        self._allocation.matrix.move(interval, physical)

    def undo(self, length: int) -> None:
        """Take back all but the first moves."""
        while len(self.moves) > length:
            interval, old = self.moves.pop()
            self._allocation.matrix.move(interval, old)

    def moved(self) -> list[Interval]:
        return list({each.reg: each for each, _ in self.moves}.values())
