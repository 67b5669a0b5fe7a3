"""Finds out from valgrind's log whether cachegrind's reports hold all the work, and each part once.

Cachegrind writes one report when a process ends. An `exec` drops the counts so far, and the child
of a `fork` starts with a copy of its parent's. The log tells each start of a program:

    ==12== Command: /usr/bin/env ./program
    ==12== Parent PID: 11
    ==12== Command: ./program          the same process, so `env` has called exec

A shell cannot start a program in any other way. So such work of the system's shells and launchers
is left out, and said to be. Any other program that loses or repeats work has no true counts.
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from passmgr.core.support.errors import PassmgrError

_SYSTEM_FOLDERS: Final = ("/bin", "/usr/bin")
_LAUNCHERS: Final = (
    r"(?:ba|da)?sh|chrt|env|ionice|nice|nohup|numactl|prlimit|setarch|setsid|stdbuf|taskset|time"
    r"|timeout"
)
_FORKS: Final = r"_*(?:libc_)?[fF]ork(?:@.*)?"
_SPAWNS: Final = r"_*(?:libc_)?(?:vfork|posix_spawnp?)(?:@.*)?"  # their children only call exec


class NoTrueCounts(PassmgrError):
    pass


class ProcessReport(NamedTuple):
    command: str
    functions: Set[str]  # that it has executed

    def has_called(self, pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in self.functions)


@dataclass
class _Started:
    """A process that has started a program."""

    programs: list[str] = field(default_factory=list)
    parent: int = 0
    parents_program: str = ""  # at that time; empty if the parent has started none


def own_work_in(log: str, reports: Mapping[int, ProcessReport]) -> tuple[list[int], list[str]]:
    """The processes whose reports add up to the work, and launchers that lack some of theirs."""
    started = _read_log(log)
    if not started:
        raise NoTrueCounts("valgrind's log names no program")
    left_out = []
    for number, process in started.items():
        for program in process.programs[:-1]:
            _require_launcher(program, "calls exec, at which valgrind drops its counts")
            left_out.append(program)
        program = process.programs[-1]
        if number not in reports:
            raise NoTrueCounts(
                f"{program} was killed, or still ran when the command ended, so valgrind wrote no"
                " counts for it"
            )
        if reports[number].has_called(_FORKS):
            _require_launcher(program, "calls fork, at which valgrind copies or drops counts")
    for number in reports.keys() - started.keys():
        command = reports[number].command
        programs = (each for process in started.values() for each in process.programs)
        program = max((p for p in programs if command.startswith(p)), key=len, default=command)
        _require_launcher(program, "calls fork, at which valgrind copies its counts")
        left_out.append(program)
    for process in started.values():
        parent = reports.get(process.parent)
        if process.parents_program and not (parent and parent.has_called(_SPAWNS)):
            _require_launcher(
                process.parents_program, "calls fork and exec, and valgrind drops the work between"
            )
    return sorted(started), sorted(set(left_out))


def _read_log(log: str) -> dict[int, _Started]:
    started: dict[int, _Started] = {}
    for number, key, value in re.findall(r"==(\d+)== (Command|Parent PID): ((?:\\.|\S)+)", log):
        process = started.setdefault(int(number), _Started())
        if key == "Command":
            process.programs.append(re.sub(r"\\(.)", r"\1", value))
        elif not process.parent:
            process.parent = int(value)
            if parent := started.get(process.parent):
                process.parents_program = parent.programs[-1]
    return started


def _require_launcher(program: str, fault: str) -> None:
    if not _is_launcher(program):
        raise NoTrueCounts(f"{program} {fault}")


def _is_launcher(program: str) -> bool:
    """A script is what its first line names."""
    try:
        with open(program, "rb") as file:
            if interpreter := re.match(rb"#!\s*(\S+)", file.readline(256)):
                program = os.fsdecode(interpreter[1])
    except OSError:  # its path is relative to another folder
        pass
    folder, name = os.path.split(program)
    return folder in _SYSTEM_FOLDERS and re.fullmatch(_LAUNCHERS, name) is not None
