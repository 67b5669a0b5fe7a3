"""What the code that allocation adds costs, each time that it runs, in units of a usual spill."""

from __future__ import annotations

from typing import Final

from passmgr.machine.constraints import USUAL_COSTS, MoveCosts
from passmgr.machine.instruction import CHEAP, IMPLICIT_DEF, MAY_LOAD, Instruction

SIZE_COST: Final = 0.005  # of an instruction, however rarely it runs
_SIZE_COST_WHEN_OPTIMIZING_SIZE: Final = 4.0


class Prices:
    """The usual ones are the weights of LLVM's `RegAllocScore`."""

    def __init__(self, reload: float = 4.0, size: float = SIZE_COST) -> None:
        self.size: Final = size
        self.reload: Final = reload
        self.spill: Final[float] = 1.0
        self.copy: Final[float] = 0.2
        self.cheap_remat: Final[float] = 0.2
        self.costly_remat: Final[float] = 1.0
        self.save: Final = self.spill + reload  # of a callee-saved register, with its restore


USUAL_PRICES: Final = Prices()
CROWDED_SPILL_COST: Final = 1.0


class CrowdedPrices:
    """For a crowded loop or block, in units of a reload. `docs/kernels.md` has their measurement.

    Such code has much independent work, which hides a load's latency. So a spill costs no less.
    """

    def __init__(self, spill: float = CROWDED_SPILL_COST) -> None:
        self.spill: Final = spill
        self.reload: Final[float] = 1.0

    def remat(self, constant: Instruction) -> float:
        return 0.25 if is_cheap(constant) else 0.625 if constant.flags & MAY_LOAD else 0.375


class ValuePrices:
    """For one value: by the costs of its class, and by whether it can be rematerialised."""

    def __init__(
        self,
        prices: Prices,
        costs: MoveCosts,
        constant: Instruction | None,
        definition_frequency: float,
        optsize: bool,
    ) -> None:
        self.costs: Final = costs
        self._prices: Final = prices
        self._reload = prices.reload * costs.reload
        self._store: Final = prices.spill * costs.spill
        self._copy: Final = prices.copy * costs.copy
        # Spills are hoisted in the end, so none costs more than one after each definition.
        self._stored_at_most = definition_frequency if constant is None else 0.0
        self._size: Final = _SIZE_COST_WHEN_OPTIMIZING_SIZE if optsize else prices.size
        # In a spill weight, an access counts by its price over the usual one.
        self.reload_weight: Final = prices.reload / USUAL_PRICES.reload * costs.reload
        self._read_weight = self.reload_weight
        if constant is not None:
            self._read_weight = prices.cheap_remat
            if is_cheap(constant):
                self._reload = prices.cheap_remat
            elif constant.flags & MAY_LOAD:
                self._read_weight = prices.reload / USUAL_PRICES.reload
            else:
                self._reload = prices.costly_remat

    def expect_remat(self, origin: Instruction, share: float) -> None:
        """So many of its reloads are likely to become rematerialisations."""
        price = self._prices.cheap_remat if is_cheap(origin) else self._prices.costly_remat
        scale = 1.0 - share + share * price / self._prices.reload
        self._reload *= scale
        self._read_weight *= scale
        self._stored_at_most *= 1.0 - share

    def reload(self, frequency: float) -> float:
        return self._reload * frequency + self._size

    def store(self, frequency: float) -> float:
        return self._store * min(frequency, self._stored_at_most) + self._size

    def copy(self, frequency: float) -> float:
        return self._copy * frequency + self._size

    def accesses(self, read: float, written: float) -> float:
        """The numerator of a spill weight."""
        return read * self._read_weight + min(written, self._stored_at_most) * self.costs.spill


def is_cheap(constant: Instruction) -> bool:
    return constant.flags & (CHEAP | IMPLICIT_DEF) != 0


def copies_go_through_memory(costs: MoveCosts) -> bool:
    """Whether a copy costs as much as a spill and a reload, give or take a rounding error."""
    if costs is USUAL_COSTS:
        return False
    through_memory = USUAL_PRICES.spill * costs.spill + USUAL_PRICES.reload * costs.reload
    return USUAL_PRICES.copy * costs.copy > 0.999 * through_memory
