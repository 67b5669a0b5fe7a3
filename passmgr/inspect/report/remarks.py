"""Spills, reloads and copies by loop, as LLVM's optimisation remarks in YAML.

The remarks have the names and keys of those of LLVM's greedy allocator. As there, a loop includes
its inner loops, and a cost is a count weighted by block frequency.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from passmgr.analysis.graph import FlowGraph
from passmgr.core.support.atomic import write_atomically
from passmgr.core.support.file_kinds import REMARKS, require_output
from passmgr.inspect.explain.history import History
from passmgr.log.format import FunctionEntry
from passmgr.log.reader import LogReader
from passmgr.machine.function import MachineFunction

# In the order of a tally's counts: our name, LLVM's keys for the count and the cost, its words.
_KINDS = (
    ("reload", "NumReloads", "TotalReloadsCost", "reloads", "reloads"),
    ("spill", "NumSpills", "TotalSpillsCost", "spills", "spills"),
    ("copy", "NumVRCopies", "TotalCopiesCost", "virtual registers copies", "copies"),
)


def write_remarks(
    log: LogReader, entries: Iterable[FunctionEntry], path: str | os.PathLike[str]
) -> None:
    require_output(path, REMARKS)
    documents: list[str] = []
    for entry in entries:
        recorded = log.read(entry)
        if not recorded.failed:
            history = History(recorded)
            with recorded.making_sense():
                documents.extend(map(_document, _remarks(history)))
            history.function.release()
    write_atomically(path, "".join(documents).encode())


def _document(remark: dict[str, Any]) -> str:
    text = yaml.safe_dump(remark, sort_keys=False, allow_unicode=True, width=1 << 20)
    return f"--- !Missed\n{text}...\n"


def _remarks(history: History) -> Iterator[dict[str, Any]]:
    function = history.function
    counts = _counts_by_block(history)
    regions = [
        ("Loop", "loop", loop.header, loop.blocks) for loop in FlowGraph.of(function).loops()
    ]
    regions.append(("", "function", 0, frozenset(range(len(function.blocks)))))
    for prefix, noun, header, blocks in regions:
        arguments: list[dict[str, str]] = []
        for column in (1, 0, 2):
            _, count_key, cost_key, counted, costed = _KINDS[column]
            if count := sum(counts[block][column] for block in blocks):
                cost = sum(counts[b][column] * function.blocks[b].frequency for b in sorted(blocks))
                arguments += [{count_key: str(count)}, {"String": f" {counted} "}]
                arguments += [{cost_key: f"{cost:e}"}, {"String": f" total {costed} cost "}]
        if arguments:
            yield {
                "Pass": "regalloc",
                "Name": f"{prefix}SpillReloadCopies",
                **_debug_location(function, [header, *sorted(blocks)]),
                "Function": function.name,
                "Args": [*arguments, {"String": f"generated in {noun}"}],
            }


def _counts_by_block(history: History) -> list[list[int]]:
    if history.tally:
        return history.tally.blocks
    counts = [[0] * len(_KINDS) for _ in history.function.blocks]
    columns = {kind[0]: column for column, kind in enumerate(_KINDS)}
    for charge in history.charges:
        if charge.kind in columns:
            counts[charge.block][columns[charge.kind]] += 1
    return counts


def _debug_location(function: MachineFunction, blocks: list[int]) -> dict[str, Any]:
    for block in blocks if function.locations else ():
        for instruction in function.blocks[block].instructions():
            if instruction.location >= 0 and instruction.variable < 0:
                file, line = function.locations[instruction.location]
                return {"DebugLoc": {"File": file, "Line": line, "Column": 0}}
    return {}
