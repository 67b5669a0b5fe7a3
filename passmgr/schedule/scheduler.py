"""Gives each crowded block an order in which it spills little and seldom waits.

Each order is judged by the spill code that the allocator would plan for it. LLVM's order also suits
the processor's pipelines, so it stays unless another is clearly better.

LLVM gives up hiding latencies where registers run out. But the fastest orders that the clock has
found keep dependent instructions apart even there. So the chosen order is then spread out, if that
adds no spill code. Vector code gains most, and may add some.
"""

from __future__ import annotations

from typing import Final

from passmgr.analysis.crowded import CrowdedRegion
from passmgr.analysis.next_use import Stretch
from passmgr.analysis.pressure import RegisterBanks
from passmgr.machine.editor import Editor
from passmgr.machine.function import Block, MachineFunction
from passmgr.machine.instruction import Instruction
from passmgr.machine.order.graph import DependenceGraph
from passmgr.schedule.orders import (
    ISSUE_WIDTH,
    Dag,
    bottom_up,
    by_locality,
    by_register_number,
    cycles,
)
from passmgr.schedule.variations import SPREADING, Heuristic, rescheduled

_CLEARLY_BETTER: Final = 0.95
_VECTOR_BYTES: Final = 16
_SPREADING: Final = Heuristic(SPREADING)


def schedule_region(
    function: MachineFunction, region: CrowdedRegion, allowance: float = 0.0
) -> int:
    """Returns how many of its blocks have a new order.

    `allowance` is the spills and reloads of vectors that spreading may add for each instruction.
    With 0, no block is spread out.
    """
    banks = region.plan.crowded_banks
    widths = {reg: each.width for reg, each in region.values.items() if each.bank in banks}
    registers = min([region.banks.sizes[each] for each in banks])
    sizes = [function.registers.classes[function.classes[~reg]].spill_size for reg in widths]
    spare = allowance if max(sizes, default=0) >= _VECTOR_BYTES else 0.0
    stretches, cost, reordered = list(region.stretches), region.plan.cost, 0
    for at, block in enumerate([function.blocks[each] for each in region.blocks]):
        if not function.has_dependences(block):
            continue
        dag = Dag(DependenceGraph(function, block), widths, stretches[at].live_out)
        size, reason = len(dag.instructions), ""
        best, limit = list(range(size)), cost * _CLEARLY_BETTER
        least_time = _time(dag, best, block.frequency, cost)
        for places in _orders(dag, registers):
            order = dag.in_order(places)
            own = region.plan_for(_with_order(stretches, at, order)).cost
            if own < limit and leaves_room(function, region.banks, block, order):
                time = _time(dag, places, block.frequency, own)
                if time < least_time:
                    best, least_time, cost, reason = places, time, own, "pressure"
        spread = rescheduled(dag, best, 0, size, _SPREADING) if allowance else best
        if allowance and cycles(dag, spread) < cycles(dag, best):
            order = dag.in_order(spread)
            own = region.plan_for(_with_order(stretches, at, order)).cost
            is_affordable = own <= cost + spare * size * block.frequency
            if is_affordable and leaves_room(function, region.banks, block, order):
                best, cost, reason = spread, own, "latency"
        if reason:
            stretches = _with_order(stretches, at, dag.in_order(best))
            Editor(function).reorder(block, stretches[at].instructions, reason)
            reordered += 1
    return reordered


def _with_order(stretches: list[Stretch], at: int, order: list[Instruction]) -> list[Stretch]:
    changed = list(stretches)
    changed[at] = Stretch(order, stretches[at].frequency, stretches[at].live_out)
    return changed


def leaves_room(
    function: MachineFunction, banks: RegisterBanks, block: Block, order: list[Instruction]
) -> bool:
    """An instruction that moves to where fixed registers are live may find none of its own."""
    orders = function.convention.orders
    live: set[int] = set()
    for successor in block.successors:
        for reg in function.blocks[successor].fixed_live_ins[::2]:
            live |= banks.plain_under(reg)
    for instruction in reversed(order):
        taken = set(live)
        for operand in instruction.operands:
            if operand.reg > 0 and operand.is_def:
                taken |= banks.plain_under(operand.reg)
                live -= banks.plain_under(operand.reg)
        for operand in instruction.operands:
            if operand.reg > 0 and operand.reads:
                live |= banks.plain_under(operand.reg)
        taken |= live
        classes = {
            each.reg: function.classes[~each.reg] for each in instruction.operands if each.reg < 0
        }
        for class_id in classes.values() if taken else []:
            free = [reg for reg in orders[class_id] if taken.isdisjoint(banks.plain_under(reg))]
            needed = sum([banks.of_class[each][1] for each in classes.values()])
            if len(free) < min(needed + banks.of_class[class_id][1] - 1, len(orders[class_id])):
                return False
    return True


def _time(dag: Dag, order: list[int], frequency: float, spill_cost: float) -> float:
    return frequency * cycles(dag, order) + spill_cost / ISSUE_WIDTH


def _orders(dag: Dag, registers: int) -> list[list[int]]:
    of_llvm = list(range(len(dag.instructions)))
    return [
        bottom_up(dag, of_llvm),
        by_locality(dag, registers),
        bottom_up(dag, by_register_number(dag)),
    ]
