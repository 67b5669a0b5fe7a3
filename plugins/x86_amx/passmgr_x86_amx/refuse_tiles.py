"""Stops a function with AMX tiles, which would compile and then fault at run time.

LLVM fills in the tiles' shapes only after its own allocator. Nothing does that after ours.
"""

from __future__ import annotations

from functools import lru_cache

from passmgr import AnalysisUsage, FunctionPass, MachineFunction, PassmgrError
from passmgr.machine.target import RegisterFile


class RefuseTiles(FunctionPass):
    """Refuse a function that has AMX tile registers."""

    name = "x86-refuse-tiles"

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.set_preserves_all()

    def run_on_function(self, function: MachineFunction) -> bool:
        if _has_tiles(function):
            raise PassmgrError(
                f"function '{function.name}' uses AMX tile registers, which passmgr cannot"
                " allocate. Compile this file with clang, or with --allocator llvm."
            )
        return False


def _has_tiles(function: MachineFunction) -> bool:
    classes, registers = _tile_classes_and_registers(function.registers)
    if not classes.isdisjoint(function.classes):
        return True
    # Instructions share their operands, so there are far fewer to look at in a set.
    operands = set().union(*[instruction.operands for instruction in function.instructions])
    return any(operand.reg in registers for operand in operands)


@lru_cache(maxsize=4)
def _tile_classes_and_registers(registers: RegisterFile) -> tuple[set[int], set[int]]:
    classes = [each for each in registers.classes if each.name.startswith("tile")]
    return {each.id for each in classes}, {reg for each in classes for reg in each.members}
