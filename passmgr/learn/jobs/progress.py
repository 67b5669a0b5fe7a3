"""Progress on standard error: a bar on a terminal, and elsewhere a line for each tenth."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]


@contextmanager
def progress(label: str, total: int) -> Iterator[Advance]:
    if not sys.stderr.isatty():
        yield _Lines(label, total).advance
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda count: bar.advance(task, count)


class _Lines:
    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._done = 0

    def advance(self, count: int) -> None:
        before, self._done = self._done, self._done + count
        if 10 * self._done // self._total > 10 * before // self._total:
            print(f"passmgr: {self._label}: {self._done} of {self._total}", file=sys.stderr)
