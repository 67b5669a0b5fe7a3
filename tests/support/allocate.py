"""Runs the allocator's passes on one function, without a pipeline."""

from passmgr_advisors import DefaultAdvisor

from passmgr.analysis.bundles import EdgeBundles
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.regalloc import effort
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.rewrite import rewrite
from passmgr.regalloc.slots import share_slots


def liveness_of(function):
    return LiveIntervals(SlotIndexes(function))


def allocate(function, advisor=DefaultAdvisor, **options):
    effort.allocate(
        liveness_of(function),
        EdgeBundles(function),
        GreedyOptions(**options),
        lambda view: advisor(view, advisor.Options()),
    )
    rewrite(liveness_of(function))
    share_slots(liveness_of(function))
    return function
