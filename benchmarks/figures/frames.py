"""The stack that the functions of x86-64 assembly take for their frames."""

from __future__ import annotations

import re

_FUNCTION = re.compile(r"\t\.cfi_startproc\n(.*?)\t\.cfi_endproc", re.DOTALL)
_SAVE = re.compile(r"\t\.cfi_offset %r")
_RESERVE = re.compile(r"\tsubq\t\$(\d+), %rsp|\tpushq\t%rax\n\t\.cfi_def_cfa_offset")
_RED_ZONE = re.compile(r"-(\d+)\(%rsp")


def frame_bytes(assembly: str) -> int:
    """Return addresses, saved registers, what the prologue reserves, and the red zone in use."""
    return sum(map(_frame_of, _FUNCTION.findall(assembly)))


def _frame_of(code: str) -> int:
    reserve = _RESERVE.search(code)
    reserved = int(reserve[1] or 8) if reserve else 0
    red_zone = max(map(int, _RED_ZONE.findall(code)), default=0)
    return 8 + 8 * len(_SAVE.findall(code)) + reserved + red_zone
