"""Cells: register units, merged where allocation cannot tell them apart.

If every allocatable register with unit u also has unit v, then u adds nothing to the question
whether two of them overlap. Merging the two saves most of the work of interference checks.
"""

from __future__ import annotations

from functools import lru_cache
from typing import Final

from passmgr.machine.target import Convention, RegisterFile


class Cells:
    def __init__(self, registers: RegisterFile) -> None:
        self.of_unit: Final = _merge_units(registers)  # -1 if no allocatable register has it
        self.count: Final = max([-1, *self.of_unit]) + 1
        # By register.
        self.cells: Final[list[list[int]]] = []
        self.lanes: Final[list[list[int]]] = []  # of the register, in each of its cells
        self.units: Final[list[list[int]]] = []
        for reg, units in enumerate(registers.units):
            lanes: dict[int, int] = {}
            for unit, unit_lanes in zip(units, registers.unit_lanes[reg], strict=True):
                cell = self.of_unit[unit]
                if cell >= 0:
                    lanes[cell] = lanes.get(cell, 0) | unit_lanes
            self.cells.append(list(lanes))
            self.lanes.append(list(lanes.values()))
            self.units.append([unit for unit in units if self.of_unit[unit] >= 0])


@lru_cache(maxsize=8)
def cells_of(registers: RegisterFile) -> Cells:
    return Cells(registers)


@lru_cache(maxsize=32)
def tracked_units(convention: Convention) -> list[list[int]]:
    """By register, the units whose liveness matters."""
    tracked = list(cells_of(convention.registers).units)
    none: list[int] = []
    for reg in convention.reserved:
        tracked[reg] = none
    return tracked


def _merge_units(registers: RegisterFile) -> list[int]:
    holders: list[set[int]] = [set() for _ in range(registers.unit_count)]
    for reg in {reg for each in registers.classes if each.allocatable for reg in each.members}:
        for unit in registers.units[reg]:
            holders[unit].add(reg)
    numbers: dict[int, int] = {}
    cells: list[int] = []
    for own in holders:
        best = -1
        for unit in sorted(registers.units[min(own)]) if own else []:
            if own <= holders[unit] and (best < 0 or len(holders[unit]) > len(holders[best])):
                best = unit
        cells.append(numbers.setdefault(best, len(numbers)) if own else -1)
    return cells
