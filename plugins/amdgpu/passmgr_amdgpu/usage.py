"""Counts the registers and spills of an allocated function, and the waves that they allow."""

from __future__ import annotations

import re

from passmgr import MachineFunction
from passmgr.machine.instruction import DEBUG, SLOT
from passmgr_amdgpu.banks import AGPR, SGPR, VGPR, named_registers
from passmgr_amdgpu.gpus import Occupancy

# What has become of the spills of the stage `sgpr`.
_SCALAR_SPILL = re.compile(r"SI_SPILL_S(\d+)_(?:SAVE|TO_VGPR)")
_SPECIAL_SGPRS = 4  # VCC and XNACK_MASK, up to gfx9


def usage_of(function: MachineFunction) -> dict[str, int]:
    highest, held = named_registers(function)
    occupancy = Occupancy(function.facts)
    sgprs, vgprs, agprs = (highest[bank] + held[bank] for bank in (SGPR, VGPR, AGPR))
    sgprs += _SPECIAL_SGPRS if occupancy.gpu.sgpr_steps else 2
    scalar_spills = vector_spills = 0
    for instruction in function.instructions:
        if instruction.block < 0 or instruction.flags & DEBUG or not instruction.operands:
            continue
        target, source = instruction.operands[0], instruction.operands[-1]
        if found := _SCALAR_SPILL.fullmatch(instruction.opcode):
            scalar_spills += int(found[1]) // 32
        elif target.kind == SLOT and source.kind != SLOT:
            # A whole register may share a larger slot.
            is_whole = not target.sub and source.constraint >= 0
            moved = source.constraint if is_whole else function.slot_classes[target.value]
            vector_spills += (function.registers.classes[moved].spill_size + 3) // 4
    return {
        "sgprs": sgprs,
        "vgprs": vgprs,
        "agprs": agprs,
        "sgpr_spills": scalar_spills,
        "vgpr_spills": vector_spills,
        "occupancy": occupancy.waves_with(sgprs, vgprs, agprs),
    }
