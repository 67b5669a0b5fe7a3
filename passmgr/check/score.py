"""What an allocation costs: the code that it added, weighted by block frequency.

The weights are those of LLVM's `RegAllocScore`. Saving a callee-saved register is charged too, or
an allocation could hide its spills in the prologue.
"""

from __future__ import annotations

from typing import Final

from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import (
    CHEAP,
    CONSTANT,
    COPY,
    DEBUG,
    IMPLICIT_DEF,
    SLOT,
    Instruction,
    Operand,
)

RELOAD_COST: Final = 4.0
SPILL_COST: Final = 1.0
COPY_COST: Final = 0.2
CHEAP_REMAT_COST: Final = 0.2
COSTLY_REMAT_COST: Final = 1.0


class Score:
    """Counts, each weighted by the frequency of its block."""

    def __init__(self) -> None:
        self.reloads = 0.0
        self.spills = 0.0
        self.copies = 0.0
        self.cheap_remats = 0.0
        self.costly_remats = 0.0
        self.callee_saves = 0.0
        self.spilled = False  # whether any instruction accesses a slot, however rarely

    @property
    def remats(self) -> float:
        return self.cheap_remats + self.costly_remats

    @property
    def total(self) -> float:
        return (
            RELOAD_COST * (self.reloads + self.callee_saves)
            + SPILL_COST * (self.spills + self.callee_saves)
            + COPY_COST * self.copies
            + CHEAP_REMAT_COST * self.cheap_remats
            + COSTLY_REMAT_COST * self.costly_remats
        )


def score_function(function: MachineFunction) -> Score:
    """The score before or after rewriting, or of LLVM's own allocator if the journal tells it."""
    if function.journal and function.journal[-1][0] == "llvm_tally":
        return _score_tally(function, function.journal[-1][1], function.journal[-1][2])
    score = Score()
    written = [False] * len(function.registers.names)
    own_slots = _own_slots(function)
    is_one_of_several = len(function.facts) > 0
    for block in function.blocks:
        instruction = block.first
        while instruction is not None:
            if not instruction.flags & DEBUG and (
                not is_one_of_several or _is_of_this_stage(function, instruction)
            ):
                _count(function, instruction, block.frequency, score, written, own_slots)
            instruction = instruction.next
    saved: set[int] = set()
    for reg in range(1, len(written)):
        if written[reg]:
            saved.update(function.convention.saved_for(reg))
    score.callee_saves = float(len(saved))
    return score


def _is_of_this_stage(function: MachineFunction, instruction: Instruction) -> bool:
    """What an earlier stage has allocated is in that stage's score, and a later one's in its."""
    if instruction.id >= len(function.snapshot_operands):
        return function.allocates
    operands = function.snapshot_operands[instruction.id]
    return function.allocates and any(operand.reg < 0 for operand in operands)


def _count(
    function: MachineFunction,
    instruction: Instruction,
    frequency: float,
    score: Score,
    written: list[bool],
    own_slots: set[int],
) -> None:
    operands = instruction.operands
    loads = stores = loads_constant = False
    for operand in operands:
        if operand.kind == SLOT:
            if operand.value in own_slots and not instruction.flags & COPY:
                continue
            stores = stores or operand.is_def
            loads = loads or not operand.is_def
        elif operand.kind == CONSTANT:
            loads_constant = True
        elif operand.is_def:
            written[_physical(function, operand)] = True
    if instruction.flags & COPY:
        if _is_identity(function, operands[0], operands[1]):
            return
        if not (loads or stores or loads_constant):
            score.copies += frequency
    if loads:
        score.reloads += frequency
    if stores:
        score.spills += frequency
    if loads or stores:
        score.spilled = True
    if loads_constant:
        score.costly_remats += frequency
    elif instruction.origin >= 0 and not instruction.flags & IMPLICIT_DEF:
        if instruction.flags & CHEAP:
            score.cheap_remats += frequency
        else:
            score.costly_remats += frequency


def _own_slots(function: MachineFunction) -> set[int]:
    """Those that a pass gave an instruction before allocation. They are no cost of allocating."""
    slots: set[int] = set()
    baseline = function.baseline
    if baseline is not None and baseline.slot_count:
        for index, operands in enumerate(baseline.operands):
            if not baseline.flags[index] & COPY:
                slots.update([operand.value for operand in operands if operand.kind == SLOT])
    return slots


def _physical(function: MachineFunction, operand: Operand) -> int:
    """The register that the operand touches, or 0 while it has none."""
    reg = operand.reg if operand.reg >= 0 else function.assignment[~operand.reg]
    return function.registers.subregister(reg, operand.sub)


def _is_identity(function: MachineFunction, target: Operand, source: Operand) -> bool:
    if target.kind == SLOT or source.kind == SLOT:
        return target.kind == source.kind and target.value == source.value
    if target.reg == source.reg and target.sub == source.sub:
        return True
    reg = _physical(function, target)
    return reg != 0 and reg == _physical(function, source)


def _score_tally(function: MachineFunction, blocks: list[list[int]], saved: list[int]) -> Score:
    score = Score()
    for block, (reloads, spills, copies, cheap, costly) in zip(
        function.blocks, blocks, strict=True
    ):
        score.reloads += reloads * block.frequency
        score.spills += spills * block.frequency
        score.copies += copies * block.frequency
        score.cheap_remats += cheap * block.frequency
        score.costly_remats += costly * block.frequency
        score.spilled = score.spilled or reloads + spills > 0
    score.callee_saves = float(len(saved))
    return score
