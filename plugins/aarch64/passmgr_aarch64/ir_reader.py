"""Reads what the loop analysis needs of a function through LLVM's C API."""

from __future__ import annotations

import ctypes
import re
from collections.abc import Iterator
from ctypes import POINTER, byref, c_char_p, c_int, c_longlong, c_size_t, c_uint, c_void_p
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Final

from passmgr_aarch64.register_types import VectorUnit

if TYPE_CHECKING:
    from passmgr.llvm.ir import IRFunction

_FUNCTION_INDEX: Final = 0xFFFFFFFF
_STRUCT: Final = 10  # these are of LLVMTypeKind
_ARRAY: Final = 11
_WITHOUT_VALUE: Final = (0, 7, 14, 16)  # void, label, metadata, token
_SMALL_INTEGERS: Final = frozenset(f"i{bits}" for bits in range(1, 65))


class Opcode(IntEnum):
    """Some of LLVMOpcode."""

    BR = 2
    SWITCH = 3
    ADD = 8
    SUB = 10
    MUL = 12
    SHL = 20
    LSHR = 21
    ASHR = 22
    OR = 24
    LOAD = 27
    STORE = 28
    GEP = 29
    TRUNC = 30
    ZEXT = 31
    SEXT = 32
    PHI = 44
    CALL = 45
    FREEZE = 68


class Reader:
    def __init__(self, function: IRFunction) -> None:
        self.function = function
        self.api = function.module.api
        self._values: dict[int, Value] = {}
        self._layout = self.handle("LLVMGetModuleDataLayout", function.module.handle)

    def handle(self, name: str, subject: int, *indexes: int) -> int:
        """Call a function of the C API that returns a handle; 0 stands for none."""
        return self.api(name, c_void_p, c_void_p, *[c_uint] * len(indexes))(subject, *indexes) or 0

    def number(self, name: str, subject: int, result: Any = c_uint) -> int:
        return int(self.api(name, result, c_void_p)(subject))

    def printed(self, name: str, subject: int) -> str:
        message = self.handle(name, subject)
        text = ctypes.string_at(message).decode(errors="replace")
        self.api("LLVMDisposeMessage", None, c_void_p)(message)
        return text.strip()

    def borrowed(self, name: str, subject: int, length_type: Any = c_uint) -> str:
        length = length_type()
        start = self.api(name, c_void_p, c_void_p, POINTER(length_type))(subject, byref(length))
        return ctypes.string_at(start, length.value).decode(errors="replace") if start else ""

    def chain(self, first: str, following: str, subject: int) -> Iterator[int]:
        item = self.handle(first, subject)
        while item:
            yield item
            item = self.handle(following, item)

    def value(self, handle: int) -> Value:
        if handle not in self._values:
            self._values[handle] = Value(self, handle)
        return self._values[handle]

    def successors(self) -> dict[int, list[int]]:
        """The graph of blocks, the entry first."""
        graph = {}
        for block in self.chain(
            "LLVMGetFirstBasicBlock", "LLVMGetNextBasicBlock", self.function.handle
        ):
            end = self.terminator(block).handle
            count = self.number("LLVMGetNumSuccessors", end)
            graph[block] = [self.handle("LLVMGetSuccessor", end, index) for index in range(count)]
        return graph

    def terminator(self, block: int) -> Value:
        return self.value(self.handle("LLVMGetBasicBlockTerminator", block))

    def instructions(self, block: int) -> list[Value]:
        handles = self.chain("LLVMGetFirstInstruction", "LLVMGetNextInstruction", block)
        return [self.value(handle) for handle in handles]

    def size_of(self, ir_type: int) -> int:
        """In bytes. LLVM aborts if it is asked about a scalable type, which gets 16."""
        if re.search(r"<vscale |target\(", self.printed("LLVMPrintTypeToString", ir_type)):
            return 16
        size = self.api("LLVMABISizeOfType", c_longlong, c_void_p, c_void_p)
        return int(size(self._layout, ir_type))

    def members(self, ir_type: int) -> list[str]:
        """The scalars and vectors that a value of this type consists of."""
        kind = self.number("LLVMGetTypeKind", ir_type)
        if kind == _STRUCT:
            count = self.number("LLVMCountStructElementTypes", ir_type)
            fields = (self.handle("LLVMStructGetTypeAtIndex", ir_type, n) for n in range(count))
            return [member for field in fields for member in self.members(field)]
        if kind == _ARRAY:
            count = self.number("LLVMGetArrayLength", ir_type)
            return self.members(self.handle("LLVMGetElementType", ir_type)) * count
        return [] if kind in _WITHOUT_VALUE else [self.printed("LLVMPrintTypeToString", ir_type)]

    def index_sizes(self, address: Value) -> list[int]:
        """The bytes that one unit of each index of a getelementptr adds; 0 for a field's."""
        ir_type = self.handle("LLVMGetGEPSourceElementType", address.handle)
        sizes = [self.size_of(ir_type)]
        for index in address.operands[2:]:
            if self.number("LLVMGetTypeKind", ir_type) == _STRUCT:
                ir_type = self.handle("LLVMStructGetTypeAtIndex", ir_type, index.integer or 0)
                sizes.append(0)
            else:
                ir_type = self.handle("LLVMGetElementType", ir_type)
                sizes.append(self.size_of(ir_type))
        return sizes

    def vector_unit(self) -> VectorUnit:
        features = self._features()
        is_streaming = any(self._attribute(f"aarch64_pstate_sm_{e}") for e in ("enabled", "body"))
        if not (is_streaming or features.get("sve")):
            return VectorUnit()
        kind_of = self.api("LLVMGetEnumAttributeKindForName", c_uint, c_char_p, c_size_t)
        kind = kind_of(b"vscale_range", len("vscale_range"))
        found = self.handle(
            "LLVMGetEnumAttributeAtIndex", self.function.handle, _FUNCTION_INDEX, kind
        )
        low = self.number("LLVMGetEnumAttributeValue", found, c_longlong) >> 32 if found else 1
        return VectorUnit(sve=True, min_vscale=low)

    def has_neon(self) -> bool:
        return self._features().get("neon", True)

    def _features(self) -> dict[str, bool]:
        features = {}
        if found := self._attribute("target-features"):
            for feature in self.borrowed("LLVMGetStringAttributeValue", found).split(","):
                features[feature[1:]] = feature.startswith("+")
                if feature.startswith("+sve2"):
                    features["sve"] = True
        return features

    def _attribute(self, name: str) -> int:
        get = self.api(
            "LLVMGetStringAttributeAtIndex", c_void_p, c_void_p, c_uint, c_char_p, c_uint
        )
        return get(self.function.handle, _FUNCTION_INDEX, name.encode(), len(name)) or 0


class Value:
    """An instruction, argument or constant. Each has one object, so `is` compares them."""

    def __init__(self, reader: Reader, handle: int) -> None:
        self._reader = reader
        self.handle = handle
        self.opcode = reader.number("LLVMGetInstructionOpcode", handle)  # 0 if it is none
        self.block = reader.handle("LLVMGetInstructionParent", handle) if self.opcode else 0
        self.type = reader.handle("LLVMTypeOf", handle)

    def is_a(self, kind: str) -> bool:
        return bool(self._reader.handle(f"LLVMIsA{kind}", self.handle))

    @cached_property
    def members(self) -> list[str]:
        return self._reader.members(self.type)

    @cached_property
    def operands(self) -> list[Value]:
        """Without blocks, metadata and a call's known callee."""
        reader = self._reader
        count = reader.number("LLVMGetNumOperands", self.handle, c_int) if self.opcode else 0
        found = [
            reader.value(reader.handle("LLVMGetOperand", self.handle, n)) for n in range(count)
        ]
        if self.opcode == Opcode.CALL and not found[-1].opcode and not found[-1].is_a("Argument"):
            found.pop()
        return [operand for operand in found if operand.members]

    @property
    def callee(self) -> str:
        if self.opcode != Opcode.CALL:
            return ""
        return self._reader.value(self._reader.handle("LLVMGetCalledValue", self.handle)).name

    @cached_property
    def incoming(self) -> list[tuple[int, Value]]:
        """A phi's blocks and values."""
        return [
            (self._reader.handle("LLVMGetIncomingBlock", self.handle, index), operand)
            for index, operand in enumerate(self.operands)
        ]

    @cached_property
    def users(self) -> list[Value]:
        reader = self._reader
        uses = reader.chain("LLVMGetFirstUse", "LLVMGetNextUse", self.handle)
        return [reader.value(reader.handle("LLVMGetUser", use)) for use in uses]

    @cached_property
    def integer(self) -> int | None:
        if not self.is_a("ConstantInt") or self.members[0] not in _SMALL_INTEGERS:
            return None
        return self._reader.number("LLVMConstIntGetSExtValue", self.handle, c_longlong)

    @property
    def is_disjoint_or(self) -> bool:
        is_or = self.opcode == Opcode.OR
        return is_or and bool(self._reader.number("LLVMGetIsDisjoint", self.handle))

    @property
    def may_reassociate(self) -> bool:
        number = self._reader.number
        has_flags = number("LLVMCanValueUseFastMathFlags", self.handle)
        return bool(has_flags and number("LLVMGetFastMathFlags", self.handle) & 1)

    @property
    def is_zero(self) -> bool:
        return bool(self._reader.number("LLVMIsNull", self.handle))

    @property
    def name(self) -> str:
        return self._reader.borrowed("LLVMGetValueName2", self.handle, c_size_t)

    @cached_property
    def label(self) -> str:
        """As it is written where it is an operand."""
        if self.name:
            return ("@" if self.is_a("GlobalValue") else "%") + self.name
        text = self._reader.printed("LLVMPrintValueToString", self.handle)
        if not self.opcode:
            return text.rpartition(" ")[2]
        return re.split(r" = |, align |, !", text)[0]

    @property
    def location(self) -> str | None:
        line = self._reader.number("LLVMGetDebugLocLine", self.handle)
        file = self._reader.borrowed("LLVMGetDebugLocFilename", self.handle) if line else ""
        return f"{file}:{line}" if line else None
