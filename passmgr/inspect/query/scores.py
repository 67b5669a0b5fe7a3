"""What each function of a log costs, and which of its target's resources it takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from passmgr.check.score import score_function
from passmgr.inspect.query.demangle import demangle_all
from passmgr.inspect.query.text import one_line, table
from passmgr.log.folder import Logs
from passmgr.log.format import FunctionEntry
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.function import MachineFunction


@dataclass(frozen=True)
class FunctionScore:
    """The counts are weighted by block frequency, as the score is."""

    name: str
    stage: str
    score: float
    reloads: float
    spills: float
    copies: float
    remats: float
    callee_saves: float
    spilled: bool
    usage: dict[str, Any]  # of the target's resources, if it counts any

    def to_data(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "usage" or value}


def score_replayed(recorded: RecordedFunction, function: MachineFunction) -> FunctionScore:
    with recorded.making_sense():
        score = score_function(function)
    counts = (score.reloads, score.spills, score.copies, score.remats, score.callee_saves)
    return FunctionScore(
        recorded.name, recorded.stage, score.total, *counts, score.spilled, recorded.usage
    )


def score_recorded(recorded: RecordedFunction) -> FunctionScore:
    function = recorded.replay()
    score = score_replayed(recorded, function)
    function.release()
    return score


def score_log(log: Logs, entries: Iterable[FunctionEntry] | None = None) -> Iterator[FunctionScore]:
    """The score of each function that has a result, in the log's order."""
    for entry in log.entries if entries is None else entries:
        recorded = log.read(entry)
        if not recorded.failed:
            yield score_recorded(recorded)


def usage_table(functions: list[tuple[str, dict[str, Any]]]) -> list[str]:
    """With an empty line after it, or no lines at all."""
    if not functions:
        return []
    columns = list(dict.fromkeys(column for _, usage in functions for column in usage))
    names = demangle_all(name for name, _ in functions)
    rows = [
        [*(one_line(str(usage.get(column, ""))) for column in columns), names[name]]
        for name, usage in functions
    ]
    return [*table([*(one_line(each).replace("_", " ") for each in columns), "function"], rows), ""]
