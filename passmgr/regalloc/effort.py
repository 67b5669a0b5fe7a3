"""Allocating a function once, or in several ways to keep the cheapest."""

from __future__ import annotations

from collections.abc import Callable

from passmgr.analysis.bundles import EdgeBundles
from passmgr.analysis.intervals import LiveIntervals
from passmgr.regalloc.advisor import Advisor
from passmgr.regalloc.greedy import Greedy
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.state import Allocation
from passmgr.regalloc.variant import Variant
from passmgr.regalloc.views import FunctionView

AdvisorSource = Callable[[FunctionView], Advisor]


def allocate(
    liveness: LiveIntervals, bundles: EdgeBundles, options: GreedyOptions, advisors: AdvisorSource
) -> None:
    allocation = Allocation(liveness, bundles, options)
    Greedy(allocation, advisors(FunctionView(allocation)), Variant(0, 0.0, 0.0)).run()
