"""What an instruction tells about the thread masks that it writes, `$exec` among them.

A mask is `$exec` or a whole virtual register. Its *bounds* are groups of masks, as they were
before the instruction: the new mask has no thread outside the union of any one group. So an empty
group says that it is zero, and no group says nothing.
"""

from __future__ import annotations

from passmgr import Instruction, MachineFunction, Operand
from passmgr.machine.instruction import IMMEDIATE, IMPLICIT

Bounds = list[frozenset[int]]


class Masks:
    def __init__(self, function: MachineFunction) -> None:
        registers = function.registers
        self.exec = registers.named("exec")
        self._parts_of_exec = {self.exec, *registers.subregisters(self.exec).values()}
        self._classes = function.classes
        self._pairs = registers.class_named("sreg_64").subclasses

    def written_by(self, instruction: Instruction) -> dict[int, Bounds]:
        written: dict[int, Bounds] = {}
        for operand in instruction.operands:
            if operand.is_def and operand.reg in self._parts_of_exec:
                written[self.exec] = []
            elif operand.is_def and self._is_pair(operand.reg):
                written[operand.reg] = []
        if not written:
            return written
        opcode = instruction.opcode.removesuffix("_term")
        result, *sources = instruction.operands
        inputs = [self._bounds_of(source) for source in sources if not source.flags & IMPLICIT]
        active = [frozenset([self.exec])]
        if opcode == "COPY" and result.reg not in self._parts_of_exec:
            # LLVM says that the copy which saves `$exec` writes it, only to keep it in place.
            written.pop(self.exec, None)
        if "_SAVEEXEC" in opcode:
            written[self.exec] = _combine(opcode.replace("_SAVEEXEC", ""), [*inputs, active])
        if result.is_def and result.reg in written and not result.sub:
            if "_SAVEEXEC_B64" in opcode or opcode.startswith("V_CMP_"):
                written[result.reg] = [] if result.reg == self.exec else active
            else:
                written[result.reg] = _combine(opcode, inputs)
        return written

    def _is_pair(self, reg: int) -> bool:
        return reg < 0 and self._classes[~reg] in self._pairs

    def _bounds_of(self, operand: Operand) -> Bounds:
        if operand.kind == IMMEDIATE:
            return [frozenset()] if operand.value == 0 else []
        is_mask = operand.reg == self.exec or self._is_pair(operand.reg)
        return [frozenset([operand.reg])] if is_mask and operand.reads and not operand.sub else []


def _combine(opcode: str, inputs: list[Bounds]) -> Bounds:
    if opcode in ("COPY", "S_MOV_B64", "S_ANDN2_B64"):
        return inputs[0]
    if opcode == "S_AND_B64":
        return inputs[0] + inputs[1]
    if opcode in ("S_OR_B64", "S_XOR_B64"):
        return [first | second for first in inputs[0] for second in inputs[1]]
    return []


def still_inside(inside: frozenset[int], written: dict[int, Bounds]) -> frozenset[int]:
    """Given the masks that lie inside some set of threads, those that do so after the writes."""
    bounded = [mask for mask, bounds in written.items() if any(group <= inside for group in bounds)]
    return inside.difference(written).union(bounded)
