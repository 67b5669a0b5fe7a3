"""Names the virtual registers that hold a function's parameters.

A snapshot names a register only if a debug value does. That of a parameter often names the place
where it arrives, a physical register or a stack object, from which the function then takes it:

    DBG_VALUE $rdx, key
    %36 = COPY $rdx
"""

from __future__ import annotations

from passmgr.machine import instruction as mi
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import Instruction

_PLAIN_LOAD = mi.MAY_LOAD | mi.REMATERIALIZABLE


def name_parameters(function: MachineFunction) -> None:
    """Add to `register_variables`, before any event is applied."""
    if not function.variables or not function.blocks:
        return
    for reg, variable in reversed([*_in_registers(function), *_on_stack(function)]):
        others = [each for each in function.register_variables.get(reg, ()) if each != variable]
        function.register_variables[reg] = [variable, *others]


def _in_registers(function: MachineFunction) -> list[tuple[int, int]]:
    """The debug value and the copy may come in either order, while the register is unchanged."""
    registers, entry = function.registers, function.blocks[0]
    unchanged = set(entry.fixed_live_ins[::2])
    variables: list[tuple[int, int]] = []
    copies: list[tuple[int, int]] = []
    for instruction in entry.instructions():
        operands = instruction.operands
        if instruction.variable >= 0:
            variables += [
                (arrival, instruction.variable)
                for arrival in unchanged
                if any(each.reg > 0 and registers.overlap(each.reg, arrival) for each in operands)
            ]
        elif instruction.flags & mi.CALL:
            break
        elif instruction.flags & mi.COPY and operands[0].reg < 0 and operands[1].reg in unchanged:
            copies.append((operands[1].reg, operands[0].reg))
        else:
            for written in (each.reg for each in operands if each.is_def and each.reg > 0):
                unchanged = {each for each in unchanged if not registers.overlap(each, written)}
    return [
        (reg, variable)
        for source, reg in copies
        for arrival, variable in variables
        if arrival == source
    ]


def _on_stack(function: MachineFunction) -> list[tuple[int, int]]:
    """A load that can be rematerialised reads an object that never changes."""
    variables: dict[int, int] = {}
    for instruction in function.blocks[0].instructions():
        if instruction.variable >= 0:
            variables.update(dict.fromkeys(_stack_objects(instruction), instruction.variable))
    return [
        (load.operands[0].reg, variables[index])
        for load in (function.instructions if variables else ())
        if load.flags & _PLAIN_LOAD == _PLAIN_LOAD
        for index in _stack_objects(load)
        if index in variables and load.operands[0].reg < 0
    ]


def _stack_objects(instruction: Instruction) -> list[int]:
    return [each.value for each in instruction.operands if each.kind == mi.FRAME_INDEX]
