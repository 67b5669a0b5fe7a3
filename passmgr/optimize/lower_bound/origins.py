"""Where a value can be rematerialised, and where that would gain nothing.

The checker allows it wherever the origin is the last definition on every path and its inputs are
unchanged. They need not be live there: an allocator may keep them for the purpose, or rematerialise
them in turn. Yet to keep the dead %0 for `%1 = ADD %0, 8` takes a register or a slot, just as %1
would. So each origin has at most one input as its *stand-in*, and each value stands in for one
origin at most. While a stand-in is dead and cannot itself be rematerialised, its register and its
slot count as those of the result. All other inputs are taken to be at hand for nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from enum import Enum, auto

from passmgr.cost.prices import USUAL_PRICES, is_cheap
from passmgr.machine.function import Block
from passmgr.optimize.lower_bound.demand import Demand, LiveValue, Operation
from passmgr.optimize.lower_bound.sharing import Sharing


class Presence(Enum):
    PLAIN = auto()  # it is in a register or in a slot
    STOOD_IN_FOR = auto()  # it or a stand-in is
    REMATERIALIZABLE = auto()  # it may be nowhere


class Origins:
    """Follows a walk through a block: `enter` it, and `advance` over each operation."""

    def __init__(self, demand: Demand, sharing: Sharing) -> None:
        self._sharing = sharing
        # A set of definitions is an integer, with a bit for each of these.
        self._origins: list[Operation] = []
        self._made: dict[Operation, int] = {}
        self._own: dict[LiveValue, int] = {}
        self._spoiled: dict[LiveValue, int] = {}  # by a definition of the value
        origins = [operation for operation in demand.all_operations() if operation.is_origin]
        for operation in origins:
            self._number(operation)
        self._entering = demand.flow_forward(0, self._after, lambda known, other, _: known & other)
        self._available = 0
        # How far each one's chain of stand-ins was followed in this block, and how often the value
        # at that end had been written.
        self._ends: dict[LiveValue, tuple[LiveValue, int]] = {}
        self._writes: Counter[LiveValue] = Counter()
        self.stand_ins: dict[Operation, LiveValue] = {}
        self._choose_stand_ins(origins)
        self.standing_in = set(self.stand_ins.values())

    def enter(self, block: Block) -> None:
        self._available, self._ends = self._entering[block.id], {}

    def advance(self, operation: Operation) -> None:
        self._available = self._after(self._available, operation)
        for value in operation.written:
            self._ends.pop(value, None)
            self._writes[value] += 1

    def price(self, value: LiveValue) -> float | None:
        """Of rematerialising it here, if it can be."""
        if (origin := self._origin_of(value)) is None:
            return None
        prices = USUAL_PRICES
        price = prices.cheap_remat if is_cheap(origin.instruction) else prices.costly_remat
        return price / len(origin.written)

    def presence(self, value: LiveValue, live: Container[LiveValue]) -> Presence:
        if self._origin_of(value) is None:
            return Presence.PLAIN
        end, presence = value, Presence.STOOD_IN_FOR
        while (origin := self._origin_of(end)) is not None:
            stand_in = self.stand_ins.get(origin)
            if stand_in is None or stand_in in live:
                presence = Presence.REMATERIALIZABLE
                break
            known, writes = self._ends.get(stand_in, (stand_in, 0))
            end = known if self._writes[known] == writes else stand_in
        self._ends[value] = end, self._writes[end]
        return presence

    def _origin_of(self, value: LiveValue) -> Operation | None:
        found = self._available & self._own.get(value, 0)
        return self._origins[found.bit_length() - 1] if found else None

    def _number(self, operation: Operation) -> None:
        for value in operation.written:
            bit = 1 << len(self._origins)
            self._origins.append(operation)
            self._made[operation] = self._made.get(operation, 0) | bit
            self._own[value] = self._own.get(value, 0) | bit
            for each in [value, *operation.read]:
                self._spoiled[each] = self._spoiled.get(each, 0) | bit

    def _after(self, available: int, operation: Operation) -> int:
        for value in operation.written + operation.discarded:
            if value in self._spoiled:
                available &= ~self._spoiled[value]
        return available | self._made[operation] if operation in self._made else available

    def _choose_stand_ins(self, origins: list[Operation]) -> None:
        """Any choice is true. The best is an input that dies at once, and is hard to get back."""
        taken = {
            value for operation in origins if not operation.read for value in operation.written
        }
        for dies_here in (True, False):
            for operation in origins:
                inputs = [each for each in operation.read if (each in operation.dying) == dies_here]
                fit = [each for each in inputs if each not in taken and self._fits(each, operation)]
                if fit and operation not in self.stand_ins:
                    self.stand_ins[operation] = min(fit, key=lambda each: each in self._own)
                    taken.add(self.stand_ins[operation])
            taken.update(value for operation in origins for value in operation.dying)

    def _fits(self, value: LiveValue, origin: Operation) -> bool:
        """Whether to keep it is no cheaper than to keep the result."""
        footprints = self._sharing.footprints
        own, result = footprints[value], footprints[origin.written[0]]
        is_alone = value not in self._sharing.sociable and value not in origin.written
        is_whole = own.is_whole and result.is_whole
        return is_alone and is_whole and own.bank == result.bank and result.least(own) == result
