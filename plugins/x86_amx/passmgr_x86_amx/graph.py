"""Dominance in a control-flow graph whose entry is node 0, by Cooper, Harvey and Kennedy."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence


class Graph:
    def __init__(self, successors: Sequence[Sequence[int]]) -> None:
        self.successors = successors
        self.order = _reverse_postorder(successors)  # of the reachable nodes
        self.rank = {node: rank for rank, node in enumerate(self.order)}
        self.predecessors: list[list[int]] = [[] for _ in successors]
        for node in self.order:
            for successor in successors[node]:
                self.predecessors[successor].append(node)
        self.parent = {0: 0}  # the immediate dominator
        changed = True
        while changed:
            changed = False
            for node in self.order[1:]:
                parent, *others = [each for each in self.predecessors[node] if each in self.parent]
                for other in others:
                    parent = self.common_dominator(parent, other)
                changed |= self.parent.get(node) != parent
                self.parent[node] = parent

    def common_dominator(self, first: int, second: int) -> int:
        while first != second:
            if self.rank[first] > self.rank[second]:
                first = self.parent[first]
            else:
                second = self.parent[second]
        return first

    def dominates(self, first: int, second: int) -> bool:
        if second not in self.rank:
            return True
        return first in self.rank and self.common_dominator(first, second) == first

    def dominators(self, node: int) -> Iterator[int]:
        """From the node's immediate dominator up to the entry."""
        while node:
            node = self.parent[node]
            yield node

    def reaching(self, nodes: Iterable[int], barrier: int = -1) -> set[int]:
        """The nodes from which some edges lead to one of these without passing the barrier."""
        found: set[int] = set()
        pending = list(nodes)
        while pending:
            for predecessor in self.predecessors[pending.pop()]:
                if predecessor != barrier and predecessor not in found:
                    found.add(predecessor)
                    pending.append(predecessor)
        return found

    def is_in_loop(self, node: int) -> bool:
        return node in self.reaching([node])


def _reverse_postorder(successors: Sequence[Sequence[int]]) -> list[int]:
    order: list[int] = []
    seen = {0}
    # Later successors first, so that the order stays close to the layout.
    path = [(0, sorted(successors[0]))]
    while path:
        waiting = path[-1][1]
        if not waiting:
            order.append(path.pop()[0])
        elif (successor := waiting.pop()) not in seen:
            seen.add(successor)
            path.append((successor, sorted(successors[successor])))
    return order[::-1]
