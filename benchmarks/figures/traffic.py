"""Executed spill traffic on x86-64: spills, reloads, and the saves and restores of registers.

A program is built by way of its assembly, so that cachegrind counts each of its lines.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from passmgr.compare.counts import LineCount

_ACCESS = re.compile(r"\d+-byte (?:Folded )?(Spill|Reload)")
_STACK = re.compile(r"\t(push|pop)q\t(%\w+)")


def executed_traffic(lines: Sequence[LineCount]) -> int:
    paths = map(Path, {each.file for each in lines})
    accesses = {str(path): accesses_by_line(path.read_text()) for path in paths if _is_ours(path)}
    return sum(accesses.get(each.file, {}).get(each.line, 0) * each.instructions for each in lines)


def _is_ours(path: Path) -> bool:
    return path.suffix == ".s" and path.is_absolute() and path.exists()


def accesses_by_line(assembly: str) -> dict[int, int]:
    """The lines that access a spill slot or a saved register's, and how often each does."""
    accesses: dict[int, int] = {}
    pushes: dict[str, int] = {}
    pops: list[tuple[int, str]] = []
    saved: set[str] = set()
    instruction = 0
    for number, line in enumerate(assembly.split("\n"), 1):
        if re.match(r"\t[a-z]", line):
            instruction = number
        if stack := _STACK.match(line):
            if stack[1] == "push":
                pushes[stack[2]] = number
            else:
                pops.append((number, stack[2]))
        elif line.startswith("\t.cfi_offset"):  # only this tells a save from an argument
            register = line.split()[1].rstrip(",")
            saved.add(register)
            accesses[pushes[register]] = 1
        elif line.startswith("\t.cfi_endproc"):
            accesses.update({at: 1 for at, register in pops if register in saved})
            pushes, pops, saved = {}, [], set()
        if access := _ACCESS.search(line):  # a comment can stand below its instruction
            # LLVM calls an update in place a spill alone.
            is_update = access[1] == "Spill" and re.match(r"\t(add|sub|inc|dec|and|or|xor)", line)
            accesses[instruction] = accesses.get(instruction, 0) + (2 if is_update else 1)
    return accesses
