"""Where a log's records are: from the index at its end or, without one, by going through it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import BinaryIO, Final

from passmgr.log import framing
from passmgr.log.damage import Damage, describe_damage
from passmgr.log.format import End, FunctionEntry
from passmgr.log.framing import BadRecord, Fields, read_frame

_MAX_DAMAGES: Final = 100
_INDEXED: Final = ("module", "note", "target", "convention")


@dataclass
class Contents:
    functions: list[FunctionEntry] = field(default_factory=list)
    records: dict[str, list[int]] = field(default_factory=dict)  # the others' offsets, by type
    end: End | None = None
    damages: list[Damage] = field(default_factory=list)


def read_index(file: BinaryIO, size: int) -> Contents | None:
    """The contents as the end record lists them, or None if there is no sound one."""
    file.seek(max(size - 8, 0))
    start = int.from_bytes(file.read(8), "big")
    if not 0 < start < size:
        return None
    try:
        frame = read_frame(file, start, size)
        fields = Fields(frame)
        return _index(fields) if frame.end == size and fields.get("type", str) == "end" else None
    except BadRecord:
        return None


def has_sound_seals(file: BinaryIO, size: int) -> bool:
    """Much quicker than a scan, since it parses nothing."""
    offset = 0
    try:
        while offset < size:
            offset = read_frame(file, offset, size).end
    except BadRecord:
        return False
    return True


def scan(file: BinaryIO, size: int) -> Contents:
    """Check every record, and list those that are whole."""
    found = Contents()
    offset = 0
    while offset < size and found.end is None and len(found.damages) < _MAX_DAMAGES:
        try:
            frame = read_frame(file, offset, size)
            _enter(found, Fields(frame))
            offset = frame.end
        except BadRecord as problem:
            following = framing.find_next_record(file, offset, size)
            found.damages.append(describe_damage(file, problem, offset, following, size))
            offset = following
    if offset < size:
        why = "follow the end record" if found.end else "were not searched, after so much damage"
        found.damages.append(Damage(offset, size, f"the bytes from {offset} on {why}"))
    elif found.end is None and not (found.damages and found.damages[-1].end == size):
        found.damages.append(Damage(size, size, f"it stops at byte {size}, with no end record"))
    return found


def _enter(found: Contents, fields: Fields) -> None:
    kind = fields.get("type", str)
    if kind == "function":
        name, stage = fields.get("name", str), fields.get("stage", str)
        found.functions.append(FunctionEntry(name, stage, fields.offset))
    elif kind in _INDEXED:
        found.records.setdefault(kind, []).append(fields.offset)
    elif kind == "end":
        index = _index(fields)
        found.end = index.end
        agrees = (index.functions, index.records) == (found.functions, found.records)
        if not agrees and not found.damages:
            text = f"the index at byte {fields.offset} does not list the records that are there"
            found.damages.append(Damage(fields.offset, fields.offset, text))


def _index(fields: Fields) -> Contents:
    nothing = type(None)
    index = Contents(
        end=End(fields.get("output_hash", str, nothing), fields.get("error", str, nothing))
    )
    for entry in fields.get("functions", list):
        if type(entry) is not list or list(map(type, entry[:3])) != [str, str, int]:
            raise BadRecord("has a malformed index")
        index.functions.append(FunctionEntry(*entry[:3]))
    for kind, offsets in fields.get("records", dict).items():
        if kind in _INDEXED:
            if type(offsets) is not list or any(type(offset) is not int for offset in offsets):
                raise BadRecord("has a malformed index")
            index.records[kind] = offsets
    return index
