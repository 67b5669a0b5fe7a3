"""Proves, of the allocated function, that every tile instruction runs under a fitting descriptor.

The general checker proves that a tile stays in the registers of its shape. This reads the
descriptors back from the code and believes nothing of the planning: on every path one of them is
loaded, and its constant dimensions are those that the instruction names.
"""

from __future__ import annotations

from passmgr import Instruction, MachineFunction, Operand, PassmgrError
from passmgr.machine.function import PLAIN
from passmgr.machine.instruction import COPY, INLINE_ASM, SLOT
from passmgr_x86_amx.machine.code import Code, loses_configuration
from passmgr_x86_amx.machine.descriptor import SIZE, columns_offset, rows_offset
from passmgr_x86_amx.machine.moves import is_tile_move
from passmgr_x86_amx.machine.shapes import constants_in, named_shape

_NONE = -1  # in place of a descriptor's slot


def prove_configured(function: MachineFunction) -> None:
    if function.baseline is None or not function.rewritten:
        raise PassmgrError(
            f"function '{function.name}' still has virtual tiles. Put x86-lower-tile-copy after"
            " virtregrewriter."
        )
    proof = _Proof(Code(function), function.baseline.operands)
    proof.code.solve_forward({_NONE}, proof.through_block, lambda one, other: one | other)


class _Proof:
    def __init__(self, code: Code, baseline: list[tuple[Operand, ...]]) -> None:
        self.code = code
        self._baseline = baseline
        instructions = code.function.instructions
        self._constants = constants_in(
            [
                (each.opcode, operands)
                for each, operands in zip(instructions, baseline, strict=False)
            ]
        )
        self._descriptors: dict[int, list[int | None]] = {}  # None is known only at run time
        for step in code.all_steps():
            if step.opcode in ("MOV32mi", "MOV8mr") and step.operands[0].kind == SLOT:
                slot, _, _, offset, _, value = step.operands
                data = [None] if value.reg else list(value.value.to_bytes(4, "little"))
                descriptor = self._descriptors.setdefault(slot.value, [0] * SIZE)
                descriptor[offset.value : offset.value + len(data)] = data

    def through_block(self, block: int, loaded: set[int]) -> set[int]:
        if self.code.function.blocks[block].kind != PLAIN:
            loaded = {_NONE}
        for step in self.code.steps(block):
            if step.opcode == "LDTILECFG" and step.operands[0].kind == SLOT:
                loaded = {step.operands[0].value}
            elif loses_configuration(step):
                loaded = {_NONE}
            elif self._uses_tiles(step):
                for slot in loaded:
                    self._check(step, slot)
        return loaded

    def _uses_tiles(self, step: Instruction) -> bool:
        if step.flags & COPY:
            return is_tile_move(self.code, step)
        if step.flags & INLINE_ASM or step.id >= len(self._baseline):
            return False
        return any(self.code.is_virtual_tile(each.reg) for each in self._baseline[step.id])

    def _check(self, step: Instruction, slot: int) -> None:
        if slot not in self._descriptors:
            problem = "may run with no tile configuration. x86-pre-tile-config must precede greedy."
            raise self.code.error(step, problem)
        found = {
            index: self._shape(slot, operand.reg)
            for index, operand in enumerate(step.operands)
            if operand.reg in self.code.tiles
        }
        if step.flags & COPY:
            if len(set(found.values())) > 1:
                raise self.code.error(step, "copies between registers of different shapes.")
            return
        for index, actual in found.items():
            named = named_shape(step.opcode, self._baseline[step.id], index, self._constants)
            for wanted, size in zip(named or (), actual, strict=False):
                if size and not wanted.reg and wanted.number != size:
                    problem = f"needs shape {named}, but has a register of {actual[0]}x{actual[1]}."
                    raise self.code.error(step, problem)

    def _shape(self, slot: int, reg: int) -> tuple[int | None, int | None]:
        descriptor, tile = self._descriptors[slot], self.code.tiles.index(reg)
        return descriptor[rows_offset(tile)], descriptor[columns_offset(tile)]
