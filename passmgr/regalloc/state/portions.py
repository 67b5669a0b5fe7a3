"""Portions: a tuple whose parts are used apart is also copied, spilled and reloaded in parts.

Moving it whole would bring back all of it for each use of one part, and keep dead parts alive.
The portions of a value are fixed before it is first split, and each has a slot of its own.
"""

from __future__ import annotations

from functools import lru_cache

from passmgr.analysis.intervals import LiveRange
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import ALL_LANES, UNDEF, Instruction
from passmgr.machine.target import RegisterFile
from passmgr.regalloc.state.interval import Portion


def portions_of(function: MachineFunction, class_id: int, parts: list[LiveRange]) -> list[Portion]:
    """The widest that stay within one part each. None if the tuple must move whole."""
    registers = function.registers
    largest = function.convention.largest[class_id]
    choices = _choices(registers, largest, tuple(function.constraints.portion_classes))
    left = registers.classes[class_id].lanes
    portions: list[Portion] = []
    for sub, slot_class in choices:
        lanes = registers.index_lanes[sub]
        is_narrowest = lanes.bit_count() == registers.index_lanes[choices[-1][0]].bit_count()
        if not lanes & ~left and (is_narrowest or any(not lanes & ~part.lanes for part in parts)):
            left &= ~lanes
            portions.append(Portion(sub, lanes, slot_class))
    return portions if len(portions) > 1 and not left else []


@lru_cache(maxsize=512)
def _choices(
    registers: RegisterFile, class_id: int, classes: tuple[int, ...]
) -> list[tuple[int, int]]:
    """Sub-register indexes, the widest first, each with the class that it is spilled as."""
    members = registers.classes[class_id].members
    found: list[tuple[int, int, int]] = []
    for sub in registers.subregisters(min(members)):
        parts = {registers.subregister(reg, sub) for reg in members}
        for candidate in classes:
            if parts <= registers.classes[candidate].members:
                found.append((-registers.classes[candidate].spill_size, sub, candidate))
                break
    found.sort(key=lambda each: (each[0], registers.index_lanes[each[1]]))
    return [(sub, candidate) for _, sub, candidate in found]


def lanes_read(registers: RegisterFile, instruction: Instruction, reg: int) -> int:
    lanes = 0
    for operand in instruction.operands:
        if operand.reg == reg and operand.reads and not operand.is_def:
            lanes |= registers.index_lanes[operand.sub]
    return lanes


def lanes_written(
    registers: RegisterFile, instruction: Instruction, reg: int, or_discarded: bool = False
) -> int:
    lanes = 0
    for operand in instruction.operands:
        if operand.reg == reg and operand.is_def:
            discards = or_discarded and operand.flags & UNDEF != 0
            lanes |= ALL_LANES if discards else registers.index_lanes[operand.sub]
    return lanes
