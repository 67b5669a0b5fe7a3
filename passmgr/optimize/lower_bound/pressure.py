"""The rows of the relaxation that keep what is in registers within their capacity."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from passmgr.optimize.lower_bound.capacity import Capacity
from passmgr.optimize.lower_bound.linear import LinearProgram
from passmgr.optimize.lower_bound.sharing import Footprint


@dataclass(eq=False)
class Occupant:
    footprint: Footprint
    held: int = field(default=-1, kw_only=True)  # the variable that is 1 if it has a register now


class PressureRows:
    def __init__(self, program: LinearProgram, capacity: Capacity) -> None:
        self._program, self._capacity = program, capacity
        self._live: dict[int, dict[Occupant, None]] = {}  # by bank
        self._saves: dict[int, int] = {}  # by bank, the variable that counts its saved places
        self._rows: set[object] = set()

    def clear(self) -> None:
        self._live = {}

    def add(self, occupant: Occupant) -> None:
        self._live.setdefault(occupant.footprint.bank, {})[occupant] = None

    def remove(self, occupant: Occupant) -> None:
        del self._live[occupant.footprint.bank][occupant]

    def limit(self, needed: Iterable[Occupant]) -> None:
        """The `needed` ones are in registers here, and the other live ones if they are held."""
        sure = dict.fromkeys(each for each in needed if each.footprint.width)
        for bank in dict.fromkeys([*self._live, *(each.footprint.bank for each in sure)]):
            taken = sum(each.footprint.width for each in sure if each.footprint.bank == bank)
            others = [each for each in self._live.get(bank, ()) if each not in sure]
            self._add_limit(bank, others, taken, None)

    def limit_across(self, mask: bytes) -> None:
        for bank, live in self._live.items():
            # A part may survive where the whole does not.
            kept = [each for each in live if each.footprint.is_whole]
            for each in kept:
                if mask not in each.footprint.survived:
                    self._program.at_most([(each.held, 1)], 0)
            self._add_limit(bank, kept, 0, mask)

    def _add_limit(self, bank: int, others: list[Occupant], taken: int, mask: bytes | None) -> None:
        room = self._capacity.room(bank, mask)
        if taken + sum(each.footprint.width for each in others) <= room.free:
            return
        terms = [(each.held, float(each.footprint.width)) for each in others]
        ceiling = max(room.free - taken, -room.saved)
        if (row := (*terms, bank, ceiling, room.saved)) in self._rows:
            return
        self._rows.add(row)
        most = self._capacity.room(bank).saved
        if bank not in self._saves:
            self._saves[bank] = self._program.variable(self._capacity.save_price, most)
        self._program.at_most([*terms, (self._saves[bank], -1)], ceiling)
        if room.saved < most:
            self._program.at_most(terms, ceiling + room.saved)
