"""Where in a function its allocation costs: by loop, and by source line."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import Any, Final

from passmgr.analysis.graph import FlowGraph
from passmgr.cost.score import Score, score_function
from passmgr.machine.events import tally_in
from passmgr.machine.function import MachineFunction
from passmgr.machine.source import source_line
from passmgr.rules.loops import loops_of, place_of
from passmgr.rules.sources import sources_of

Line = tuple[str, int]
_PLURALS: Final = {"reload": "reloads", "spill": "spills", "copy": "copies", "remat": "remats"}


@dataclass(frozen=True)
class LoopCost:
    """For one call of the function, and by block frequency. Inner loops count too."""

    header: int
    depth: int
    blocks: frozenset[int]
    place: Line | None  # as a rule can name it
    frequency: float  # of its header
    score: float
    counts: dict[str, float]
    own_score: float  # this, and what follows, is without its inner loops
    own_counts: dict[str, float]
    lines: dict[Line, float]
    opcodes: Counter[str]  # of the snapshot, by which it is known again after an edit

    def to_data(self) -> dict[str, Any]:
        file, line = self.place or (None, None)
        return {
            "header": self.header,
            "depth": self.depth,
            "blocks": sorted(self.blocks),
            "file": file,
            "line": line,
            "frequency": self.frequency,
            "score": self.score,
            "own_score": self.own_score,
            **self.counts,
        }


class Costs:
    """Of an allocated function."""

    def __init__(self, function: MachineFunction) -> None:
        self._function = function
        self._scores = [0.0] * len(function.blocks)
        self._counts: list[Counter[str]] = [Counter() for _ in function.blocks]  # in one run
        self._lines: list[dict[Line, float]] = [{} for _ in function.blocks]
        if tally := tally_in(function.journal):
            self._take_tally(tally.blocks)
            return
        for instruction, _, kind, price in score_function(function, itemized=True).items or ():
            block = instruction.block
            cost = price * function.blocks[block].frequency
            self._scores[block] += cost
            self._counts[block][_PLURALS[kind]] += 1
            if line := source_line(function, instruction):
                self._lines[block][line] = self._lines[block].get(line, 0.0) + cost

    def _take_tally(self, blocks: list[list[int]]) -> None:
        """The log has only LLVM's counts for each block."""
        for block, counts in zip(self._function.blocks, blocks, strict=True):
            once = Score()
            once.add_tally(counts, 1.0)
            self._scores[block.id] = once.total * block.frequency
            self._counts[block.id].update(
                {kind: round(getattr(once, kind)) for kind in _PLURALS.values()}
            )

    def loops(self) -> list[LoopCost]:
        """The outer ones first."""
        function = self._function
        loops = FlowGraph.of(function).loops()
        innermost = {block: loop for loop in loops for block in loop.blocks}
        found = []
        for loop, in_source in zip(loops, loops_of(function, sources_of(function)), strict=True):
            blocks = sorted(loop.blocks)
            own = [each for each in blocks if innermost[each] is loop]
            original = (e for e in in_source.own if e.id < len(function.snapshot_operands))
            cost = LoopCost(
                header=loop.header,
                depth=loop.depth,
                blocks=loop.blocks,
                place=place_of(function, in_source),
                frequency=function.blocks[loop.header].frequency,
                score=sum(self._scores[each] for each in blocks),
                counts=self._counts_in(blocks),
                own_score=sum(self._scores[each] for each in own),
                own_counts=self._counts_in(own),
                lines=self.lines_in(own),
                opcodes=Counter(each.opcode for each in original if each.opcode != "COPY"),
            )
            found.append(cost)
        return found

    def lines_in(self, blocks: list[int]) -> dict[Line, float]:
        """The costliest first."""
        lines: dict[Line, float] = {}
        for block in blocks:
            for line, cost in self._lines[block].items():
                lines[line] = lines.get(line, 0.0) + cost
        return dict(sorted(lines.items(), key=lambda item: -item[1]))

    def _counts_in(self, blocks: list[int]) -> dict[str, float]:
        all_blocks = self._function.blocks
        return {
            kind: sum((self._counts[e][kind] * all_blocks[e].frequency for e in blocks), 0.0)
            for kind in _PLURALS.values()
        }
