"""SPARC's leaf procedures, which work in their caller's register window.

LLVM makes a function a leaf if it leaves %l0 alone: its own allocator takes that before any other
local or output register. An advisor need not, and the leaf would then overwrite its caller's.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr import FunctionPass, PassmgrError
from passmgr_generic.claims import claim

if TYPE_CHECKING:
    from passmgr import MachineFunction


class ClaimWindow(FunctionPass):
    """Keep LLVM from making a leaf of a function that needs a register window"""

    name = "sparc-claim-window"

    def run_on_function(self, function: MachineFunction) -> bool:
        return _is_mistaken_for_a_leaf(function) and claim(function, "l0")


def prove_window(function: MachineFunction) -> None:
    if function.rewritten and _is_mistaken_for_a_leaf(function):
        raise PassmgrError(
            f"LLVM would make a leaf of '{function.name}', which needs its register window. Put"
            f" the pass {ClaimWindow.name} after virtregrewriter, as the pipeline sparc does."
        )


def _is_mistaken_for_a_leaf(function: MachineFunction) -> bool:
    from passmgr.machine.instruction import CALL, DEBUG, RETURN

    registers = function.registers
    units: set[int] = set()
    for instruction in function.instructions:
        if instruction.block >= 0 and not instruction.flags & DEBUG:
            if instruction.flags & CALL and not instruction.flags & RETURN:
                return False
            units.update(
                unit for each in instruction.operands for unit in registers.units[each.reg]
            )
    if not units.isdisjoint(registers.units[registers.named("l0")]):
        return False
    assigned = {unit for reg in set(function.assignment) for unit in registers.units[reg]}
    window = [registers.named(f"{bank}{number}") for bank in "lo" for number in range(8)]
    return any(not (units & assigned).isdisjoint(registers.units[reg]) for reg in window)
