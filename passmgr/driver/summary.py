"""What a run or a replay did, in sum."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from passmgr.check.score import score_function
from passmgr.core.manager import Timing
from passmgr.machine.events import usage_in
from passmgr.machine.function import MachineFunction


@dataclass
class RunSummary:
    allocator: str  # the pipeline's name, or "llvm"
    functions: int = 0
    unallocated: int = 0
    spilling: int = 0
    score: float = 0.0
    left_to_llvm: list[str] = field(default_factory=list)  # register classes
    timings: list[Timing] = field(default_factory=list)
    usage: dict[str, dict[str, Any]] = field(default_factory=dict)  # by function

    def __post_init__(self) -> None:
        self._last = ("", "")  # name and stage
        self._counted = (False, False)  # whether that function counts as unallocated, as spilling

    def add(self, function: MachineFunction, *, allocated: bool) -> None:
        """A function's stages come one after another, and count as one function."""
        was_unallocated = had_spilled = False
        if self._last[0] == function.name and self._last[1] != function.stage:
            was_unallocated, had_spilled = self._counted
        else:
            self.functions += 1
        spilled = had_spilled
        if allocated:
            score = score_function(function)
            spilled |= score.spilled
            self.score += score.total
        self.unallocated += (not allocated) - was_unallocated
        self.spilling += spilled - had_spilled
        self._last, self._counted = (function.name, function.stage), (not allocated, spilled)
        if usage := usage_in(function.journal):
            self.usage[function.name] = usage
