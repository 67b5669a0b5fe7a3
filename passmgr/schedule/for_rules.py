"""Reorders the blocks in which a rule needs more registers than there are.

The usual scheduler looks only at hot blocks, and weighs fewer spills against a longer critical
path. A rule must be met at any price. So if 17 values are live at once in a covered block, and
there are 15 registers, the block takes whichever order leaves the fewest missing.
"""

from __future__ import annotations

from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.analysis.pressure import RegisterBanks
from passmgr.machine.constraints import Requirement
from passmgr.machine.editor import Editor
from passmgr.machine.function import Block, MachineFunction
from passmgr.machine.instruction import Instruction
from passmgr.machine.order.graph import DependenceGraph
from passmgr.rules.demand import Demand, Peak
from passmgr.schedule.orders import Dag, bottom_up, by_locality, by_register_number
from passmgr.schedule.scheduler import leaves_room


def schedule_for_rules(function: MachineFunction) -> int:
    """Returns how many blocks have a new order."""
    if not function.constraints.requirements:
        return 0
    reordered, demand = 0, Demand(function)
    for requirement in function.constraints.requirements:
        peak = demand.peak(requirement)
        # Each round lowers what one block misses, and a block that stays short ends it.
        while peak is not None and peak.missing > 0 and _relieve(function, requirement, peak):
            reordered, demand = reordered + 1, Demand(function)
            peak = demand.peak(requirement)
    return reordered


def _relieve(function: MachineFunction, requirement: Requirement, peak: Peak) -> bool:
    block, banks = function.blocks[peak.instruction.block], RegisterBanks(function)
    if not function.has_dependences(block) or not peak.live:
        return False
    dag = _dag_of(function, block, banks, banks.of_class[function.classes[~peak.live[0]]][0])
    of_llvm = list(range(len(dag.instructions)))
    bases = [of_llvm, by_register_number(dag), by_locality(dag, peak.available)]
    best: list[Instruction] = []
    least = peak.missing
    for places in [*bases[1:], *[bottom_up(dag, each) for each in bases]]:
        order = dag.in_order(places)
        missing = _missing_with(function, requirement, block, order)
        if missing < least and leaves_room(function, banks, block, order):
            best, least = order, missing
    if best:
        Editor(function).reorder(block, best, "rule")
    return len(best) > 0


def _dag_of(function: MachineFunction, block: Block, banks: RegisterBanks, bank: int) -> Dag:
    liveness = LiveIntervals(SlotIndexes(function))
    mentioned = {operand.reg for each in block.instructions() for operand in each.operands}
    widths: dict[int, int] = {}
    for reg in sorted(mentioned.intersection(liveness.mentions)):
        own, width = banks.of_class[function.classes[~reg]]
        if own == bank:
            widths[reg] = width
    end = liveness.indexes.block_starts[block.id + 1] - 1
    live_out = {reg for reg in widths if liveness.of_register(reg).covers(end)}
    return Dag(DependenceGraph(function, block), widths, live_out)


def _missing_with(
    function: MachineFunction, requirement: Requirement, block: Block, order: list[Instruction]
) -> int:
    trial = function.copy()
    Editor(trial).reorder(trial.blocks[block.id], order, "rule")
    peak = Demand(trial).peak(requirement, block.id)
    trial.release()
    return 0 if peak is None else peak.missing
