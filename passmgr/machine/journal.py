"""What every edit shares: its event goes into the journal, and its arguments must make sense."""

from __future__ import annotations

from typing import Any, Final

from passmgr.machine.events import EventRecord, Noted, UsageCounted
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import FRAME_INDEX, IMMEDIATE, REGISTER, SLOT, Instruction, Operand


class EditError(Exception):
    """An edit that makes no sense for the function. The function is as it was."""


class EditorBase:
    def __init__(self, function: MachineFunction) -> None:
        self.function: Final = function

    def note(self, text: str, details: dict[str, Any] | None = None) -> None:
        """Say in the log what a pass saw or decided. Details are plain numbers, text and lists."""
        self.function.journal.append(Noted(text, dict(details or {})))

    def report_usage(self, details: dict[str, Any]) -> None:
        """Say which of the target's resources the function takes. No edit may follow."""
        self.function.journal.append(UsageCounted(details))

    def record(self, event: EventRecord) -> None:
        """Journal one of the events that only tell of a decision, such as `enqueue`."""
        self.function.journal.append(event)

    def _edited(self, event: EventRecord) -> None:
        self.function.journal.append(event)
        self.function.revision += 1

    def _require_virtual(self, reg: int) -> None:
        if not 0 <= ~reg < len(self.function.classes):
            raise EditError(f"{reg} is not a virtual register of this function")

    def _require_class(self, class_id: int) -> None:
        if not 0 <= class_id < len(self.function.registers.classes):
            raise EditError(f"there is no register class {class_id}")

    def _require_slot(self, slot: int) -> None:
        if not 0 <= slot < len(self.function.slot_classes):
            raise EditError(f"there is no slot {slot}")

    def _require_present(self, instruction: Instruction) -> None:
        if instruction.block < 0 or self.function.instructions[instruction.id] is not instruction:
            raise EditError(f"instruction {instruction.id} is not in this function")

    def _require_operand(self, operand: Operand) -> None:
        if operand.kind == SLOT:
            self._require_slot(operand.value)
        elif operand.kind not in (REGISTER, IMMEDIATE, FRAME_INDEX):
            raise EditError("a new operand is a register, an immediate, a slot or a frame index")
        elif operand.reg < 0:
            self._require_virtual(operand.reg)
        registers = self.function.registers
        if operand.reg >= len(registers.names) or not 0 <= operand.sub < len(registers.index_names):
            raise EditError("the target has no such register or sub-register")
        if not -(1 << 63) <= operand.value < 1 << 63:
            raise EditError(f"{operand.value} does not fit in 64 bits")
        if operand.constraint != -1:
            self._require_class(operand.constraint)
