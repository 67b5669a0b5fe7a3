"""What a run or a replay did, in sum."""

from __future__ import annotations

from dataclasses import dataclass, field

from passmgr.check.score import score_function
from passmgr.core.manager import Timing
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

    def add(self, function: MachineFunction, *, allocated: bool) -> None:
        self.functions += 1
        if not allocated:
            self.unallocated += 1
            return
        score = score_function(function)
        self.spilling += bool(score.spilled)
        self.score += score.total
