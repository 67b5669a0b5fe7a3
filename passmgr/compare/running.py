"""Runs a user's command once."""

from __future__ import annotations

import hashlib
import os
import signal
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Final, NamedTuple

from passmgr.compare.activity import Activity
from passmgr.compare.supervisor import run_supervised
from passmgr.core.support.atomic import writing
from passmgr.core.support.errors import PassmgrError

_QUOTED_BYTES: Final = 1000
_PROBE_BYTES: Final = 4096


class Execution(NamedTuple):
    seconds: float  # by the clock
    processor_seconds: float
    printed: tuple[bytes, bytes]  # hashes of its standard output and error
    activity: Activity = Activity()


class CommandFailed(PassmgrError):
    pass


def execute(command: str, under: Sequence[str] = ()) -> Execution:
    """By the shell. Its output goes to files, so that no reader competes with it."""
    with (
        open(os.devnull, "rb") as nothing,
        tempfile.TemporaryFile() as output,
        tempfile.TemporaryFile() as errors,
    ):
        files = {0: nothing.fileno(), 1: output.fileno(), 2: errors.fileno()}
        done = run_supervised([*under, "/bin/sh", "-c", command], files)
        if done.status == -signal.SIGINT:
            raise KeyboardInterrupt
        require_room(tempfile.gettempdir())  # or it may have lost output, and done other work
        if status := done.status:
            how = f"exited with {status}" if status > 0 else f"died of signal {-status}"
            errors.seek(max(0, errors.seek(0, 2) - _QUOTED_BYTES))
            said = errors.read().decode(errors="replace").strip()
            raise CommandFailed(f"'{command}' {how}" + (f": {said}" if said else "."))
        printed = _hash_of(output), _hash_of(errors)
        return Execution(done.seconds, done.processor_seconds, printed, done.activity)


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
