"""Runs a user's command once."""

from __future__ import annotations

import hashlib
import resource
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from typing import IO, Final, NamedTuple

from passmgr.core.support.errors import PassmgrError

_QUOTED_BYTES: Final = 1000


class Execution(NamedTuple):
    seconds: float  # by the clock
    processor_seconds: float
    printed: tuple[bytes, bytes]  # hashes of its standard output and error


class CommandFailed(PassmgrError):
    pass


def execute(command: str, under: Sequence[str] = ()) -> Execution:
    """By the shell. Its output goes to files, so that no reader competes with it."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        words = [*under, "/bin/sh", "-c", command]
        used, start = _used_by_children(), time.perf_counter()
        done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        seconds, used = time.perf_counter() - start, _used_by_children() - used
        if done.returncode == -signal.SIGINT:
            raise KeyboardInterrupt
        if status := done.returncode:
            how = f"exited with {status}" if status > 0 else f"died of signal {-status}"
            errors.seek(max(0, errors.seek(0, 2) - _QUOTED_BYTES))
            said = errors.read().decode(errors="replace").strip()
            raise CommandFailed(f"'{command}' {how}" + (f": {said}" if said else "."))
        return Execution(seconds, used, (_hash_of(output), _hash_of(errors)))


def _used_by_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _hash_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    digest = hashlib.sha256()
    while piece := file.read(1 << 20):
        digest.update(piece)
    return digest.digest()
