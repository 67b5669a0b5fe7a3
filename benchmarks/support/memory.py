"""Peak memory of a process together with its descendants.

The kernel reports only the largest single process, so this polls `/proc`. It adds up the
high-water marks of the processes that are alive together, which errs on the high side.
"""

from __future__ import annotations

import re
import threading
from pathlib import Path

from benchmarks.support.commands import Command, Finished, run

POLL_SECONDS = 0.04
_STATUS = re.compile(r"^PPid:\s*(\d+).*?^VmHWM:\s*(\d+) kB", re.MULTILINE | re.DOTALL)


def run_watching_memory(command: Command) -> tuple[Finished, int]:
    """Also returns the peak, in bytes."""
    samples: list[int] = []
    ended = threading.Event()

    def watch(pid: int) -> None:
        while not ended.wait(POLL_SECONDS):
            samples.append(_family_bytes(pid))

    try:
        finished = run(
            command, on_start=lambda pid: threading.Thread(target=watch, args=(pid,)).start()
        )
    finally:
        ended.set()
    return finished, max([finished.largest_process_bytes, *samples])


def _family_bytes(root: int) -> int:
    children: dict[int, list[int]] = {}
    high_water: dict[int, int] = {}
    for process in Path("/proc").glob("[0-9]*"):
        try:
            status = _STATUS.search((process / "status").read_text(errors="replace"))
        except OSError:  # it has just ended
            continue
        if status:
            children.setdefault(int(status[1]), []).append(int(process.name))
            high_water[int(process.name)] = int(status[2]) * 1024

    def total(pid: int) -> int:
        return high_water.get(pid, 0) + sum(map(total, children.get(pid, [])))

    return total(root)
