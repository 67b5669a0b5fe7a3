"""How the report lays out registers: columns for those in use, and banks for pressure."""

from __future__ import annotations

from collections.abc import Iterable

from passmgr.machine.function import MachineFunction
from passmgr.machine.target import RegisterFile


class Columns:
    """A register shares a column with its parts, and a tuple spans those of its members."""

    def __init__(self, registers: RegisterFile, used: Iterable[int]) -> None:
        units = {reg: frozenset(registers.units[reg]) for reg in used}
        parts = {reg: len(registers.subregisters[reg]) for reg in units}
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
) -> tuple[list[tuple[str, int]], dict[int, int]]:
    """Classes that compete for registers are one bank: each one's name and size, and by class."""
    registers, convention = function.registers, function.convention
    banks: list[tuple[str, int]] = []
    bank_units: list[set[int]] = []
    bank_of: dict[int, int] = {}

    def width(class_id: int) -> tuple[int, int, int]:
        largest = convention.largest[class_id]
        order = convention.orders[largest]
        apart = Columns(registers, order[:64]).names
        is_whole = len(apart) == len(order[:64]) and largest not in convention.lane_tracked
        return is_whole, registers.classes[largest].spill_size, len(order)

    for class_id in sorted(sorted(class_ids), key=width, reverse=True):
        largest = convention.largest[class_id]
        order = convention.orders[largest]
        units = {unit for reg in order for unit in registers.units[reg]}
        if not units:
            continue
        bank = next((n for n, known in enumerate(bank_units) if known & units), len(banks))
        if bank == len(banks):
            banks.append((registers.classes[largest].name, len(order)))
            bank_units.append(units)
        bank_of[class_id] = bank
    return banks, bank_of
