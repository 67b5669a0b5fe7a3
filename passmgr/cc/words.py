"""The flags of a command line that code generation needs again, and that a log keeps."""

from __future__ import annotations

import os
import shlex
from pathlib import Path
from typing import Final

from passmgr.core.errors import UsageError
from passmgr.llvm.flags import ClangFlags

_MAX_NESTING: Final = 16


def flags_of(words: list[str]) -> ClangFlags:
    flags = ClangFlags.of_command(_expanded(words, _MAX_NESTING))
    if flags.last(r"(-MJ).*"):
        raise UsageError("passmgr-cc writes no -MJ file. Let the build system list its commands.")
    return flags


def _expanded(words: list[str], levels: int) -> list[str]:
    """With the words of each response file in its place."""
    expanded: list[str] = []
    for word in words:
        if not word.startswith("@") or not os.path.isfile(word[1:]):
            expanded.append(word)
            continue
        if not levels:
            raise UsageError(f"{word[1:]}: response files are nested over {_MAX_NESTING} deep.")
        text = Path(word[1:]).read_text(encoding="utf-8-sig", errors="surrogateescape")
        try:
            expanded += _expanded(shlex.split(text), levels - 1)
        except ValueError as error:
            raise UsageError(f"{word[1:]}: {error}. Correct the file's quoting.") from None
    return expanded
