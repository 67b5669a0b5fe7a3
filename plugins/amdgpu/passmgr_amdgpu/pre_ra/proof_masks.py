"""For the proof: what holds in every thread of each mask.

The state gives a mask, which is `$exec` or a virtual register, a set of statements as the bits of
an integer. Each is true in all the mask's threads. So the `and` of two masks has the statements of
either, their `or` has those of both, and a mask without threads has all.
"""

from __future__ import annotations

from typing import Final

from passmgr import Instruction, MachineFunction, Operand
from passmgr.machine.instruction import DEBUG, IMMEDIATE

State = dict[int, int]  # a mask that is missing has no statement

EVERYTHING: Final = -1
IS_ACTIVE: Final = 1  # the statement that the thread is in `$exec`


class MaskRules:
    def __init__(self, function: MachineFunction) -> None:
        self._function = function
        self.exec: Final = function.registers.named("exec")
        self._pairs = function.registers.class_named("sreg_64").subclasses

    def apply(self, state: State, instruction: Instruction) -> None:
        written = self._written(instruction)
        if not written:
            return
        results = self._results(state, instruction)
        for mask in written:
            state.pop(mask, None)
        state.update({mask: bits for mask, bits in results.items() if bits and mask in written})
        if self.exec in written:
            for mask, bits in list(state.items()):
                if bits == IS_ACTIVE:
                    del state[mask]
                elif bits != EVERYTHING:
                    state[mask] = bits & ~IS_ACTIVE
            state[self.exec] = state.get(self.exec, 0) | IS_ACTIVE

    def needed_on_entry(self) -> list[set[int]]:
        """By block, the masks that may still be read. The state forgets the others."""
        blocks = self._function.blocks
        needed = [{self.exec} for _ in blocks]
        replaced: list[set[int]] = [set() for _ in blocks]
        pending = []
        for block in blocks:
            for instruction in block.instructions():
                written = self._written(instruction)
                for operand in instruction.operands if written else ():
                    is_read = operand.reads and self._is_mask(operand)
                    if is_read and operand.reg not in replaced[block.id]:
                        pending.append((block.id, operand.reg))
                replaced[block.id] |= written
        while pending:
            block_id, mask = pending.pop()
            if mask not in needed[block_id]:
                needed[block_id].add(mask)
                earlier = blocks[block_id].predecessors
                pending += [(each, mask) for each in earlier if mask not in replaced[each]]
        return needed

    def _is_mask(self, operand: Operand) -> bool:
        if operand.reg < 0:
            return self._function.classes[~operand.reg] in self._pairs
        return operand.reg == self.exec

    def _written(self, instruction: Instruction) -> set[int]:
        written: set[int] = set()
        if instruction.flags & DEBUG:
            return written
        # Whatever its implicit operands say, a COPY becomes a move to its first.
        real = instruction.operands[:1] if instruction.opcode == "COPY" else instruction.operands
        overlap = self._function.registers.overlap
        if any(each.is_def and each.reg > 0 and overlap(each.reg, self.exec) for each in real):
            written.add(self.exec)
        for operand in instruction.operands:
            if operand.is_def and operand.reg < 0 and self._is_mask(operand):
                written.add(operand.reg)
        return written

    def _results(self, state: State, instruction: Instruction) -> State:
        def value(position: int) -> int:
            operand = instruction.operands[position]
            if operand.kind == IMMEDIATE:
                return 0 if operand.value else EVERYTHING
            return state.get(operand.reg, 0) if operand.reads and not operand.sub else 0

        active = state[self.exec]
        new_exec = 0
        match instruction.opcode.removesuffix("_term"):
            case "COPY" | "S_MOV_B64" | "S_ANDN2_B64":
                result = value(1)
            case "S_AND_B64":
                result = value(1) | value(2)
            case "S_OR_B64" | "S_XOR_B64":
                result = value(1) & value(2)
            case "S_AND_SAVEEXEC_B64":
                result, new_exec = active, active | value(1)
            case "S_OR_SAVEEXEC_B64" | "S_XOR_SAVEEXEC_B64":
                result, new_exec = active, active & value(1)
            case "S_ANDN2_SAVEEXEC_B64":
                result, new_exec = active, value(1)
            case opcode if opcode.startswith("V_CMP_") or opcode.endswith("_SAVEEXEC_B64"):
                result = active  # a comparison gives 0 for each thread that is off
            case _:
                return {}
        target = instruction.operands[0]
        if not target.is_def or target.sub:
            return {self.exec: new_exec}
        if target.reg == self.exec and "SAVEEXEC" in instruction.opcode:
            return {}
        return {self.exec: new_exec} | {target.reg: result}
