"""Folds the pieces that ended up serving one instruction: a reload for it, or a spill of it."""

from __future__ import annotations

from passmgr.machine.instruction import FOLDS_SLOT, SLOT, Instruction
from passmgr.regalloc.spill.spiller import can_fold
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.interval import Interval, Siblings


def fold_single_uses(allocation: Allocation, siblings: Siblings) -> None:
    for piece in [] if siblings.moves_in_parts else siblings.members:
        if piece.physical and piece.is_local and 2 <= len(piece.instructions) <= 3:
            _try_fold(allocation, piece)


def _try_fold(allocation: Allocation, piece: Interval) -> None:
    moves = [each for each in piece.instructions if _moves_slot(allocation, each)]
    others = [each for each in piece.instructions if each not in moves]
    if len(others) != 1 or piece.parts or len(piece.segments) != 2:
        return
    user = others[0]
    is_reloaded = piece.instructions[0] is not user
    is_spilled = piece.instructions[-1] is not user
    if is_reloaded != user.reads(piece.reg) or is_spilled != user.defines(piece.reg):
        return
    if len(moves) != is_reloaded + is_spilled or not can_fold(
        allocation, user, piece.reg, FOLDS_SLOT
    ):
        return
    whole = piece.siblings.portions[0]
    allocation.editor.fold(user, piece.reg, whole.slot)
    whole.slot_mentions.append(user)
    for move in moves:
        allocation.editor.erase(move, "folded")
    allocation.refresh([piece])


def _moves_slot(allocation: Allocation, instruction: Instruction) -> bool:
    if not allocation.is_own_copy(instruction):
        return False
    return instruction.operands[0].kind == SLOT or instruction.operands[1].kind == SLOT
