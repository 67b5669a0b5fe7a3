"""The scheduler, as pipelines name it."""

from __future__ import annotations

from dataclasses import dataclass

from passmgr.analysis.crowded import LARGEST_FUNCTION, LONG_BLOCK, crowded_regions
from passmgr.core.passes.kinds import AnalysisUsage, FunctionPass
from passmgr.core.passes.options import option
from passmgr.machine.events import chosen_orders_in
from passmgr.machine.function import MachineFunction
from passmgr.schedule.for_rules import schedule_for_rules
from passmgr.schedule.scheduler import schedule_region


@dataclass(frozen=True)
class ScheduleOptions:
    latency_allowance: float = option(
        0.0,
        minimum=0,
        maximum=1,
        help="The spills and reloads of vectors, for each instruction of a crowded block, that "
        "hiding latencies may add. With 0 the pass does not try to hide them.",
    )


class SchedulePass(FunctionPass):
    """Order hot blocks so that they spill less"""

    name = "regalloc-scheduler"
    Options = ScheduleOptions
    options: ScheduleOptions
    optional = True
    reads_dependences = True
    min_block_size = LONG_BLOCK
    max_function_size = LARGEST_FUNCTION

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.set_preserves_cfg()

    def run_on_function(self, function: MachineFunction) -> bool:
        if function.dependences is None or chosen_orders_in(function.journal):
            return False
        allowance, regions = self.options.latency_allowance, crowded_regions(function)
        reordered = sum(schedule_region(function, each, allowance) for each in regions)
        reordered += schedule_for_rules(function)
        self.add_statistic("blocks reordered", reordered)
        return reordered > 0
