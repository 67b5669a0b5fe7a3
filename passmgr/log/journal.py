"""A function's events, to and from their bytes."""

from __future__ import annotations

import contextlib
import re
from functools import cache, reduce
from operator import or_
from typing import Any

import msgpack
import msgspec

from passmgr.log.format import MAX_NESTING, is_plain, make_plain
from passmgr.log.validation import Nonsense, all_are
from passmgr.machine.events import KINDS, EventRecord, Unknown, columns_of
from passmgr.machine.fields import FreeForm


def pack_events(journal: list[EventRecord]) -> bytes:
    if _are_plain(journal):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            return msgspec.msgpack.encode(journal)
    return msgspec.msgpack.encode([make_plain(row_of(event)) for event in journal])


def row_of(event: EventRecord) -> list[Any]:
    def plain(value: Any) -> Any:
        has_records = isinstance(value, list) and value and isinstance(value[0], msgspec.Struct)
        return [list(msgspec.structs.astuple(each)) for each in value] if has_records else value

    return [event.kind, *map(plain, event.values())]


def unpack_events(packed: bytes) -> list[EventRecord]:
    # The slow way says what is wrong.
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        events: list[EventRecord] = _decoder().decode(packed)
        if _are_plain(events):
            return events
    rows = msgpack.unpackb(packed)
    all_are(list, rows, "its events")
    return [event_of(row, number) for number, row in enumerate(rows)]


def event_of(row: Any, number: int = 0) -> EventRecord:
    """Fields past the known ones are ignored."""
    if not row or type(row[0]) is not str:
        raise Nonsense(f"event {number} has no kind")
    kind = KINDS.get(row[0])
    try:
        event = msgspec.convert(row, kind) if kind else Unknown(row)
    except msgspec.ValidationError as error:
        raise Nonsense(f"event {number} ({row[0]}) {_problem(row, str(error))}") from None
    if not _is_plain(event):
        raise Nonsense(f"event {number} is not plain data within {MAX_NESTING} levels")
    return event


def _problem(row: Any, error: str) -> str:
    names = KINDS[row[0]].__struct_fields__
    if len(row) <= len(names):
        return f"has no '{names[len(row) - 1]}'"
    place = re.search(r"\$\[(\d+)]", error)
    return (
        f"has a '{names[int(place[1]) - 1]}' of the wrong type" if place else f"is wrong: {error}"
    )


@cache
def _decoder() -> msgspec.msgpack.Decoder[Any]:
    any_kind: Any = reduce(or_, KINDS.values())
    return msgspec.msgpack.Decoder(list[any_kind])


def _are_plain(journal: list[EventRecord]) -> bool:
    free_form = _free_form_kinds()
    return all(map(_is_plain, [event for event in journal if type(event) in free_form]))


@cache
def _free_form_kinds() -> frozenset[type[EventRecord]]:
    return frozenset(filter(_free_form_field, [*KINDS.values(), Unknown]))


def _is_plain(event: EventRecord) -> bool:
    name = _free_form_field(type(event))
    return not name or is_plain(getattr(event, name), MAX_NESTING - 1)


@cache
def _free_form_field(kind: type[EventRecord]) -> str:
    names = [each.name for each in columns_of(kind) if isinstance(each.field, FreeForm)]
    return "row" if kind is Unknown else "".join(names)
