"""A loop's `llvm.loop` metadata, in which pragmas and passes speak to the vectoriser."""

from __future__ import annotations

from ctypes import c_char_p, c_int, c_size_t, c_uint, c_ulonglong, c_void_p

from passmgr_aarch64.ir_reader import Reader, Value


class LoopMetadata:
    def __init__(self, reader: Reader, latches: list[Value]) -> None:
        self._reader = reader
        self._latches = latches
        self._context = reader.function.module.context
        kind_of = reader.api("LLVMGetMDKindIDInContext", c_uint, c_void_p, c_char_p, c_uint)
        self._kind = kind_of(self._context, b"llvm.loop", len("llvm.loop"))

    def names(self) -> list[str]:
        heads = (head for entry in self._entries() for head in self._operands(entry)[:1])
        return [name for head in heads if (name := self._reader.borrowed("LLVMGetMDString", head))]

    def set_width(self, lanes: int, scalable: bool) -> None:
        reader, api = self._reader, self._reader.api
        entries = [reader.handle("LLVMValueAsMetadata", entry) for entry in self._entries()]
        entries.append(self._entry("llvm.loop.vectorize.width", 32, lanes))
        entries.append(self._entry("llvm.loop.vectorize.scalable.enable", 1, scalable))
        # A loop's node starts with itself.
        temporary = api("LLVMTemporaryMDNode", c_void_p, c_void_p, c_void_p, c_size_t)
        itself = temporary(self._context, None, 0)
        node = self._node([itself, *entries])
        api("LLVMMetadataReplaceAllUsesWith", None, c_void_p, c_void_p)(itself, node)
        value = api("LLVMMetadataAsValue", c_void_p, c_void_p, c_void_p)(self._context, node)
        for latch in self._latches:
            api("LLVMSetMetadata", None, c_void_p, c_uint, c_void_p)(
                latch.handle, self._kind, value
            )

    def _entries(self) -> list[int]:
        nodes = (
            self._reader.handle("LLVMGetMetadata", e.handle, self._kind) for e in self._latches
        )
        return list(dict.fromkeys(e for node in nodes if node for e in self._operands(node)[1:]))

    def _operands(self, node: int) -> list[int]:
        if not self._reader.handle("LLVMIsAMDNode", node):
            return []
        operands = (c_void_p * self._reader.number("LLVMGetMDNodeNumOperands", node))()
        self._reader.api("LLVMGetMDNodeOperands", None, c_void_p, c_void_p)(node, operands)
        return [operand for operand in operands if operand]

    def _entry(self, name: str, bits: int, number: int) -> int:
        reader, api = self._reader, self._reader.api
        string = api("LLVMMDStringInContext2", c_void_p, c_void_p, c_char_p, c_size_t)
        integer = api("LLVMConstInt", c_void_p, c_void_p, c_ulonglong, c_int)
        constant = integer(reader.handle("LLVMIntTypeInContext", self._context, bits), number, 0)
        key = string(self._context, name.encode(), len(name))
        return self._node([key, reader.handle("LLVMValueAsMetadata", constant)])

    def _node(self, operands: list[int]) -> int:
        make = self._reader.api("LLVMMDNodeInContext2", c_void_p, c_void_p, c_void_p, c_size_t)
        return int(make(self._context, (c_void_p * len(operands))(*operands), len(operands)))
