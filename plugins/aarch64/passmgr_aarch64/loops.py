"""Finds the innermost natural loops of a graph of blocks.

An edge that goes back in reverse postorder closes a loop if its target dominates its source: that
is, if a walk backwards from the source that stops at the target never reaches the entry.
"""

from __future__ import annotations

from dataclasses import dataclass

Graph = dict[int, list[int]]


@dataclass(frozen=True)
class Loop:
    blocks: list[int]  # in reverse postorder, so the header comes first
    latches: list[int]
    successors: Graph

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


def innermost_loops(successors: Graph) -> list[Loop]:
    """In the order of their headers in the function. The graph's first block is its entry."""
    entry = next(iter(successors))
    rank = {block: number for number, block in enumerate(_reverse_postorder(successors, entry))}
    predecessors: Graph = {block: [] for block in rank}
    for block in rank:
        for successor in dict.fromkeys(successors[block]):
            predecessors[successor].append(block)
    loops = {}
    for header in filter(rank.__contains__, successors):
        latches = [block for block in predecessors[header] if rank[block] >= rank[header]]
        body = _reaching(latches, header, predecessors)
        if latches and entry not in body:
            loops[header] = Loop(sorted(body, key=rank.__getitem__), latches, successors)
    return [loop for loop in loops.values() if loops.keys().isdisjoint(loop.blocks[1:])]


def _reverse_postorder(successors: Graph, entry: int) -> list[int]:
    order, seen, path = [], {entry}, [(entry, reversed(successors[entry]))]
    while path:
        following = next((block for block in path[-1][1] if block not in seen), None)
        if following is None:
            order.append(path.pop()[0])
        else:
            seen.add(following)
            path.append((following, reversed(successors[following])))
    return order[::-1]


def _reaching(latches: list[int], header: int, predecessors: Graph) -> set[int]:
    body, waiting = {header}, list(latches)
    while waiting:
        block = waiting.pop()
        if block not in body:
            body.add(block)
            waiting += predecessors[block]
    return body
