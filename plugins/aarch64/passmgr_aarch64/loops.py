"""The innermost natural loops of an IR function, which are those that the vectoriser considers."""

from __future__ import annotations

from dataclasses import dataclass

from passmgr import IRFunction, reverse_postorder


@dataclass(frozen=True)
class InnermostLoop:
    blocks: list[int]  # in reverse postorder, so the header comes first
    latches: list[int]
    successors: dict[int, list[int]]

    @property
    def header(self) -> int:
        return self.blocks[0]

    def always_runs(self, block: int) -> bool:
        """Whether every iteration that comes round passes through the block."""
        reached = {self.header} - {block}
        for each in self.blocks:
            if each in reached:
                reached.update(other for other in self.successors[each] if other != block)
        return reached.isdisjoint(self.latches)


def innermost_loops(function: IRFunction) -> list[InnermostLoop]:
    """In the order of their headers in the function."""
    handles, graph = function.blocks(), function.graph()
    successors = {
        handles[at]: [handles[each] for each in to] for at, to in enumerate(graph.successors)
    }
    natural = {loop.header: loop.blocks for loop in graph.loops() if loop.is_natural}
    order = reverse_postorder(graph.successors)
    found = []
    for header, blocks in sorted(natural.items()):
        if natural.keys().isdisjoint(blocks - {header}):
            body = [handles[each] for each in order if each in blocks]
            found.append(
                InnermostLoop(
                    body, [each for each in body if body[0] in successors[each]], successors
                )
            )
    return found
