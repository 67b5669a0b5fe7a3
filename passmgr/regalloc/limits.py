"""The allocation orders of a function whose registers a pass, or a budget, has limited."""

from __future__ import annotations

from passmgr.machine.function import MachineFunction
from passmgr.machine.terms import units_beyond


def orders_within_limits(function: MachineFunction) -> list[list[int]]:
    limits, convention, registers = function.terms.limits, function.convention, function.registers
    if not limits:
        return convention.orders
    beyond = units_beyond(registers, limits)
    orders = list(convention.orders)
    used = set(function.classes)
    for each in registers.classes:
        if not used.isdisjoint(each.subclasses):  # no piece can get any other class
            orders[each.id] = [
                reg for reg in orders[each.id] if beyond.isdisjoint(registers.units[reg])
            ]
    return orders
