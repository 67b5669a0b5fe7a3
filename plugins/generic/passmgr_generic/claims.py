"""For targets that lay out a frame by whether one register is used.

LLVM's own allocator takes that one before the others that need the same. An advisor need not. A
SPARC function would then be made a leaf and overwrite its caller's window, and on 32-bit PowerPC
the condition register would be saved on top of r31.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr import FunctionPass, PassmgrError

if TYPE_CHECKING:
    from passmgr import MachineFunction

_NARROW_POWERPC = ("powerpc", "powerpcle", "ppc", "ppcle", "ppc32", "ppc32le")


class _Claim(FunctionPass):
    first: str
    others: tuple[str, ...]

    def run_on_function(self, function: MachineFunction) -> bool:
        from passmgr import Editor, Operand
        from passmgr.machine.instruction import DEF

        if is_needed := self.is_needed(function):
            entry, operand = (
                function.blocks[0],
                Operand.register(function.registers.named(self.first), DEF),
            )
            Editor(function).insert("IMPLICIT_DEF", [operand], entry, entry.first, "claim")
        return is_needed

    @classmethod
    def prove_claimed(cls, function: MachineFunction) -> None:
        if function.rewritten and cls.is_needed(function):
            raise PassmgrError(
                f"LLVM would give '{function.name}' a wrong frame, as ${cls.first} is unused."
                f" Put the pass {cls.name} after virtregrewriter, as the target's pipeline does."
            )

    @classmethod
    def is_needed(cls, function: MachineFunction) -> bool:
        units, named = function.registers.units, function.registers.named
        steps = (each for block in function.blocks for each in block.instructions())
        written = {
            u for each in steps for part in each.operands if part.is_def for u in units[part.reg]
        }
        taken = written.intersection(
            unit for reg in set(function.assignment) for unit in units[reg]
        )
        return written.isdisjoint(units[named(cls.first)]) and any(
            not taken.isdisjoint(units[named(name)]) for name in cls.others
        )


class ClaimWindow(_Claim):
    """Keep LLVM from making a leaf of a function that needs a register window"""

    name = "sparc-claim-window"
    first, others = "l0", tuple(f"{bank}{number}" for bank in "lo" for number in range(8))

    @classmethod
    def is_needed(cls, function: MachineFunction) -> bool:
        from passmgr.machine.instruction import CALL, RETURN

        calls = any(each.flags & (CALL | RETURN) == CALL for each in function.instructions)
        return not calls and super().is_needed(function)


class ClaimConditions(_Claim):
    """Make LLVM lay out the save of the condition register, where it would forget to"""

    name = "powerpc-claim-cr2"
    first, others = "cr2", ("cr3", "cr4")

    @classmethod
    def is_needed(cls, function: MachineFunction) -> bool:
        is_narrow = function.registers.triple.partition("-")[0] in _NARROW_POWERPC
        return is_narrow and super().is_needed(function)
