"""Edge bundles: the ends of blocks that edges tie together.

No code can go on an edge, so a value has one location throughout a bundle.
"""

from __future__ import annotations

from typing import Final

from passmgr.machine.function import MachineFunction


class DisjointSets:
    def __init__(self, size: int) -> None:
        self._parents: Final = list(range(size))

    def find(self, item: int) -> int:
        parents = self._parents
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    def join(self, first: int, second: int) -> None:
        first, second = self.find(first), self.find(second)
        self._parents[max(first, second)] = min(first, second)


class EdgeBundles:
    def __init__(self, function: MachineFunction) -> None:
        ends = DisjointSets(2 * len(function.blocks))
        for block in function.blocks:
            for successor in block.successors:
                ends.join(2 * block.id + 1, 2 * successor)
        self.entries: Final = [ends.find(2 * block.id) for block in function.blocks]
        self.exits: Final = [ends.find(2 * block.id + 1) for block in function.blocks]
