"""Recognises a log by its first record, and refuses a foreign file or a newer format."""

from __future__ import annotations

import contextlib
import dataclasses
from typing import Any, BinaryIO

import msgpack

from passmgr.log import format as fmt
from passmgr.log.contents import describe_damage
from passmgr.log.format import Header, LogError
from passmgr.log.framing import (
    SEAL_KEY,
    BadRecord,
    ChangedRecord,
    Fields,
    checked,
    find_next_record,
    read_frame,
)
from passmgr.log.plain import is_plain


def read_header(file: BinaryIO, size: int, path: str) -> Header:
    file.seek(0)
    lead = file.read(1 << 12)
    if SEAL_KEY not in lead[:10] and fmt.FORMAT_NAME.encode() not in lead[:100]:
        if len(lead) < 10 and b"\x81" <= lead[:1] <= b"\x8f" and SEAL_KEY.startswith(lead[1:]):
            raise LogError(f"{path} is damaged: it is cut short at byte {size}, in the header")
        raise LogError(
            f"{path} is {'not a passmgr log' if lead else 'empty'}."
            " `passmgr run --record LOG` writes a log."
        )
    _refuse_newer_format(lead, path, _has_changed(file, size))
    try:
        fields = Fields(read_frame(file, 0, size))
        if fields.get("type", str) != "header" or fields.get("format", str) != fmt.FORMAT_NAME:
            raise BadRecord("is not the header of a log")
        if not 1 <= fields.get("version", int) <= fmt.FORMAT_VERSION:
            raise BadRecord("has no known version of the format")
        return Header(**typed_fields(fields, Header))
    except BadRecord as problem:
        damage = describe_damage(file, problem, 0, find_next_record(file, 0, size), size)
        raise LogError(f"{path} is damaged: {damage.message}") from None


def typed_fields(fields: Fields, record_class: Any) -> dict[str, Any]:
    """The fields of one of `format`'s dataclasses, each of the type that it declares."""
    names = [field.name for field in dataclasses.fields(record_class) if field.name in fields]
    values = {name: fields.get(name, str, bool, int, bytes, list, dict) for name in names}
    if deep := next((name for name in names if not is_plain(values[name])), None):
        raise BadRecord(
            f"has a field '{deep}' that is not plain, or past {fmt.MAX_NESTING} levels of nesting"
        )
    return dict(vars(checked(values, record_class)))


def _has_changed(file: BinaryIO, size: int) -> bool:
    try:
        read_frame(file, 0, size)
    except BadRecord as problem:
        return isinstance(problem, ChangedRecord)
    return False


def _refuse_newer_format(lead: bytes, path: str, has_changed: bool) -> None:
    """Relies only on the header's leading fields: a later format may seal records otherwise."""
    unpacker = msgpack.Unpacker(max_buffer_size=len(lead), max_array_len=0)
    unpacker.feed(lead)
    seen: dict[Any, Any] = {}
    with contextlib.suppress(ValueError, TypeError, OverflowError, msgpack.UnpackException):
        for _ in range(min(unpacker.read_map_header(), 5)):
            key = unpacker.unpack()
            seen[key] = unpacker.unpack()
    version, writer = seen.get("version"), seen.get("passmgr_version")
    if type(version) is int and version > fmt.FORMAT_VERSION:
        by = f", written by passmgr {writer}" if isinstance(writer, str) else ""
        raise LogError(
            f"{path} is in the newer log format {version}{by}, and this passmgr reads up to"
            f" format {fmt.FORMAT_VERSION}. Upgrade passmgr to read it."
            + (" Or it is damaged: the header at byte 0 fails its checksum." if has_changed else "")
        )
