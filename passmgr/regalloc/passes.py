"""The allocator's passes, as pipelines name them."""

from __future__ import annotations

from passmgr.advice.provider import AdvisorAnalysis
from passmgr.advice.structure import Outline
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.analysis.passes import EdgeBundlesAnalysis, LiveIntervalsAnalysis
from passmgr.core.passes.kinds import AnalysisUsage, FunctionPass
from passmgr.machine.function import MachineFunction
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.rewrite.rewriter import rewrite
from passmgr.regalloc.rewrite.slots import share_slots
from passmgr.regalloc.search.trials import Trials
from passmgr.regalloc.state.exclusives import protect_exclusive_pairs
from passmgr.regalloc.state.meter import STRATEGIES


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
        target = self.context.target
        if target and function.baseline is None:
            loads, stores = target.exclusives_among(function.opcodes)
            if loads:
                protect_exclusive_pairs(function, loads, stores)
                liveness = LiveIntervals(SlotIndexes(function))
        trials = Trials(liveness, bundles, self.options, advisors, Outline(function))
        trials.allocate()
        for strategy, steps in zip(STRATEGIES, trials.steps, strict=True):
            self.add_statistic(f"steps on {strategy}", steps)
        return True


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
        usage.set_preserves_cfg()

    def run_on_function(self, function: MachineFunction) -> bool:
        # Liveness is not required ahead, since most functions have no slots to share.
        return len(function.slot_classes) > 1 and share_slots(LiveIntervals(SlotIndexes(function)))
