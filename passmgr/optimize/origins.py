"""Where a value can be rematerialised, and where that would gain nothing.

The checker allows it wherever the origin is the last definition on every path and its inputs are
unchanged. They need not be live there: an allocator may keep them for the purpose, or rematerialise
them in turn. Yet to keep the dead %0 for `%1 = ADD %0, 8` takes a register or a slot, just as %1
would. So each origin has at most one input as its *stand-in*, and each value stands in for one origin
at most. While a stand-in is dead and cannot itself be rematerialised, its register and its slot count
as those of the result. All other inputs are taken to be at hand for nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from enum import Enum, auto

from passmgr.cost.prices import USUAL_PRICES, is_cheap
from passmgr.machine.function import Block
from passmgr.optimize.demand import Demand, Step, Value
from passmgr.optimize.sharing import Sharing


class Standing(Enum):
    PLAIN = auto()  # it is in a register or in a slot
    STOOD_IN_FOR = auto()  # it or a stand-in is
    REMATERIALIZABLE = auto()  # it may be nowhere


class Origins:
    """Follows a walk through a block: `enter` it, and `advance` over each step."""

    def __init__(self, demand: Demand, sharing: Sharing) -> None:
        self._sharing = sharing
        # A set of definitions is an integer, with a bit for each of these.
        self._origins: list[Step] = []
        self._made: dict[Step, int] = {}
        self._own: dict[Value, int] = {}
        self._spoiled: dict[Value, int] = {}  # by a definition of the value
        origins = [step for step in demand.all_steps() if step.is_origin]
        for step in origins:
            self._number(step)
        self._entering = demand.flow_forward(0, self._after, lambda known, other, _: known & other)
        self._available = 0
        # How far each one's chain of stand-ins was followed in this block, and how often the value
        # at that end had been written.
        self._ends: dict[Value, tuple[Value, int]] = {}
        self._writes: Counter[Value] = Counter()
        self.stand_ins: dict[Step, Value] = {}
        self._choose_stand_ins(origins)
        self.standing_in = set(self.stand_ins.values())

    def enter(self, block: Block) -> None:
        self._available, self._ends = self._entering[block.id], {}

    def advance(self, step: Step) -> None:
        self._available = self._after(self._available, step)
        for value in step.written:
            self._ends.pop(value, None)
            self._writes[value] += 1

    def price(self, value: Value) -> float | None:
        """Of rematerialising it here, if it can be."""
        if (origin := self._origin_of(value)) is None:
            return None
        prices = USUAL_PRICES
        price = prices.cheap_remat if is_cheap(origin.instruction) else prices.costly_remat
        return price / len(origin.written)

    def standing(self, value: Value, live: Container[Value]) -> Standing:
        if self._origin_of(value) is None:
            return Standing.PLAIN
        end, standing = value, Standing.STOOD_IN_FOR
        while (origin := self._origin_of(end)) is not None:
            stand_in = self.stand_ins.get(origin)
            if stand_in is None or stand_in in live:
                standing = Standing.REMATERIALIZABLE
                break
            known, writes = self._ends.get(stand_in, (stand_in, 0))
            end = known if self._writes[known] == writes else stand_in
        self._ends[value] = end, self._writes[end]
        return standing

    def _origin_of(self, value: Value) -> Step | None:
        found = self._available & self._own.get(value, 0)
        return self._origins[found.bit_length() - 1] if found else None

    def _number(self, step: Step) -> None:
        for value in step.written:
            bit = 1 << len(self._origins)
            self._origins.append(step)
            self._made[step] = self._made.get(step, 0) | bit
            self._own[value] = self._own.get(value, 0) | bit
            for each in [value, *step.read]:
                self._spoiled[each] = self._spoiled.get(each, 0) | bit

    def _after(self, available: int, step: Step) -> int:
        for value in step.written + step.discarded:
            if value in self._spoiled:
                available &= ~self._spoiled[value]
        return available | self._made[step] if step in self._made else available

    def _choose_stand_ins(self, origins: list[Step]) -> None:
        """Any choice is true. The best is an input that dies at once, and is hard to get back."""
        taken = {value for step in origins if not step.read for value in step.written}
        for dies_here in (True, False):
            for step in origins:
                inputs = [each for each in step.read if (each in step.dying) == dies_here]
                fit = [each for each in inputs if each not in taken and self._fits(each, step)]
                if fit and step not in self.stand_ins:
                    self.stand_ins[step] = min(fit, key=lambda each: each in self._own)
                    taken.add(self.stand_ins[step])
            taken.update(value for step in origins for value in step.dying)

    def _fits(self, value: Value, origin: Step) -> bool:
        """Whether to keep it is no cheaper than to keep the result."""
        footprints = self._sharing.footprints
        own, result = footprints[value], footprints[origin.written[0]]
        is_alone = value not in self._sharing.sociable and value not in origin.written
        is_whole = own.is_whole and result.is_whole
        return is_alone and is_whole and own.bank == result.bank and result.least(own) == result
