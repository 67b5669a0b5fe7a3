"""What moving a value in and out of a register costs, in units of one spill."""

from __future__ import annotations

from typing import Final

from passmgr.check.score import COPY_COST, RELOAD_COST, SPILL_COST
from passmgr.machine.instruction import MAY_LOAD
from passmgr.machine.terms import USUAL_COSTS
from passmgr.regalloc.interval import Family
from passmgr.regalloc.remat import is_cheap
from passmgr.regalloc.state import Allocation

SIZE_COST: Final = 1e-4  # of an instruction, however rarely it runs
_SIZE_COST_WHEN_OPTIMIZING_SIZE: Final = 4.0


class Prices:
    def __init__(self, allocation: Allocation, family: Family) -> None:
        self._reload: float = allocation.options.reload_cost * family.costs.reload
        self._store: Final = family.costs.spill
        self._copy: Final = COPY_COST * family.costs.copy
        self._stored_at_most = family.definition_frequency
        self._size: Final = (
            _SIZE_COST_WHEN_OPTIMIZING_SIZE if allocation.function.optsize else SIZE_COST
        )
        constant = family.constant
        if constant is not None:
            self._stored_at_most = 0.0
            if is_cheap(constant):
                self._reload = COPY_COST
            elif not constant.flags & MAY_LOAD:
                self._reload = 1.0

    def reload(self, frequency: float) -> float:
        return self._reload * frequency + self._size

    def store(self, frequency: float) -> float:
        """Spills are hoisted in the end, so none costs more than one after each definition."""
        return self._store * min(frequency, self._stored_at_most) + self._size

    def copy(self, frequency: float) -> float:
        return self._copy * frequency + self._size


def has_dear_copies(family: Family) -> bool:
    """Whether a copy costs as much as a spill and a reload, give or take a rounding error."""
    costs = family.costs
    if costs is USUAL_COSTS or family.moves_in_parts:
        return False
    return COPY_COST * costs.copy > 0.999 * (SPILL_COST * costs.spill + RELOAD_COST * costs.reload)


def first_save_cost(allocation: Allocation) -> float:
    """What the first user of a callee-saved register is charged. Later ones share the save."""
    cost: float = allocation.options.csr_first_time_cost * (1.0 + allocation.options.reload_cost)
    return cost


def full_save_cost(allocation: Allocation) -> float:
    """Of saving a callee-saved register and restoring it."""
    cost: float = 1.0 + allocation.options.reload_cost
    return cost
