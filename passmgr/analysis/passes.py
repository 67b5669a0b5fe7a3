"""The analyses as the pass manager schedules them."""

from __future__ import annotations

from passmgr.analysis.graph import EdgeBundles, FlowGraph, Loop
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.core.passes.kinds import AnalysisUsage, FunctionAnalysis
from passmgr.machine.function import MachineFunction


class SlotIndexesAnalysis(FunctionAnalysis[SlotIndexes]):
    """Slot index numbering"""

    name = "slotindexes"

    def analyze(self, function: MachineFunction, /) -> SlotIndexes:
        return SlotIndexes(function)


class LiveIntervalsAnalysis(FunctionAnalysis[LiveIntervals]):
    """Live interval analysis"""

    name = "liveintervals"

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.add_required(SlotIndexesAnalysis)

    def analyze(self, function: MachineFunction, /) -> LiveIntervals:
        return LiveIntervals(self.take_analysis(SlotIndexesAnalysis))


class DominatorsAnalysis(FunctionAnalysis[FlowGraph]):
    """Block order and dominators"""

    name = "machinedomtree"
    cfg_only = True

    def analyze(self, function: MachineFunction, /) -> FlowGraph:
        return FlowGraph.of(function)


class LoopsAnalysis(FunctionAnalysis[list[Loop]]):
    """Machine loops"""

    name = "machine-loops"
    cfg_only = True

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.add_required(DominatorsAnalysis)

    def analyze(self, function: MachineFunction, /) -> list[Loop]:
        return self.take_analysis(DominatorsAnalysis).loops()


class EdgeBundlesAnalysis(FunctionAnalysis[EdgeBundles]):
    """Bundle machine CFG edges"""

    name = "edge-bundles"
    cfg_only = True

    def analyze(self, function: MachineFunction, /) -> EdgeBundles:
        return EdgeBundles(function)
