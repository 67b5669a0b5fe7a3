"""Finds the ways in which compiling a stranger's program could touch this machine's files."""

from __future__ import annotations

import re
from typing import Final

from passmgr.llvm.program import BITCODE, Program, disassemble
from passmgr.llvm.toolchain import Toolchain
from passmgr.llvm.trusted_flags import untrusted_among

_READERS: Final = (".include", ".incbin")
_MACROS: Final = (".macro", ".irp", ".irpc", ".altmacro")  # can spell a reader from pieces

_STRING: Final = r'"([^"]*)"'
_ASSEMBLY: Final = re.compile(rf"\basm(?: [a-z]+)* {_STRING}")
# Inline assembly can print a symbol's name in a directive's place.
_SYMBOL: Final = re.compile(rf"@(?:{_STRING}|(\.[\w.$-]+))")


def hazards_of(toolchain: Toolchain, program: Program, origin: str) -> list[str]:
    """Each as words for a message."""
    untrusted = untrusted_among(program.flags, for_driver=not program.settings)
    flags = [f"the flag '{flag}'" for flag in untrusted]
    if program.format == BITCODE:
        text = disassemble(toolchain, program.data, origin).decode("latin-1")
        names = [quoted or bare for quoted, bare in _SYMBOL.findall(text)]
        assembly = "\n".join([*_ASSEMBLY.findall(text), *names])
    else:
        assembly = program.data.decode("latin-1")
    directives = _directives_in(_unescaped(assembly))
    return flags + [f"the assembler directive '{directive}'" for directive in directives]


def _unescaped(text: str) -> str:
    return re.sub(r"\\x?([0-9A-Fa-f]{2})", lambda match: chr(int(match.group(1), 16)), text)


def _directives_in(assembly: str) -> list[str]:
    found: dict[str, None] = {}
    for word, substitution in re.findall(r"(\.[a-z]*)(\$|\b)", assembly.lower()):
        if word in _READERS + _MACROS:
            found[word] = None
        elif substitution and word != "." and any(d.startswith(word) for d in _READERS + _MACROS):
            found[f"{word}$"] = None  # an operand supplies the rest of the name
    return list(found)
