"""The body of one IR function: what the tile passes need of LLVM's C API. A value is its handle."""

from __future__ import annotations

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import c_char_p, c_int, c_longlong, c_size_t, c_uint, c_ulonglong, c_void_p
from typing import Any

from passmgr import PassmgrError
from passmgr.llvm.ir import IRFunction
from passmgr_x86_amx.graph import Graph


@contextmanager
def open_body(function: IRFunction) -> Iterator[Body]:
    body = Body(function)
    try:
        yield body
    finally:
        body.do("DisposeBuilder", body.builder)


class Body:
    def __init__(self, function: IRFunction) -> None:
        self.function = function
        self.context = function.module.context
        self.builder = self.get("CreateBuilderInContext", self.context)
        self.tile_type = self.get("X86AMXTypeInContext", self.context)
        self.void_type = self.get("VoidTypeInContext", self.context)
        self.vector_type = self.get("VectorType", self.integer_type(32), c_uint(256))
        self.blocks = self._chain("GetFirstBasicBlock", "GetNextBasicBlock", function.handle)
        self._numbers = {block: number for number, block in enumerate(self.blocks)}
        self.graph = Graph([self._successors(block) for block in self.blocks])

    # The C API, by the name after "LLVM". A plain integer argument is a handle.

    def get(self, name: str, *arguments: Any) -> int:
        return self._invoke(name, c_void_p, arguments) or 0

    def count(self, name: str, *arguments: Any) -> int:
        return int(self._invoke(name, c_int, arguments))

    def do(self, name: str, *arguments: Any) -> None:
        self._invoke(name, None, arguments)

    # Reading.

    def instructions(self) -> list[int]:
        first, following = "GetFirstInstruction", "GetNextInstruction"
        return [each for block in self.blocks for each in self._chain(first, following, block)]

    def is_a(self, kind: str, value: int) -> bool:
        return self.get("IsA" + kind, value) != 0

    def type_of(self, value: int) -> int:
        return self.get("TypeOf", value)

    def is_tile(self, value: int) -> bool:
        return self.type_of(value) == self.tile_type

    def size_of(self, value: int) -> int:
        layout = self.get("GetModuleDataLayout", self.function.module.handle)
        return int(self._invoke("StoreSizeOfType", c_ulonglong, (layout, self.type_of(value))))

    def operand(self, user: int, index: int) -> int:
        return self.get("GetOperand", user, c_uint(index))

    def operands(self, user: int) -> list[int]:
        return [self.operand(user, index) for index in range(self.count("GetNumOperands", user))]

    def uses(self, value: int) -> list[tuple[int, int]]:
        """Each user, with the index of its operand."""
        uses = self._chain("GetFirstUse", "GetNextUse", value)
        users = dict.fromkeys(self.get("GetUser", use) for use in uses)
        return [
            (user, index)
            for user in users
            for index, operand in enumerate(self.operands(user))
            if operand == value
        ]

    def callee(self, value: int) -> str:
        """The name of the function that the value is a call of, or nothing."""
        return self._name(self.get("GetCalledValue", value)) if self.is_a("CallInst", value) else ""

    def constant(self, value: int) -> int | None:
        if not self.is_a("ConstantInt", value):
            return None
        return int(self._invoke("ConstIntGetSExtValue", c_longlong, (value,)))

    def is_blank(self, value: int) -> bool:
        """Whether all zeros will do for it."""
        return bool(self.count("IsUndef", value) or self.count("IsNull", value))

    def is_plain_access(self, access: int, pointer: int) -> bool:
        space = self.count("GetPointerAddressSpace", self.type_of(pointer))
        return not (space or self.count("GetVolatile", access) or self.count("GetOrdering", access))

    def block_of(self, instruction: int) -> int:
        return self.get("GetInstructionParent", instruction)

    def incoming_block(self, phi: int, index: int) -> int:
        return self.get("GetIncomingBlock", phi, c_uint(index))

    def place_of_use(self, user: int, index: int) -> int:
        """The instruction before which the operand must be ready."""
        if not self.is_a("PHINode", user):
            return user
        return self.get("GetBasicBlockTerminator", self.incoming_block(user, index))

    def after(self, value: int) -> int:
        """The first instruction before which a user of the value can go. Not for an invoke."""
        if self.is_a("Instruction", value):
            place = self.get("GetNextInstruction", value)
        else:
            place = self.get("GetFirstInstruction", self.blocks[0])
        while self.is_a("PHINode", place) or self.is_a("LandingPadInst", place):
            place = self.get("GetNextInstruction", place)
        return place

    def is_ready(self, value: int, place: int) -> bool:
        """Whether the value is defined on every way to the instruction `place`."""
        if not self.is_a("Instruction", value):
            return True
        block, other = self.block_of(value), self.block_of(place)
        if block != other:
            if self.is_a("TerminatorInst", value):  # defined on the way to its first successor
                block = self.get("GetSuccessor", value, c_uint(0))
                if len(self.graph.predecessors[self._numbers[block]]) != 1:
                    return False
            return self.graph.dominates(self._numbers[block], self._numbers[other])
        while value and value != place:
            value = self.get("GetNextInstruction", value)
            if value == place:
                return True
        return False

    def describe(self, value: int) -> str:
        printed = self.get("PrintValueToString", value)
        text = ctypes.string_at(printed).decode(errors="replace")
        self.do("DisposeMessage", printed)
        return text.strip().partition(", !")[0]

    def error(self, value: int, problem: str) -> PassmgrError:
        name = self.function.name
        return PassmgrError(f"in function '{name}', `{self.describe(value)}` {problem}")

    # Editing.

    def integer_type(self, bits: int) -> int:
        return self.get("IntTypeInContext", self.context, c_uint(bits))

    def integer(self, bits: int, number: int) -> int:
        return self.get("ConstInt", self.integer_type(bits), c_ulonglong(number), c_int(0))

    def build(self, name: str, before: int, *arguments: Any) -> int:
        self.do("PositionBuilderBefore", self.builder, before)
        return self.get("Build" + name, self.builder, *arguments)

    def call(self, name: str, result: int, arguments: Sequence[int], before: int) -> int:
        module, signature = self.function.module.handle, self._signature(result, arguments)
        callee = self.get("GetNamedFunction", module, name.encode())
        callee = callee or self.get("AddFunction", module, name.encode(), signature)
        return self._call(signature, callee, arguments, before)

    def assembly(self, text: str, constraints: str, arguments: Sequence[int], before: int) -> int:
        """Volatile inline assembly, whose result is of its argument's type if it has one."""
        result = self.type_of(arguments[0]) if arguments else self.void_type
        signature = self._signature(result, arguments)
        strings = (text.encode(), c_size_t(len(text)), constraints.encode())
        flags = (c_int(1), c_int(0), c_int(0), c_int(0))
        callee = self.get("GetInlineAsm", signature, *strings, c_size_t(len(constraints)), *flags)
        return self._call(signature, callee, arguments, before)

    def phi_beside(self, phi: int, type: int) -> int:
        return self.build("Phi", phi, type, b"")

    def add_incoming(self, phi: int, value: int, block: int) -> None:
        self.do("AddIncoming", phi, _array([value]), _array([block]), c_uint(1))

    def stack_buffer(self, type: int) -> int:
        buffer = self.build("Alloca", self.get("GetFirstInstruction", self.blocks[0]), type, b"")
        self.do("SetAlignment", buffer, c_uint(64))
        return buffer

    def load(self, type: int, pointer: int, before: int) -> int:
        load = self.build("Load2", before, type, pointer, b"")
        self.do("SetAlignment", load, c_uint(1))
        return load

    def store(self, value: int, pointer: int, before: int) -> int:
        store = self.build("Store", before, value, pointer)
        self.do("SetAlignment", store, c_uint(1))
        return store

    def set_operand(self, user: int, index: int, value: int) -> None:
        self.do("SetOperand", user, c_uint(index), value)

    def replace(self, old: int, new: int) -> None:
        self.do("ReplaceAllUsesWith", old, new)
        self.erase(old)

    def erase(self, instruction: int) -> None:
        self.do("InstructionEraseFromParent", instruction)

    def _call(self, signature: int, callee: int, arguments: Sequence[int], before: int) -> int:
        count = c_uint(len(arguments))
        return self.build("Call2", before, signature, callee, _array(arguments), count, b"")

    def _signature(self, result: int, arguments: Sequence[int]) -> int:
        types = [self.type_of(each) for each in arguments]
        return self.get("FunctionType", result, _array(types), c_uint(len(types)), c_int(0))

    def _name(self, value: int) -> str:
        size = c_size_t()
        start = self.get("GetValueName2", value, ctypes.pointer(size))
        return ctypes.string_at(start, size.value).decode(errors="replace")

    def _successors(self, block: int) -> list[int]:
        last = self.get("GetBasicBlockTerminator", block)
        indexes = range(self.count("GetNumSuccessors", last))
        return [self._numbers[self.get("GetSuccessor", last, c_uint(each))] for each in indexes]

    def _chain(self, first: str, following: str, owner: int) -> list[int]:
        found = []
        handle = self.get(first, owner)
        while handle:
            found.append(handle)
            handle = self.get(following, handle)
        return found

    def _invoke(self, name: str, result: Any, arguments: Sequence[Any]) -> Any:
        types = [_C_TYPES.get(type(each), type(each)) for each in arguments]
        return self.function.module.api("LLVM" + name, result, *types)(*arguments)


_C_TYPES: dict[type, type] = {int: c_void_p, bytes: c_char_p}


def _array(handles: Sequence[int]) -> Any:
    return ctypes.cast((c_void_p * len(handles))(*handles), c_void_p)
