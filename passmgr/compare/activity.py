"""Tells whether a command waits or works in parallel, by looking at its processes now and then.

A process that only waits for its turn on a busy machine is runnable, and one that waits for a file,
a timer or another program is not. So what is seen here does not depend on the machine's load.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


@dataclass
class Activity:
    looks: int = 0
    idle_looks: int = 0  # at which no process was runnable
    parallel_seconds: float = 0.0  # of processor time, while a busier process was runnable too
    has_threads: bool = False


class _ProcessState(NamedTuple):
    is_runnable: bool
    threads: int
    processor_seconds: float


class ActivityWatch:
    """Of the descendants of this process."""

    def __init__(self) -> None:
        self.activity = Activity()
        self.processes = 0  # at the last look
        # The processor time of each runnable process, when just these were first seen together.
        self._together: dict[int, float] = {}
        self._counted = 0.0  # of the parallel work since then

    def look(self) -> None:
        states = dict(_descendants_of(os.getpid()))
        if not any(each.is_runnable for each in states.values()):
            # One process may have handed over to another between the two readings.
            states = dict(_descendants_of(os.getpid()))
        self.processes = len(states)
        if not states:  # it has just ended, or this kernel does not tell
            return
        runnable = {pid: each.processor_seconds for pid, each in states.items() if each.is_runnable}
        self.activity.looks += 1
        self.activity.idle_looks += not runnable
        self.activity.has_threads |= any(each.threads > 1 for each in states.values())
        self._count_parallel_work(runnable)

    def _count_parallel_work(self, runnable: dict[int, float]) -> None:
        """By the work done: on a busy machine a shell is runnable for long before it can wait."""
        if runnable.keys() != self._together.keys():
            self._together, self._counted = runnable, 0.0
        worked = [seconds - self._together[pid] for pid, seconds in runnable.items()]
        parallel = sum(worked) - max(worked, default=0.0)
        self.activity.parallel_seconds += parallel - self._counted
        self._counted = parallel


def status_of(process: int) -> list[bytes]:
    """The fields of /proc/PID/stat that follow the name: its state, its parent and so on."""
    return _read(f"/proc/{process}/stat").rpartition(b")")[2].split()


def _read(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.readall()


def _descendants_of(parent: int) -> Iterator[tuple[int, _ProcessState]]:
    try:
        children = _read(f"/proc/{parent}/task/{parent}/children").split()
    except OSError:
        return
    for child in map(int, children):
        try:
            status = status_of(child)
            nanoseconds = int(_read(f"/proc/{child}/schedstat").split()[0])
        except OSError:  # it has ended
            continue
        state, threads = status[0], int(status[17])
        if state != b"Z" or threads > 1:
            yield child, _ProcessState(state == b"R", threads, nanoseconds / 1e9)
            yield from _descendants_of(child)
