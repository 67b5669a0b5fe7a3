"""LLVM's C API, from the installed library."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from ctypes import c_char_p, c_int, c_uint, c_void_p
from typing import Any

_C_TYPES: dict[type, type] = {int: c_void_p, bool: c_int, bytes: c_char_p, list: c_void_p}


class CApi:
    """Its methods take a function's name after "LLVM". An integer argument is passed as a machine
    word, so it is a handle or a number; a list is an array of handles; a ctypes value is itself."""

    def __init__(self, library: str) -> None:
        self._library = ctypes.CDLL(library)
        self._declared: dict[tuple[Any, ...], Callable[..., Any]] = {}

    def __call__(self, name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
        """A function by its full name, with these ctypes types. None stands for void."""
        key = (name, result, *parameters)
        if key not in self._declared:
            self._declared[key] = ctypes.CFUNCTYPE(result, *parameters)((name, self._library))
        return self._declared[key]

    def handle(self, name: str, *arguments: Any) -> int:
        """0 stands for none."""
        return self._invoke(name, c_void_p, arguments) or 0

    def number(self, name: str, *arguments: Any, result: Any = c_int) -> int:
        return int(self._invoke(name, result, arguments))

    def do(self, name: str, *arguments: Any) -> None:
        self._invoke(name, None, arguments)

    def printed(self, name: str, subject: int) -> str:
        return self.message(self.handle(name, subject))

    def message(self, pointer: int | None) -> str:
        """Text that is the caller's to free."""
        text = ctypes.string_at(pointer).decode(errors="replace") if pointer else ""
        self.do("DisposeMessage", pointer or 0)
        return text

    def borrowed(self, name: str, subject: int, length_type: Any = c_uint) -> str:
        """Text whose length comes through a last argument."""
        length = length_type()
        start = self.handle(name, subject, ctypes.pointer(length))
        return ctypes.string_at(start, length.value).decode(errors="replace") if start else ""

    def name_of(self, value: int) -> str:
        return self.borrowed("GetValueName2", value, ctypes.c_size_t)

    def chain(self, first: str, following: str, owner: int) -> list[int]:
        found = [self.handle(first, owner)]
        while found[-1]:
            found.append(self.handle(following, found[-1]))
        return found[:-1]

    def _invoke(self, name: str, result: Any, arguments: Sequence[Any]) -> Any:
        types = [_C_TYPES.get(type(each), type(each)) for each in arguments]
        values = [
            (c_void_p * len(each))(*each) if type(each) is list else each for each in arguments
        ]
        return self("LLVM" + name, result, *types)(*values)
