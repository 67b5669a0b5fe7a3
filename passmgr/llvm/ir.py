"""LLVM IR, through the C API of the installed LLVM.

This wraps only what the pass manager needs. For the rest, a pass calls the C API itself:

    count = module.api("LLVMCountBasicBlocks", ctypes.c_uint, ctypes.c_void_p)(function.handle)
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_int, c_size_t, c_uint, c_void_p
from typing import Any, Final

from passmgr.core.errors import PassmgrError
from passmgr.llvm.toolchain import Toolchain

_FUNCTION_INDEX: Final = 0xFFFFFFFF  # LLVMAttributeFunctionIndex
_RETURN_STATUS: Final = 2  # LLVMReturnStatusAction


class IRModule:
    """A module in memory. `handle` is its LLVMModuleRef and `context` its LLVMContextRef."""

    def __init__(self, toolchain: Toolchain, bitcode: bytes) -> None:
        self.library = ctypes.CDLL(str(toolchain.library()))
        self.journal: list[tuple[Any, ...]] = []
        self._declared: dict[tuple[Any, ...], Callable[..., Any]] = {}
        self.context: int = self.api("LLVMContextCreate", c_void_p)()
        self.handle = self._parse(bitcode)

    def api(self, name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        """A function of the C API, with these ctypes types. None stands for void."""
        key = (name, result, *parameters)
        if key not in self._declared:
            self._declared[key] = ctypes.CFUNCTYPE(result, *parameters)((name, self.library))
        return self._declared[key]

    @property
    def functions(self) -> list[IRFunction]:
        """The functions that have a body."""
        found = []
        handle = self.api("LLVMGetFirstFunction", c_void_p, c_void_p)(self.handle)
        while handle:
            if not self.api("LLVMIsDeclaration", c_int, c_void_p)(handle):
                found.append(IRFunction(self, handle))
            handle = self.api("LLVMGetNextFunction", c_void_p, c_void_p)(handle)
        return found

    def note(self, text: str, details: dict[str, Any] | None = None) -> None:
        """Say in the log what a pass saw or did. Details are plain numbers, text and lists."""
        self.journal.append(("note", "", text, dict(details or {})))

    def __str__(self) -> str:
        return self._take(self.api("LLVMPrintModuleToString", c_void_p, c_void_p)(self.handle))

    def problem(self) -> str | None:
        """What LLVM's verifier objects to."""
        message = c_void_p()
        verify = self.api("LLVMVerifyModule", c_int, c_void_p, c_int, POINTER(c_void_p))
        is_broken = verify(self.handle, _RETURN_STATUS, byref(message))
        text = self._take(message.value)
        return text.strip() if is_broken else None

    def bitcode(self) -> bytes:
        buffer = self.api("LLVMWriteBitcodeToMemoryBuffer", c_void_p, c_void_p)(self.handle)
        start = self.api("LLVMGetBufferStart", c_void_p, c_void_p)(buffer)
        data = ctypes.string_at(start, self.api("LLVMGetBufferSize", c_size_t, c_void_p)(buffer))
        self.api("LLVMDisposeMemoryBuffer", None, c_void_p)(buffer)
        return data

    def close(self) -> None:
        """Free the module. No handle into it may be used afterwards."""
        self.api("LLVMContextDispose", None, c_void_p)(self.context)

    def _parse(self, bitcode: bytes) -> int:
        copy = "LLVMCreateMemoryBufferWithMemoryRangeCopy"
        buffer = self.api(copy, c_void_p, c_char_p, c_size_t, c_char_p)(bitcode, len(bitcode), b"")
        out = POINTER(c_void_p)
        parse = self.api("LLVMParseIRInContext", c_int, c_void_p, c_void_p, out, out)
        module, message = c_void_p(), c_void_p()
        if parse(self.context, buffer, byref(module), byref(message)) or not module.value:
            raise PassmgrError(f"LLVM cannot read the module: {self._take(message.value)}")
        return module.value

    def _take(self, message: int | None) -> str:
        text = ctypes.string_at(message).decode(errors="replace") if message else ""
        self.api("LLVMDisposeMessage", None, c_void_p)(message)
        return text


class IRFunction:
    """A function with a body. `handle` is its LLVMValueRef."""

    revision = 0  # the C API counts no edits, so a pass's return value is all that tells of one

    def __init__(self, module: IRModule, handle: int) -> None:
        self.module = module
        self.handle = handle
        size = c_size_t()
        get_name = module.api("LLVMGetValueName2", c_void_p, c_void_p, POINTER(c_size_t))
        start = get_name(handle, byref(size))
        self.name = ctypes.string_at(start, size.value).decode(errors="replace")

    @property
    def optnone(self) -> bool:
        api = self.module.api
        kind = api("LLVMGetEnumAttributeKindForName", c_uint, c_char_p, c_size_t)(b"optnone", 7)
        get_attribute = api("LLVMGetEnumAttributeAtIndex", c_void_p, c_void_p, c_uint, c_uint)
        return bool(get_attribute(self.handle, _FUNCTION_INDEX, kind))

    def note(self, text: str, details: dict[str, Any] | None = None) -> None:
        """As the module's `note`, but about this function."""
        self.module.journal.append(("note", self.name, text, dict(details or {})))

    def __str__(self) -> str:
        print_value = self.module.api("LLVMPrintValueToString", c_void_p, c_void_p)
        return self.module._take(print_value(self.handle))
