"""Cuts short a job that runs in this process."""

from __future__ import annotations

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

_SIGNAL: Final = signal.SIGUSR2  # the watch on advisors has the alarm


class TimeUp(KeyboardInterrupt):
    """As an interrupt, it is blamed on no pass, and it ends the workers of a pool."""


@contextmanager
def cut_short_after(seconds: float) -> Iterator[None]:
    """For the main thread."""
    is_running = True

    def interrupt(_number: int, _frame: object) -> None:
        if is_running:
            raise TimeUp

    timer = threading.Timer(seconds, signal.pthread_kill, (threading.get_ident(), _SIGNAL))
    timer.daemon = True
    before = signal.signal(_SIGNAL, interrupt)
    try:
        timer.start()
        yield
    finally:
        is_running = False
        timer.cancel()
        if timer.is_alive():
            timer.join()
        signal.signal(_SIGNAL, before or signal.SIG_DFL)
