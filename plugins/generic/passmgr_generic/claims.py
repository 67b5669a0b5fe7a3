"""For targets that lay out a frame by whether one register is used, trusting LLVM's order."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from passmgr import MachineFunction


def claim(function: MachineFunction, name: str) -> bool:
    """Make the register count as used, with an instruction that has no code."""
    from passmgr import Editor, Operand
    from passmgr.machine.instruction import DEF

    entry = function.blocks[0]
    operands = [Operand.register(function.registers.named(name), DEF)]
    Editor(function).insert("IMPLICIT_DEF", operands, entry, entry.first, "claim")
    return True
