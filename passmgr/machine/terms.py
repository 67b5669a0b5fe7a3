"""The terms of an allocation: what a target's passes have told the allocator and the checker."""

from __future__ import annotations

from typing import Final


class MoveCosts:
    """Factors on the usual costs."""

    def __init__(self, spill: float, reload: float, copy: float) -> None:
        self.spill: Final = spill
        self.reload: Final = reload
        self.copy: Final = copy


USUAL_COSTS: Final = MoveCosts(1.0, 1.0, 1.0)


class Terms:
    def __init__(self) -> None:
        self.shapes: Final[dict[int, tuple[int, int]]] = {}  # scope and shape, by register
        self.move_costs: Final[dict[int, MoveCosts]] = {}  # by class

    def costs_of(self, class_id: int) -> MoveCosts:
        return self.move_costs.get(class_id, USUAL_COSTS) if self.move_costs else USUAL_COSTS

    def copy(self) -> Terms:
        twin = Terms()
        twin.shapes.update(self.shapes)
        twin.move_costs.update(self.move_costs)
        return twin
