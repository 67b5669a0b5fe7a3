"""Runs a user's commands, under a process that ends all that each of them has started.

That process outlives ours if ours is killed, and adopts every orphan, so even a daemon is found.
"""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import math
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Iterable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from random import Random
from typing import IO, Final, NamedTuple

from passmgr.compare.activity import Activity, ActivityWatch, status_of
from passmgr.core.support.atomic import writing
from passmgr.core.support.errors import PassmgrError

_QUOTED_BYTES: Final = 1000
_KEPT_BYTES: Final = 16384
_PROBE_BYTES: Final = 4096
_SECONDS_UNWATCHED: Final = 0.5  # between two looks at the time limit
_SET_PARENT_DEATH_SIGNAL: Final = 1  # of prctl
_SET_CHILD_SUBREAPER: Final = 36
_ENDING: Final = {signal.SIGTERM, signal.SIGHUP, signal.SIGINT}
_AWAITED: Final = {signal.SIGCHLD, *_ENDING}
_SECONDS_BETWEEN_LOOKS: Final = 0.002  # on average, for each process, since each takes a reading


class Execution(NamedTuple):
    seconds: float  # by the clock
    processor_seconds: float
    printed: tuple[bytes, bytes] = (b"", b"")  # hashes of its standard output and error
    activity: Activity = Activity()
    status: int | None = 0  # negative for a signal; None if it was ended at its time limit
    tails: tuple[bytes, bytes] = (b"", b"")  # the last that it printed to each

    def failure(self) -> str:
        """What follows the command in a message, or nothing if it has succeeded."""
        if self.status == 0:
            return ""
        if self.status is None:
            how = f"did not end within {self.seconds:.1f} s"
        elif self.status > 0:
            how = f"exited with {self.status}"
        else:
            how = f"died of signal {-self.status}"
        said = (self.tails[1] or self.tails[0])[-_QUOTED_BYTES:].decode(errors="replace").strip()
        return f"{how}: {said}" if said else f"{how}."


class CommandFailed(PassmgrError):
    pass


class _Request(NamedTuple):
    commands: list[list[str]]
    time_limit: float
    is_watched: bool
    core: int | None


def current_core() -> int:
    """The kernel has chosen it for us, so it is likely to be free."""
    core: int = ctypes.CDLL(None).sched_getcpu()
    return core if core >= 0 else min(os.sched_getaffinity(0))


def execute(command: str, under: Sequence[str] = (), core: int | None = None) -> Execution:
    """One run, which must succeed."""
    [done] = execute_each([command], under, core=core)
    if failure := done.failure():
        raise CommandFailed(f"'{command}' {failure}")
    return done


def execute_each(
    commands: Sequence[str],
    under: Sequence[str] = (),
    time_limit: float = math.inf,
    is_watched: bool = True,
    core: int | None = None,
) -> list[Execution]:
    """By the shell, one after another, and up to the first that fails.

    Only a watched run has its `activity`. The time limit is in seconds, for each. With a `core`,
    they run on that alone.
    """
    words = [[*under, "/bin/sh", "-c", each] for each in commands]
    executions = _run_supervised(_Request(words, time_limit, is_watched, core))
    if executions and executions[-1].status == -signal.SIGINT:
        raise KeyboardInterrupt
    require_room(tempfile.gettempdir())  # or it may have lost output, and done other work
    return executions


def require_room(folder: str | Path) -> None:
    """Neither a program nor valgrind need say that it could not write."""
    with writing(f"temporary files into {folder}"), tempfile.TemporaryFile(dir=folder) as probe:
        probe.write(os.urandom(_PROBE_BYTES))


def _hash_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    digest = hashlib.sha256()
    while piece := file.read(1 << 20):
        digest.update(piece)
    return digest.digest()


def _tail_of(file: IO[bytes]) -> bytes:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_BYTES))
    return file.read()


def _run_supervised(request: _Request) -> list[Execution]:
    receiving, sending = multiprocessing.Pipe(duplex=False)
    with receiving, sending:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)  # so it never runs our handlers
        supervisor = multiprocessing.get_context("fork").Process(
            target=_supervise, args=(request, mask, os.getpid(), receiving, sending)
        )
        try:
            supervisor.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        try:
            sending.close()
            outcome: list[Execution] | OSError = receiving.recv()
        except EOFError:
            raise PassmgrError("the process that watches the command was ended.") from None
        finally:
            receiving.close()  # or it could wait for ever to send its results
            supervisor.terminate()
            supervisor.join()
    if isinstance(outcome, OSError):
        raise PassmgrError(f"cannot run {request.commands[0][0]}: {outcome.strerror}")
    return outcome


def _supervise(
    request: _Request, mask: Iterable[int], caller: int, receiving: Connection, sending: Connection
) -> None:
    receiving.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, no status can be read
    prctl = ctypes.CDLL(None).prctl
    prctl(_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    prctl(_SET_PARENT_DEATH_SIGNAL, ctypes.c_ulong(signal.SIGTERM))
    if os.getppid() != caller:
        return
    # A signal to the caller's group, such as Ctrl-Z or SIGKILL, is for the command and not for us.
    group = os.getpgrp()
    os.setpgrp()
    executions: list[Execution] = []
    outcome: list[Execution] | OSError = executions
    try:
        for words in request.commands:
            done = _run(words, request, mask, group)
            if done is None:
                return
            executions.append(done)
            if done.status != 0:
                break
    except OSError as error:
        outcome = error
    with contextlib.suppress(BrokenPipeError):
        sending.send(outcome)


def _run(words: list[str], request: _Request, mask: Iterable[int], group: int) -> Execution | None:
    """Its output goes to files, so that no reader competes with it."""
    with (
        open(os.devnull, "rb") as nothing,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        files = enumerate((nothing, output, errors))
        actions = [(os.POSIX_SPAWN_DUP2, ours.fileno(), its) for its, ours in files]
        allowed = os.sched_getaffinity(0)
        try:
            if request.core is not None:
                os.sched_setaffinity(0, {request.core})  # which the command inherits
            start = time.perf_counter()
            command = os.posix_spawn(
                words[0],
                words,
                os.environ,
                file_actions=actions,
                setpgroup=group,
                setsigmask=mask,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
            )
            if request.core is not None and request.is_watched:
                os.sched_setaffinity(0, allowed - {request.core} or allowed)
            done = _await(command, start, request)
        finally:
            os.sched_setaffinity(0, allowed)
            _end_descendants()
        if done is None:
            return None
        return done._replace(
            printed=(_hash_of(output), _hash_of(errors)), tails=(_tail_of(output), _tail_of(errors))
        )


def _await(command: int, start: float, request: _Request) -> Execution | None:
    """None if we are told to stop first."""
    watch, random = ActivityWatch(), Random()
    while True:
        pause = _SECONDS_UNWATCHED
        if request.is_watched:
            # At random moments, so that a short command is seen too, and none in step with it.
            pause = random.expovariate(1 / (_SECONDS_BETWEEN_LOOKS * max(2, watch.processes)))
        received = signal.sigtimedwait(_AWAITED, pause)
        # If we were stopped for longer than the pause, CPython returns a record it has not filled.
        if received is not None and received.si_signo in _ENDING:
            return None
        if received is None and request.is_watched:
            watch.look()
        seconds = time.perf_counter() - start
        while (ended := os.wait4(-1, os.WNOHANG))[0]:
            process, status, usage = ended
            if process == command:
                used = usage.ru_utime + usage.ru_stime
                code = os.waitstatus_to_exitcode(status)
                return Execution(seconds, used, activity=watch.activity, status=code)
        if seconds > request.time_limit:
            return Execution(seconds, 0.0, status=None)


def _end_descendants() -> None:
    """The children of each one that ends become ours."""
    with contextlib.suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            killed = [each for each in _children() if _kill(each)]
            if not killed:  # what is left is another user's
                return
            for each in killed:
                os.waitpid(each, 0)


def _children() -> list[int]:
    found = []
    for process in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):  # it has ended
            if int(status_of(process)[1]) == os.getpid():
                found.append(process)
    return found


def _kill(process: int) -> bool:
    try:
        os.kill(process, signal.SIGKILL)
    except PermissionError:
        return False
    return True
