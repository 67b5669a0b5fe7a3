"""Proves a log's allocations again."""

from __future__ import annotations

from passmgr.check.checker import check_function
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction


def require_provable(log: LogReader) -> None:
    if log.header.allocator == "llvm":
        raise LogError(
            f"{log.path} cannot be proved: LLVM's own allocator made it, and of that a log keeps"
            f" only the cost. `passmgr run {log.path} --record NEW` allocates it with passmgr's."
        )
    if log.header.stopped_early and not log.entries:
        raise LogError(f"{log.path} cannot be proved: its run stopped before allocation.")


def prove(recorded: RecordedFunction, stopped_early: bool) -> None:
    """Prove it where the run did, since later passes may change what it computes."""
    function = recorded.load()
    proved = False
    for event in recorded.steps(function):
        if event[0] == "checked":
            with recorded.making_sense():
                check_function(function)
            proved = True
    if not proved:
        if not function.rewritten and (stopped_early or recorded.failed):
            ending = "failed" if recorded.failed else "stopped"
            raise LogError(
                f"{recorded.place} cannot be proved: the run {ending} before its registers were"
                " rewritten."
            )
        with recorded.making_sense():
            check_function(function)
    recorded.checked_patch(function)
    function.release()
