"""LLVM IR, as far as every pass needs it. For the rest, a pass has `module.api`."""

from __future__ import annotations

from ctypes import c_size_t, c_void_p, pointer, string_at
from typing import Any, Final

from passmgr.analysis.graph import FlowGraph
from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.c_api import CApi
from passmgr.llvm.toolchain import Toolchain

_FUNCTION_INDEX: Final = 0xFFFFFFFF  # LLVMAttributeFunctionIndex
_RETURN_STATUS: Final = 2  # LLVMReturnStatusAction


class IRModule:
    """A module in memory. `handle` is its LLVMModuleRef and `context` its LLVMContextRef."""

    def __init__(self, toolchain: Toolchain, bitcode: bytes) -> None:
        self.api = api = CApi(str(toolchain.library()))
        self.notes: list[tuple[str, str, dict[str, Any]]] = []  # function, text and details
        self.context = api.handle("ContextCreate")
        buffer = api.handle("CreateMemoryBufferWithMemoryRangeCopy", bitcode, len(bitcode), b"")
        module, message = c_void_p(), c_void_p()
        failed = api.number(
            "ParseIRInContext", self.context, buffer, pointer(module), pointer(message)
        )
        if failed or not module.value:
            raise PassmgrError(f"LLVM cannot read the module: {api.message(message.value)}")
        self.handle = module.value

    @property
    def functions(self) -> list[IRFunction]:
        """The functions that have a body."""
        handles = self.api.chain("GetFirstFunction", "GetNextFunction", self.handle)
        return [
            IRFunction(self, each) for each in handles if not self.api.number("IsDeclaration", each)
        ]

    def note(self, text: str, details: dict[str, Any] | None = None) -> None:
        """Say in the log what a pass saw or did. Details are plain numbers, text and lists."""
        self.notes.append(("", text, dict(details or {})))

    def __str__(self) -> str:
        return self.api.printed("PrintModuleToString", self.handle)

    def problem(self) -> str | None:
        """What LLVM's verifier objects to."""
        message = c_void_p()
        is_broken = self.api.number("VerifyModule", self.handle, _RETURN_STATUS, pointer(message))
        text = self.api.message(message.value)
        return text.strip() if is_broken else None

    def bitcode(self) -> bytes:
        buffer = self.api.handle("WriteBitcodeToMemoryBuffer", self.handle)
        size = self.api.number("GetBufferSize", buffer, result=c_size_t)
        data = string_at(self.api.handle("GetBufferStart", buffer), size)
        self.api.do("DisposeMemoryBuffer", buffer)
        return data

    def close(self) -> None:
        """Free the module. No handle into it may be used afterwards."""
        self.api.do("ContextDispose", self.context)


class IRFunction:
    """A function with a body. `handle` is its LLVMValueRef."""

    revision = 0  # the C API counts no edits, so a pass's return value is all that tells of one

    def __init__(self, module: IRModule, handle: int) -> None:
        self.module = module
        self.handle = handle
        self.name = module.api.name_of(handle)

    @property
    def optnone(self) -> bool:
        return bool(self.attribute("optnone"))

    def attribute(self, name: str) -> int:
        """The handle of one of its attributes, or 0."""
        api, key = self.module.api, name.encode()
        if kind := api.number("GetEnumAttributeKindForName", key, len(key)):
            return api.handle("GetEnumAttributeAtIndex", self.handle, _FUNCTION_INDEX, kind)
        return api.handle("GetStringAttributeAtIndex", self.handle, _FUNCTION_INDEX, key, len(key))

    def blocks(self) -> list[int]:
        return self.module.api.chain("GetFirstBasicBlock", "GetNextBasicBlock", self.handle)

    def instructions(self, block: int) -> list[int]:
        return self.module.api.chain("GetFirstInstruction", "GetNextInstruction", block)

    def graph(self) -> FlowGraph:
        """A node is a place in `blocks()`."""
        api, numbers = self.module.api, {block: at for at, block in enumerate(self.blocks())}
        ends = [api.handle("GetBasicBlockTerminator", block) for block in numbers]
        return FlowGraph(
            [
                [
                    numbers[api.handle("GetSuccessor", end, at)]
                    for at in range(api.number("GetNumSuccessors", end))
                ]
                for end in ends
            ]
        )

    def note(self, text: str, details: dict[str, Any] | None = None) -> None:
        """As the module's `note`, but about this function."""
        self.module.notes.append((self.name, text, dict(details or {})))

    def __str__(self) -> str:
        return self.module.api.printed("PrintValueToString", self.handle)
