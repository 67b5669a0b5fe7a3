"""What an allocation moves out of its registers and back, by block frequency and by size."""

from __future__ import annotations

from passmgr.check.score import RELOAD_COST, SPILL_COST, score_function
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import COPY, DEBUG, SLOT, Operand


def traffic_of(function: MachineFunction, banks: list[int]) -> float:
    """In spills of one register of the first bank. A copy to another bank counts as one too."""
    registers = function.registers
    bank_of = {
        unit: bank
        for bank in banks
        for reg in registers.classes[bank].members
        for unit in registers.units[reg]
    }
    single = registers.classes[banks[0]]
    traffic = (RELOAD_COST + SPILL_COST) * score_function(function).callee_saves
    for instruction in function.instructions:
        if instruction.block < 0 or instruction.flags & DEBUG:
            continue
        cost = 0.0
        for operand in instruction.operands:
            if operand.kind == SLOT:
                size = registers.classes[function.slot_classes[operand.value]].spill_size
                cost += (SPILL_COST if operand.is_def else RELOAD_COST) * size / single.spill_size
        if instruction.flags & COPY and not cost:
            target, source = [_units(function, each) for each in instruction.operands[:2]]
            ends = {
                bank_of[units[0]] for units in (target, source) if units and units[0] in bank_of
            }
            if len(ends) == 2:
                cost = SPILL_COST * len(target) / len(registers.units[min(single.members)])
        traffic += cost * function.blocks[instruction.block].frequency
    return traffic


def surcharge_of(function: MachineFunction) -> float:
    """What the allocator's spills and reloads cost beyond the usual, by a pass's move costs."""
    surcharge = 0.0
    first_own = function.baseline.slot_count if function.baseline is not None else 0
    for instruction in function.instructions if function.terms.move_costs else []:
        for operand in instruction.operands:
            if operand.kind == SLOT and operand.value >= first_own and instruction.block >= 0:
                costs = function.terms.costs_of(function.slot_classes[operand.value])
                store, reload = SPILL_COST * (costs.spill - 1), RELOAD_COST * (costs.reload - 1)
                frequency = function.blocks[instruction.block].frequency
                surcharge += frequency * (store if operand.is_def else reload)
    return surcharge


def _units(function: MachineFunction, operand: Operand) -> list[int]:
    reg = operand.reg if operand.reg >= 0 else function.assignment[~operand.reg]
    return function.registers.units[function.registers.subregister(reg, operand.sub)]
