"""The allocator's passes, as pipelines name them."""

from __future__ import annotations

from passmgr.analysis.passes import EdgeBundlesAnalysis, LiveIntervalsAnalysis
from passmgr.core.passes import AnalysisUsage, FunctionPass
from passmgr.machine.editor import Editor
from passmgr.machine.function import MachineFunction
from passmgr.regalloc.advisor import AdvisorAnalysis
from passmgr.regalloc.budgets import allocate_within_budget
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.rewrite import rewrite
from passmgr.regalloc.slots import share_slots


class GreedyPass(FunctionPass):
    """Greedy register allocator"""

    name = "greedy"
    Options = GreedyOptions
    options: GreedyOptions

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.add_required(AdvisorAnalysis, EdgeBundlesAnalysis, LiveIntervalsAnalysis)
        usage.set_preserves_cfg()

    def run_on_function(self, function: MachineFunction) -> bool:
        liveness = self.take_analysis(LiveIntervalsAnalysis)
        bundles = self.take_analysis(EdgeBundlesAnalysis)
        advisors = self.get_analysis(AdvisorAnalysis).get_advisor
        self._bar_exclusive_pairs(function)
        allocate_within_budget(liveness, bundles, self.options, advisors)
        return True

    def _bar_exclusive_pairs(self, function: MachineFunction) -> None:
        target = self.context.target
        loads, stores = target.exclusives_among(function.opcodes) if target else ((), ())
        if loads and function.baseline is None:
            present = [each for each in function.instructions if each.block >= 0]
            starts = [each for each in present if each.opcode in loads]
            ends = [each for each in present if each.opcode in stores]
            Editor(function).bar_stack(starts, ends, "exclusive")


class RewriterPass(FunctionPass):
    """Virtual register rewriter"""

    name = "virtregrewriter"

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.add_required(LiveIntervalsAnalysis)
        usage.set_preserves_cfg()

    def run_on_function(self, function: MachineFunction) -> bool:
        rewrite(self.take_analysis(LiveIntervalsAnalysis))
        return True


class SlotColoringPass(FunctionPass):
    """Stack slot colouring"""

    name = "stack-slot-coloring"
    optional = True

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.add_required(LiveIntervalsAnalysis)
        usage.set_preserves_cfg()

    def run_on_function(self, function: MachineFunction) -> bool:
        if len(function.slot_classes) < 2:
            return False
        return share_slots(self.take_analysis(LiveIntervalsAnalysis))
