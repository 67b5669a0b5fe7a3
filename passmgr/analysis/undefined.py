"""Finds the stretches of a live range that a real definition may reach.

An `IMPLICIT_DEF`, or an `undef` definition of other lanes, starts a value that may be any bits. In
divergent code those are many and long, and need no register until a real value may have joined.
Only interference skips them: a split must keep such a definition with its uses, or an older value
would seem to reach those.
"""

from __future__ import annotations

from passmgr.analysis.indexes import DEAD, USE, SlotIndexes
from passmgr.analysis.segments import extend
from passmgr.machine.instruction import Instruction


def maybe_defined(
    indexes: SlotIndexes, live_in: list[int], definitions: list[Instruction], is_real: list[bool]
) -> list[int]:
    """The positions that a real one of the definitions, given in order, may reach."""
    blocks, starts = indexes.function.blocks, indexes.block_starts
    last_is_real: dict[int, bool] = {}
    for at in range(len(definitions)):
        last_is_real[definitions[at].block] = is_real[at]
    live, entered = set(live_in), set[int]()
    pending = [block for block, real in last_is_real.items() if real]
    while pending:
        for successor in blocks[pending.pop()].successors:
            if successor in live and successor not in entered:
                entered.add(successor)
                if successor not in last_is_real:
                    pending.append(successor)

    segments: list[int] = []
    at = 0
    for block in sorted(entered | set(last_is_real)):
        start = starts[block] if block in entered else -1
        while at < len(definitions) and definitions[at].block == block:
            position = indexes.positions[definitions[at].id]
            # Each definition keeps its own moment, which LLVM takes for a write.
            extend(segments, position if start < 0 else start, position + DEAD)
            start = position + USE if is_real[at] else -1
            at += 1
        if start >= 0:
            extend(segments, start, starts[block + 1])
    return segments
