"""What is known at one point of the code: of the tile unit, the descriptors and the slots."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from passmgr_x86_amx.machine.shapes import Dimension

Key = TypeVar("Key")
Value = TypeVar("Value")

# None is a dimension that differs by path, or whose register has changed since.
Size = Dimension | None
Sizes = tuple[Size, ...]


class Content(NamedTuple):
    """A tile's value, in a register or a slot."""

    made: Sizes = (None, None)  # the shape of the register that it was computed in
    stored: Sizes = (None, None)  # in a slot, the shape of the register that it came from
    is_cut: bool = False  # it has passed through a register of another shape, and lost the rest
    also_in: int = -1  # a slot that has all of it
    is_wiped: bool = False


@dataclass
class Unit:
    descriptors: dict[int, dict[int, Size]] = field(default_factory=dict)  # by slot and offset
    shapes: dict[int, Sizes] | None = None  # by register, if it is configured on every path
    # What is missing from these has no value yet, so it may be anything.
    registers: dict[int, Content] = field(default_factory=dict)
    slots: dict[int, Content] = field(default_factory=dict)

    def without(self, changed: set[int]) -> Unit:
        """A copy that has forgotten the dimensions in these registers."""

        def size(each: Size) -> Size:
            return None if each is None or each.reg in changed else each

        def sizes(each: Sizes) -> Sizes:
            return tuple(map(size, each))

        def content(each: Content) -> Content:
            return each._replace(made=sizes(each.made), stored=sizes(each.stored))

        return Unit(
            _each(self.descriptors, lambda cells: _each(cells, size)),
            None if self.shapes is None else _each(self.shapes, sizes),
            _each(self.registers, content),
            _each(self.slots, content),
        )

    def copy(self) -> Unit:
        """Descriptors and shapes are replaced whole, so the two may share them."""
        return Unit(dict(self.descriptors), self.shapes, dict(self.registers), dict(self.slots))


def meet(first: Unit, second: Unit) -> Unit:
    shapes = None
    if first.shapes is not None and second.shapes is not None:
        shapes = _in_both(first.shapes, second.shapes, _common_sizes)
    return Unit(
        _in_both(first.descriptors, second.descriptors, lambda a, b: _in_both(a, b, _common)),
        shapes,
        first.registers | second.registers | _in_both(first.registers, second.registers, _merged),
        first.slots | second.slots | _in_both(first.slots, second.slots, _merged),
    )


def _common(first: Size, second: Size) -> Size:
    return first if first == second else None


def _common_sizes(first: Sizes, second: Sizes) -> Sizes:
    return tuple(map(_common, first, second))


def _merged(first: Content, second: Content) -> Content:
    return Content(
        _common_sizes(first.made, second.made),
        _common_sizes(first.stored, second.stored),
        first.is_cut or second.is_cut,
        first.also_in if first.also_in == second.also_in else -1,
        first.is_wiped or second.is_wiped,
    )


def _each(values: dict[Key, Value], change: Callable[[Value], Value]) -> dict[Key, Value]:
    return {key: change(value) for key, value in values.items()}


def _in_both(
    first: dict[Key, Value], second: dict[Key, Value], merge: Callable[[Value, Value], Value]
) -> dict[Key, Value]:
    return {
        key: value if value == second[key] else merge(value, second[key])
        for key, value in first.items()
        if key in second
    }
