"""The checker as a pass."""

from __future__ import annotations

from passmgr.check.checker import check_stage
from passmgr.core.passes.kinds import AnalysisUsage, FunctionPass
from passmgr.machine import events
from passmgr.machine.editor import Editor
from passmgr.machine.function import MachineFunction


class RegAllocCheck(FunctionPass):
    """Prove that the allocated function computes what it did before allocation."""

    name = "regalloc-check"

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.set_preserves_all()

    def run_on_function(self, function: MachineFunction) -> bool:
        check_stage(function, self.context.target)
        Editor(function).record(events.Checked())
        return False
