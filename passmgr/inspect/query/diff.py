"""Which functions two runs allocated differently, and at which decision they parted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from passmgr.inspect.query.events import Event, named_events
from passmgr.inspect.query.scores import score_recorded
from passmgr.log.folder import Logs
from passmgr.log.format import FunctionEntry
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import Tallied

# What leads up to a decision, or only tells of it, may differ without making a difference.
_NOT_DECISIONS = ("pass", "note", "enqueue", "attempt", "checked", "begin_allocation")
_CIRCUMSTANCES = ("reason", "weight", "advisor", "features", "candidates")


@dataclass(frozen=True)
class Difference:
    name: str
    stage: str
    score_a: float | None  # None if that log has no result for the function
    score_b: float | None
    same_input: bool = False
    same_result: bool = False
    event_a: Event | None = None  # the first decisions that differ
    event_b: Event | None = None

    @property
    def change(self) -> float:
        return (self.score_b or 0.0) - (self.score_a or 0.0)

    def to_data(self) -> dict[str, Any]:
        events = {"event_a": self.event_a, "event_b": self.event_b}
        described = {key: event and event.to_data() for key, event in events.items()}
        return {**vars(self), "change": self.change, **described}


def paired_entries(
    a: Sequence[FunctionEntry], b: Sequence[FunctionEntry]
) -> list[tuple[FunctionEntry | None, FunctionEntry | None]]:
    """By name and stage. Functions without a name pair off in order."""
    waiting: dict[tuple[str, str], list[FunctionEntry]] = {}
    for entry in reversed(b):
        waiting.setdefault((entry.name, entry.stage), []).append(entry)
    pairs: list[tuple[FunctionEntry | None, FunctionEntry | None]] = []
    for entry in a:
        others = waiting.get((entry.name, entry.stage))
        pairs.append((entry, others.pop() if others else None))
    unpaired = {entry for entries in waiting.values() for entry in entries}
    return [*pairs, *((None, entry) for entry in b if entry in unpaired)]


def diff_logs(a: Logs, b: Logs) -> list[Difference]:
    """The functions with different decisions or results, the largest change in cost first."""
    found = [
        compare(a.read(first) if first else None, b.read(second) if second else None)
        for first, second in paired_entries(a.entries, b.entries)
    ]
    return sorted(filter(None, found), key=lambda each: -abs(each.change))


def compare(a: RecordedFunction | None, b: RecordedFunction | None) -> Difference | None:
    if a is None or b is None:
        only = a or b
        return Difference(only.name, only.stage, _score(a), _score(b)) if only else None
    same_input = a.snapshot_hash == b.snapshot_hash
    same_result = a.result_hash == b.result_hash
    if same_input and same_result and a.event_bytes == b.event_bytes:
        return None
    scores = _score(a), _score(b)
    same_result = same_result and scores[0] == scores[1]  # a tally leaves the function as it is
    parting = _parting(a, b)
    if same_result and not any(parting):
        return None
    return Difference(a.name, a.stage, *scores, same_input, same_input and same_result, *parting)


def _score(recorded: RecordedFunction | None) -> float | None:
    return None if recorded is None or recorded.failed else score_recorded(recorded).score


def _parting(a: RecordedFunction, b: RecordedFunction) -> tuple[Event | None, Event | None]:
    if not any(isinstance(event, Tallied) for event in a.journal[-1:] + b.journal[-1:]):
        for first, second in zip_longest(_decisions(a), _decisions(b)):
            if first is None or second is None or _essence(first) != _essence(second):
                return first, second
    return None, None


def _decisions(recorded: RecordedFunction) -> Iterator[Event]:
    events = named_events(recorded, recorded.load())
    return (event for event in events if event.kind not in _NOT_DECISIONS)


def _essence(event: Event) -> tuple[str, dict[str, Any]]:
    return event.kind, {k: v for k, v in event.fields.items() if k not in _CIRCUMSTANCES}
