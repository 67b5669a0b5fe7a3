"""The file in which a log grows: `LOG.partial`, or a numbered one while another run has that."""

from __future__ import annotations

import contextlib
import fcntl
import os
from itertools import count
from typing import BinaryIO


def claim_partial(path: str, mode: int) -> tuple[str, BinaryIO]:
    """A new file, which is this run's until it is closed. What ended runs left is removed."""
    names = (f"{path}{f'.{number}' if number > 1 else ''}.partial" for number in count(1))
    while True:
        name = next(names)
        _remove_if_abandoned(name)
        try:
            descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        except FileExistsError:
            continue
        if _lock(name, descriptor):
            break
        os.close(descriptor)
    while os.path.lexists(later := next(names)):
        _remove_if_abandoned(later)
    return name, open(descriptor, "wb", buffering=0)


def _remove_if_abandoned(name: str) -> None:
    with contextlib.suppress(OSError), open(name, "r+b") as file:
        if _lock(name, file.fileno()):
            os.unlink(name)


def _lock(name: str, descriptor: int) -> bool:
    """Whether the file is ours now, and still has that name."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return os.path.samestat(os.stat(name), os.fstat(descriptor))
    except (BlockingIOError, FileNotFoundError):
        return False
