"""Writes a plan's 64 bytes: the palette, and the rows and column bytes of each register.

A descriptor may be loaded on a path that never uses one of its shapes, where that shape's
dimensions are anything, and `ldtilecfg` faults on a bad one. So run-time dimensions are wrapped
into their range. The flags may be live, hence `lea` and byte moves for shifts and masks.
"""

from __future__ import annotations

from passmgr import Instruction, Operand
from passmgr.machine.instruction import DEF, UNDEF
from passmgr_x86_amx.hardware import ELEMENT_BYTES, MAX_ROWS, ROW_BYTES
from passmgr_x86_amx.machine.code import Code, address
from passmgr_x86_amx.machine.plans import Plan
from passmgr_x86_amx.machine.shapes import Dimension, Shape

SIZE = 64
_PALETTE = 1
_REASON = "descriptor"


def rows_offset(tile: int) -> int:
    return 48 + tile


def columns_offset(tile: int) -> int:
    return 16 + 2 * tile


class DescriptorWriter:
    def __init__(self, code: Code, plan: Plan, before: Instruction | None) -> None:
        self._code = code
        self._plan = plan
        self._before = before

    def run(self) -> None:
        constant = bytearray(SIZE)
        constant[0] = _PALETTE
        variable: dict[tuple[Dimension, bool], list[int]] = {}
        for tile, shape in sorted(self._plan.shapes.items()):
            if not _is_possible(shape):
                continue  # unconfigured, so it faults only if it is used
            offsets = rows_offset(tile), columns_offset(tile)
            for dimension, offset, in_bytes in zip(shape, offsets, (False, True), strict=True):
                if dimension.reg:
                    variable.setdefault((dimension, in_bytes), []).append(offset)
                else:
                    constant[offset] = dimension.number
        for offset in range(0, SIZE, 4):
            word = int.from_bytes(constant[offset : offset + 4], "little")
            self._store("MOV32mi", offset, Operand.immediate(word))
        for (dimension, in_bytes), places in variable.items():
            wrapped = self._wrapped(dimension, in_bytes)
            for offset in places:
                self._store("MOV8mr", offset, self._use(wrapped, "sub_8bit"))

    def _wrapped(self, dimension: Dimension, in_bytes: bool) -> int:
        """(n - 1) % 16 + 1, where n counts rows, or columns of four bytes."""
        function = self._code.function
        is_narrow = function.registers.classes[function.classes[~dimension.reg]].spill_size == 2
        value = self._extend("MOVZX32rr16", dimension.reg, "" if is_narrow else "sub_16bit")
        if not in_bytes and dimension.number == 1:
            value = self._scale(value, ELEMENT_BYTES, 0)
        low = self._extend("MOVZX32rr8", self._scale(value, 4, -16), "sub_8bit")
        high = self._scale(self._scale(low, 4, 0), 4, 256, "gr64_abcd")
        count = self._extend("MOVZX32rr8_NOREX", high, "sub_8bit_hi", "gr64_norex_nosp")
        return self._scale(count, ELEMENT_BYTES, 0) if in_bytes else count

    def _extend(self, opcode: str, source: int, part: str, into: str = "gr64_nosp") -> int:
        result = self._code.editor.create_register(self._code.class_id(into))
        self._emit(opcode, [self._use(result, "sub_32bit", DEF | UNDEF), self._use(source, part)])
        return result

    def _scale(self, source: int, factor: int, offset: int, into: str = "gr64_nosp") -> int:
        result = self._code.editor.create_register(self._code.class_id(into))
        none, number = Operand.register(0), Operand.immediate
        target, index = self._use(result, "", DEF), self._use(source, "")
        self._emit("LEA64r", [target, none, number(factor), index, number(offset), none])
        return result

    def _use(self, reg: int, part: str, flags: int = 0) -> Operand:
        function = self._code.function
        sub = function.registers.index_names.index(part)
        return Operand.register(reg, flags, sub, function.classes[~reg])

    def _store(self, opcode: str, offset: int, value: Operand) -> None:
        self._emit(opcode, [*address(self._plan.slot, DEF, offset), value])

    def _emit(self, opcode: str, operands: list[Operand]) -> None:
        block = self._code.function.blocks[self._plan.block]
        self._code.editor.insert(opcode, operands, block, self._before, _REASON)


def _is_possible(shape: Shape) -> bool:
    limits = zip(shape, (MAX_ROWS, ROW_BYTES), strict=True)
    return all(each.reg or 0 < each.number <= limit for each, limit in limits)
