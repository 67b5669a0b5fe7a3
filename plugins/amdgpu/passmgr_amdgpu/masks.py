"""Tells the allocator and the checker what `$exec` means for the moves of each stage."""

from __future__ import annotations

from operator import attrgetter

from passmgr import CheckError, Editor, MachineFunction
from passmgr.machine.instruction import DEBUG, PROLOGUE
from passmgr_amdgpu.exec_masks import ExecMasks


def free_scalar_moves(function: MachineFunction) -> None:
    """They ignore `$exec`, and the write that restores it may itself need a reload."""
    for block in function.blocks:
        if _prologue_length(function, block.id):
            Editor(function).set_prologue(block, 0, "scalar")


def declare_bypasses(function: MachineFunction) -> None:
    editor = Editor(function)
    blocks = [block.instructions() for block in function.blocks]
    masks = ExecMasks(function, blocks, attrgetter("operands"))
    bypasses = masks.bypasses()
    for each in bypasses:
        editor.add_bypass(
            each.start, each.end, each.sealed, "whole-wave" if each.sealed else "exec"
        )
    ends = {each.end.id for each in bypasses if not each.sealed}
    for block in function.blocks:
        length = masks.prologue_length(block.id, ends)
        if length != _prologue_length(function, block.id):
            editor.set_prologue(block, length, "exec")


def prove_declared(function: MachineFunction) -> None:
    """The checker has held the moves to the declared bypasses. These must be all there are."""
    baseline = function.baseline
    if baseline is None:  # then the checker's reference was the snapshot
        operands = function.snapshot_operands
        blocks = [
            [each for each in block.instructions() if each.id < len(operands)]
            for block in function.blocks
        ]
    else:
        operands = baseline.operands
        blocks = [[function.instructions[id] for id in order] for order in baseline.order]
    declared = {(each.start, each.end, each.sealed) for each in function.constraints.bypasses}
    for each in ExecMasks(function, blocks, lambda step: operands[step.id]).bypasses():
        if (each.start.id, each.end.id, each.sealed) not in declared:
            cause = "allocation did not know of this change of $exec. Run amdgpu-exec-masks first."
            raise CheckError(function, each.start.block, each.start, 0, cause)


def _prologue_length(function: MachineFunction, block: int) -> int:
    real = [each for each in function.blocks[block].instructions() if not each.flags & DEBUG]
    return next((place for place, each in enumerate(real) if not each.flags & PROLOGUE), len(real))
