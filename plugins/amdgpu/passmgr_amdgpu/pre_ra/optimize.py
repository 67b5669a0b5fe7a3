"""What the pass does to one function."""

from __future__ import annotations

from typing import Final

from passmgr import Editor, MachineFunction
from passmgr_amdgpu.pre_ra.constants import join_constants
from passmgr_amdgpu.pre_ra.copies import propagate_copies

# Earlier GPUs have no AGPRs, and later ones have v_accvgpr_mov_b32.
_COPIES_AGPRS_THROUGH_A_VGPR: Final = "gfx908"


def optimize(function: MachineFunction) -> bool:
    editor = Editor(function)
    editor.begin_allocation()  # from here on the proof takes no edit on trust
    revision = function.revision
    join_constants(editor)
    if function.facts.get("cpu") == _COPIES_AGPRS_THROUGH_A_VGPR:
        propagate_copies(editor)
    return function.revision != revision
