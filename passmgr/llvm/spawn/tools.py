"""Starts a tool, which inherits what it would from a shell."""

from __future__ import annotations

import os
import signal

TYPE_CHECKING = False  # importing `typing` would slow the calls of passmgr-cc that compile nothing
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from passmgr.llvm.spawn.resident import ForkedTool, Resident

_resident: Resident | None = None


def use_resident(resident: Resident) -> None:
    global _resident
    _resident = resident


class Child:
    def __init__(self, process: int) -> None:
        self._process = process
        self._status: int | None = None

    def kill(self) -> None:
        if self._status is None:
            os.kill(self._process, signal.SIGKILL)

    def wait(self) -> int:
        """The exit status, or minus a signal."""
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._process, 0)[1])
        return self._status


def start_tool(
    command: Sequence[str], environment: Mapping[str, str], files: Mapping[int, int]
) -> Child | ForkedTool:
    """`files` maps a number that the tool is to have to one of ours."""
    if _resident and (fork := _resident.start(command, environment, files)):
        return fork
    moves = [(os.POSIX_SPAWN_DUP2, ours, theirs) for theirs, ours in files.items()]
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    return Child(
        os.posix_spawn(
            command[0], [*command], environment, file_actions=moves, setsigdef=ignored_by_python
        )
    )
