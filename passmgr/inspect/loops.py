"""A function's loops, as people count them: nested cycles, with one entry or with several.

Each strongly connected set of blocks is a loop. Without the edges back to its entries, what is
still strongly connected within it are its inner loops.
"""

from __future__ import annotations

from dataclasses import dataclass

from passmgr.machine.function import Block, MachineFunction

_MAX_DEPTH = 64


@dataclass(frozen=True)
class Loop:
    header: int  # its first entry block
    blocks: frozenset[int]  # those of its inner loops too
    depth: int  # 1 for an outermost loop


def find_loops(function: MachineFunction) -> list[Loop]:
    """Each loop comes before its inner loops."""
    blocks = function.blocks
    loops: list[Loop] = []
    pending = [(set(range(len(blocks))), 1)]
    while pending:
        region, depth = pending.pop()
        for cycle in _cycles(blocks, region):
            entries = {b for b in cycle if not b or not cycle.issuperset(blocks[b].predecessors)}
            header = min(entries or cycle)
            loops.append(Loop(header, frozenset(cycle), depth))
            if depth < _MAX_DEPTH:
                pending.append((cycle - entries - {header}, depth + 1))
    return sorted(loops, key=lambda loop: (loop.depth, loop.header))


def loop_depths(function: MachineFunction) -> list[int]:
    depths = [0] * len(function.blocks)
    for loop in find_loops(function):
        for block in loop.blocks:
            depths[block] = loop.depth
    return depths


def _cycles(blocks: list[Block], region: set[int]) -> list[set[int]]:
    """The strongly connected components with an edge, by Kosaraju's two walks."""
    unclaimed, cycles = set(region), []
    for root in reversed(_postorder(blocks, region)):
        if root not in unclaimed:
            continue
        unclaimed.remove(root)
        component = [root]
        for block in component:
            found = unclaimed.intersection(blocks[block].predecessors)
            unclaimed -= found
            component.extend(found)
        if len(component) > 1 or root in blocks[root].successors:
            cycles.append(set(component))
    return cycles


def _postorder(blocks: list[Block], region: set[int]) -> list[int]:
    unseen, order = set(region), []
    stack = [(-1, iter(sorted(region)))]
    while stack:
        successor = next((each for each in stack[-1][1] if each in unseen), None)
        if successor is None:
            order.append(stack.pop()[0])
        else:
            unseen.remove(successor)
            stack.append((successor, iter(blocks[successor].successors)))
    return order[:-1]
