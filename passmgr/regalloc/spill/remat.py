"""Rematerialisation: computing a constant again where it is needed."""

from __future__ import annotations

from passmgr.analysis.physical import is_live_before
from passmgr.machine.instruction import QUIET_FORM, Instruction
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.cells import tracked_units
from passmgr.regalloc.state.interval import Interval


def can_rematerialize(
    allocation: Allocation, constant: Instruction, block: int, before: Instruction | None
) -> bool:
    return constant.flags & QUIET_FORM != 0 or not _clobbers(allocation, constant, block, before)


def rematerialize(
    allocation: Allocation,
    interval: Interval,
    constant: Instruction,
    block: int,
    before: Instruction | None,
    reason: str,
) -> Instruction:
    quiet = _clobbers(allocation, constant, block, before)
    place = allocation.function.blocks[block]
    remat = allocation.editor.rematerialize(interval.reg, constant, quiet, place, before, reason)
    return allocation.placed(remat)


def _clobbers(
    allocation: Allocation, constant: Instruction, block: int, before: Instruction | None
) -> bool:
    """Whether the instruction, put here, might overwrite a live register, such as the flags."""
    function = allocation.function
    for operand in constant.operands:
        if operand.reg > 0 and operand.is_def:
            is_allocatable = len(tracked_units(function.convention)[operand.reg]) > 0
            if is_allocatable or is_live_before(
                function, operand.reg, function.blocks[block], before
            ):
                return True
    return False
