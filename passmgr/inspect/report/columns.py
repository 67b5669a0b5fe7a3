"""How the report lays out registers: columns for those in use, and banks for pressure."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from passmgr.machine.function import MachineFunction
from passmgr.machine.target import Convention


class Columns:
    """A register shares a column with its parts, and a tuple spans those of its members."""

    def __init__(self, convention: Convention, used: Iterable[int]) -> None:
        registers = convention.registers
        units = {
            reg: frozenset(registers.units[reg])
            for whole in used
            for reg in (whole, *members(convention, whole))
        }
        parts = {reg: len(registers.subregisters(reg)) for reg in units}
        narrowest_first = sorted(units, key=lambda reg: (len(units[reg]), parts[reg], reg))
        seeds: list[int] = []
        for reg in narrowest_first:
            if all(units[reg].isdisjoint(units[seed]) for seed in seeds):
                seeds.append(reg)
        seeds.sort(key=lambda reg: min(units[reg], default=0))
        self.of = {
            reg: [column for column, seed in enumerate(seeds) if units[reg] & units[seed]]
            for reg in narrowest_first
        }
        widest = {columns[0]: reg for reg, columns in self.of.items() if len(columns) == 1}
        self.names = [registers.names[widest.get(n, seed)] for n, seed in enumerate(seeds)]


def register_banks(
    function: MachineFunction, class_ids: Iterable[int]
) -> tuple[list[tuple[str, int]], dict[int, tuple[int, int]]]:
    """Classes that compete for registers are one bank.

    Gives each bank's name and size and, by class, its bank and how many registers a value takes.
    """
    registers, convention = function.registers, function.convention
    orders = {each: convention.orders[convention.largest[each]] for each in sorted(class_ids)}
    takes = {
        class_id: len(members(convention, order[len(order) // 2]))
        for class_id, order in orders.items()
        if order
    }

    def plainness(class_id: int) -> tuple[int, int, int]:
        size = registers.classes[convention.largest[class_id]].spill_size
        return -takes[class_id], size, len(orders[class_id])

    banks: list[tuple[str, int]] = []
    bank_units: list[set[int]] = []
    bank_of: dict[int, tuple[int, int]] = {}
    for class_id in sorted(takes, key=plainness, reverse=True):
        units = {unit for reg in orders[class_id] for unit in registers.units[reg]}
        bank = next((n for n, known in enumerate(bank_units) if known & units), len(banks))
        if bank == len(banks):
            size = len({part for reg in orders[class_id] for part in members(convention, reg)})
            banks.append((registers.classes[convention.largest[class_id]].name, size))
            bank_units.append(units)
        bank_of[class_id] = bank, takes[class_id]
    return banks, bank_of


@lru_cache(maxsize=1 << 12)
def members(convention: Convention, reg: int) -> tuple[int, ...]:
    """The registers that a tuple is made of, or the register itself.

    A tuple is known by the others of its class, which overlap it in some members only.
    """
    registers = convention.registers
    order = max((each for each in convention.orders if reg in each), key=len, default=[])
    overlapping = [other for other in order if registers.overlap(other, reg)]
    groups: dict[tuple[int, ...], set[int]] = {}
    for unit in registers.units[reg]:
        holders = tuple(other for other in overlapping if unit in registers.units[other])
        groups.setdefault(holders, set()).add(unit)
    parts = sorted(
        registers.subregisters(reg).values(), key=lambda p: len(registers.subregisters(p))
    )
    by_units = {frozenset(registers.units[part]): part for part in parts}
    found = tuple(by_units.get(frozenset(units), 0) for units in groups.values())
    return found if len(found) > 1 and all(found) else (reg,)
