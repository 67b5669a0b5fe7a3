"""The plugin that offers the allocator's passes and analyses, through the usual hooks."""

from __future__ import annotations

from passmgr.analysis.passes import EdgeBundlesAnalysis, LiveIntervalsAnalysis, SlotIndexesAnalysis
from passmgr.check.passes import RegAllocCheck
from passmgr.core.hooks import hookimpl
from passmgr.core.passes import Pass
from passmgr.regalloc.advisor import AdvisorAnalysis
from passmgr.regalloc.passes import GreedyPass, RewriterPass, SlotColoringPass


@hookimpl
def passmgr_passes() -> list[type[Pass]]:
    return [GreedyPass, RewriterPass, SlotColoringPass, RegAllocCheck]


@hookimpl
def passmgr_analyses() -> list[type[Pass]]:
    return [AdvisorAnalysis, EdgeBundlesAnalysis, LiveIntervalsAnalysis, SlotIndexesAnalysis]
