"""Whether a register or a slot is fit to carry a value: of its kind, and wide enough."""

from __future__ import annotations

from typing import Final

from passmgr.check.alignment import Alignment
from passmgr.check.errors import CheckError
from passmgr.machine.instruction import REGISTER, SLOT, Instruction, Operand
from passmgr.machine.listing import register_name


class MoveRules:
    def __init__(self, alignment: Alignment) -> None:
        self.function: Final = alignment.function
        self.registers: Final = alignment.registers
        self.classes: Final = alignment.classes
        self.term_rules: Final = alignment.term_rules
        self.largest: Final = alignment.function.convention.largest
        self.tenants: Final = [0] * len(alignment.function.slot_classes)  # the last, by slot

    def check_move(self, move: Instruction, value: int) -> None:
        target, source = move.operands[0], move.operands[1]
        self._check_side(move, value, target, source)
        self._check_side(move, value, source, target)

    def check_slot(self, instruction: Instruction, value: int, slot: int) -> None:
        tenant = self.tenants[slot]
        if tenant == value:
            return
        self.tenants[slot] = value
        own = self.registers.classes[self.classes[~value]]
        room = self.registers.classes[self.function.slot_classes[slot]]
        if (
            room.spill_size < own.spill_size
            or room.spill_alignment < own.spill_alignment
            or self.registers.common_subclass(room.id, self.largest[own.id]) < 0
        ):
            cause = f"is of class {own.name} and does not fit slot.{slot}, of class {room.name}"
            raise self._error(instruction, value, cause)
        if tenant and self.function.returns_twice:
            cause = f"shares slot.{slot} with %{~tenant} in a function that may return twice"
            raise self._error(instruction, value, cause)

    def _check_side(self, move: Instruction, value: int, side: Operand, other: Operand) -> None:
        if side.kind != REGISTER:
            self.check_slot(move, value, side.value)
            return
        classes = self.registers.classes
        own = classes[self.classes[~value]]
        legal = classes[self.largest[own.id]]
        if side.reg not in legal.members:
            name = register_name(self.function, side.reg)
            raise self._error(move, value, f"is moved through {name}, not of class {legal.name}")
        self.term_rules.check(move, value, side.reg)
        if side.constraint < 0:
            return
        # The bridge picks the target's load or store by this class.
        used = classes[side.constraint]
        if used.spill_size < own.spill_size or side.reg not in used.members:
            cause = f"is of class {own.name}, but is moved as {used.name}"
            raise self._error(move, value, cause)
        if other.kind == SLOT:
            room = classes[self.function.slot_classes[other.value]]
            if used.spill_size > room.spill_size:
                cause = f"is moved as {used.name}, which does not fit slot.{other.value}"
                raise self._error(move, value, cause)

    def _error(self, instruction: Instruction, value: int, cause: str) -> CheckError:
        return CheckError(self.function, instruction.block, instruction, value, cause)
