"""What the numbers in an event stand for: how each is checked, given to the editor, and shown."""

from __future__ import annotations

from typing import Any

from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import Operand
from passmgr.machine.listing import format_operand, register_name


class Field:
    """A plain value."""

    def exists(self, function: MachineFunction, value: Any) -> bool:
        return True

    def argument(self, function: MachineFunction, value: Any) -> Any:
        return value

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return value


class FreeForm(Field):
    """Whatever a plugin wants to say."""


class RegisterField(Field):
    def __init__(self, virtual: bool, none: bool, physical: bool) -> None:
        self._virtual, self._none, self._physical = virtual, none, physical

    def exists(self, function: MachineFunction, value: Any) -> bool:
        reg: int = value
        if reg < 0:
            return self._virtual and ~reg < len(function.classes)
        return self._physical and reg < len(function.registers.names) if reg else self._none

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return register_name(function, value) if value else None


class ClassField(Field):
    def exists(self, function: MachineFunction, value: Any) -> bool:
        return bool(0 <= value < len(function.registers.classes))

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return function.registers.classes[value].name


class OrNone(Field):
    """With -1 for none."""

    def __init__(self, inner: Field) -> None:
        self.inner = inner

    def exists(self, function: MachineFunction, value: Any) -> bool:
        return value == -1 or self.inner.exists(function, value)

    def argument(self, function: MachineFunction, value: Any) -> Any:
        return None if value == -1 else self.inner.argument(function, value)

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return None if value == -1 else value


class InstructionField(Field):
    def exists(self, function: MachineFunction, value: Any) -> bool:
        return bool(0 <= value < len(function.instructions))

    def argument(self, function: MachineFunction, value: Any) -> Any:
        return function.instructions[value]


class BlockField(Field):
    def exists(self, function: MachineFunction, value: Any) -> bool:
        return bool(0 <= value < len(function.blocks))

    def argument(self, function: MachineFunction, value: Any) -> Any:
        return function.blocks[value]


class OperandField(Field):
    def argument(self, function: MachineFunction, value: Any) -> Any:
        return Operand.from_fields(value)

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return format_operand(function, Operand.from_fields(value))


class ListOf(Field):
    """With `step` 2, only every other item is an `inner`."""

    def __init__(self, inner: Field, step: int = 1) -> None:
        self.inner, self._step = inner, step

    def exists(self, function: MachineFunction, value: Any) -> bool:
        for each in value[:: self._step]:
            if not self.inner.exists(function, each):
                return False
        return len(value) % self._step == 0

    def argument(self, function: MachineFunction, value: Any) -> Any:
        return [self.inner.argument(function, each) for each in value]

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return [self.inner.shown(function, each) for each in value[:: self._step]]


class LimitsField(ListOf):
    """Classes and counts in turn."""

    def argument(self, function: MachineFunction, value: Any) -> Any:
        return dict(zip(value[::2], value[1::2], strict=True))

    def shown(self, function: MachineFunction, value: Any) -> Any:
        return [
            each if at % 2 else self.inner.shown(function, each) for at, each in enumerate(value)
        ]


class OfferField(Field):
    def __init__(self, physical: Field, evicts: Field) -> None:
        self._physical, self._evicts = physical, evicts

    def exists(self, function: MachineFunction, value: Any) -> bool:
        is_known = self._physical.exists(function, value.physical)
        return is_known and self._evicts.exists(function, value.evicts)

    def shown(self, function: MachineFunction, value: Any) -> Any:
        physical, evicts = self._physical.shown(function, value.physical), value.evicts
        return {
            "physical": physical,
            "evicts": self._evicts.shown(function, evicts),
            "weight": value.weight,
        }


class TrafficField(Field):
    def __init__(self, register: Field) -> None:
        self._register = register

    def exists(self, function: MachineFunction, value: Any) -> bool:
        is_known = self._register.exists(function, value.register)
        return is_known and BlockField().exists(function, value.block)

    def shown(self, function: MachineFunction, value: Any) -> Any:
        register = self._register.shown(function, value.register)
        return [register, value.block, value.reloads, value.spills]
