"""The saved condition register of 32-bit PowerPC.

LLVM gives it a place in the frame only if a function writes cr2, which its own allocator takes
before cr3 and cr4. An advisor need not, and the save would then overwrite that of r31.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr import FunctionPass, PassmgrError
from passmgr_generic.claims import claim

if TYPE_CHECKING:
    from passmgr import MachineFunction

_NARROW = ("powerpc", "powerpcle", "ppc", "ppcle", "ppc32", "ppc32le")


class ClaimConditions(FunctionPass):
    """Make LLVM lay out the save of the condition register, where it would forget to"""

    name = "powerpc-claim-cr2"

    def run_on_function(self, function: MachineFunction) -> bool:
        return _skips_cr2(function) and claim(function, "cr2")


def prove_condition_save(function: MachineFunction) -> None:
    if function.rewritten and _skips_cr2(function):
        raise PassmgrError(
            f"LLVM would save the condition register of '{function.name}' on top of r31. Put the"
            f" pass {ClaimConditions.name} after virtregrewriter, as the pipeline powerpc does."
        )


def _skips_cr2(function: MachineFunction) -> bool:
    registers = function.registers
    if registers.triple.partition("-")[0] not in _NARROW:
        return False
    written = {
        unit
        for instruction in function.instructions
        for operand in (instruction.operands if instruction.block >= 0 else ())
        if operand.is_def
        for unit in registers.units[operand.reg]
    }
    assigned = {unit for reg in set(function.assignment) for unit in registers.units[reg]}
    cr2, cr3, cr4 = (registers.units[registers.named(f"cr{number}")] for number in (2, 3, 4))
    return written.isdisjoint(cr2) and not (written & assigned).isdisjoint(cr3 + cr4)
