"""A log's events, chosen by function, kind and value, as lines or as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from passmgr.core.passes.names import LLVM
from passmgr.core.support.errors import UsageError, did_you_mean
from passmgr.inspect.explain.history import History
from passmgr.inspect.query.demangle import demangle_all
from passmgr.inspect.query.events import Event, named_events
from passmgr.inspect.query.selection import find_values
from passmgr.inspect.query.text import to_json
from passmgr.log.format import FunctionEntry, Header
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import KINDS


class Dump:
    """Both forms are made piece by piece, so that one function at a time is in memory."""

    def __init__(
        self,
        log: LogReader,
        entries: Sequence[FunctionEntry],
        kinds: Sequence[str],
        value: str | None,
        all_notes: bool,
    ) -> None:
        """Without `all_notes`, it has only the notes on these functions."""
        self._log, self._kinds, self._value = log, kinds, value
        self.path, self._entries = log.path, entries
        names = {entry.name for entry in self._entries}
        wants_notes = value is None and (not kinds or "note" in kinds)
        notes = log.notes() if wants_notes else ()
        self._notes = [note for note in notes if all_notes or note.function in names]

    def lines(self) -> Iterator[str]:
        yield describe_run(self._log.header)
        for note in self._notes:
            place = f" in {note.function}" if note.function else ""
            details = f" {to_json(note.details)}" if note.details else ""
            yield f"note of {note.stage}/{note.pass_name}{place}: {note.text}{details}"
        spellings = demangle_all(entry.name for entry in self._entries)
        for entry in self._entries:
            recorded = self._log.read(entry)
            events = list(filtered_events(recorded, self._kinds, self._value))
            if events or not self._kinds:
                spelling = spellings[entry.name]
                name = spelling if spelling == entry.name else f"{spelling} = {entry.name}"
                yield f"function {name} ({entry.stage}){', failed' if recorded.failed else ''}"
                yield from (f"{event.number:>7}  {event}" for event in events)
        if self._log.end and self._log.end.error is not None:
            yield f"the run failed: {self._log.end.error}"

    def json_pieces(self) -> Iterator[str]:
        end = self._log.end
        yield f'{{"log": {to_json(self._log.path)}, "header": {to_json(vars(self._log.header))}, '
        yield f'"notes": {to_json([vars(note) for note in self._notes])}, "functions": ['
        for position, entry in enumerate(self._entries):
            recorded = self._log.read(entry)
            events = filtered_events(recorded, self._kinds, self._value)
            fields = {
                key: getattr(recorded, key)
                for key in ("name", "stage", "snapshot_hash", "result_hash")
            }
            fields["events"] = [event.to_data() for event in events]
            yield (", " if position else "") + to_json(fields)
        yield f'], "end": {to_json(end and vars(end))}}}'


def lines_of_folder(dumps: Iterable[Dump]) -> Iterator[str]:
    for dump in dumps:
        yield f"log {dump.path}"
        yield from dump.lines()


def json_pieces_of_folder(dumps: Iterable[Dump]) -> Iterator[str]:
    yield '{"logs": ['
    for position, dump in enumerate(dumps):
        yield ", " if position else ""
        yield from dump.json_pieces()
    yield "]}"


def describe_run(header: Header) -> str:
    by = "LLVM's allocator"
    if header.allocator != LLVM:
        by = f"pipeline {header.pipeline.get('name', 'without a name')}"
    if header.left_to_llvm:
        by += f", with {' and '.join(header.left_to_llvm)} left to LLVM"
    return (
        f"{header.input} for {header.triple}, by {by}; passmgr {header.passmgr_version},"
        f" LLVM {header.llvm_version}{'; stopped early' if header.stopped_early else ''}"
    )


def require_known_kinds(kinds: Sequence[str]) -> None:
    for kind in kinds:
        if kind not in KINDS:
            raise UsageError(
                f"there is no kind of event '{kind}'.{did_you_mean(kind, KINDS)}"
                f" The kinds are: {', '.join(sorted(KINDS))}."
            )


def filtered_events(
    recorded: RecordedFunction, kinds: Sequence[str] = (), value: str | None = None
) -> Iterator[Event]:
    """With a value, the events that name it or any of its pieces."""
    pieces = None if value is None else _pieces(recorded, value)
    function = recorded.load()
    for event in named_events(recorded, function):
        if (not kinds or event.kind in kinds) and (pieces is None or _names(event.fields, pieces)):
            yield event
    function.release()


def _pieces(recorded: RecordedFunction, value: str) -> set[str]:
    function = History(recorded).function
    wanted = find_values(recorded, function, value)
    return {f"%{index}" for index, original in enumerate(function.originals) if original in wanted}


def _names(field: Any, pieces: set[str]) -> bool:
    if isinstance(field, dict):
        field = list(field.values())
    if isinstance(field, list):
        return any(_names(each, pieces) for each in field)
    return isinstance(field, str) and field in pieces
