"""Says where a log is damaged: which record, whose it is, and if possible which byte."""

from __future__ import annotations

import contextlib
import zlib
from dataclasses import dataclass
from typing import BinaryIO, Final

import msgpack

from passmgr.log.framing import SEAL_KEY, BadRecord, ChangedRecord, CutRecord

# In a longer record, chance alone would too often point at a byte.
_MAX_SEARCHED_BYTES: Final = 1 << 20
_PEEKED_BYTES: Final = 1 << 12


@dataclass(frozen=True)
class Damage:
    """The bytes from `start` up to `end` are lost."""

    start: int
    end: int
    message: str
    function: str | None = None
    changed_byte: int | None = None


def describe_damage(file: BinaryIO, problem: BadRecord, start: int, end: int, size: int) -> Damage:
    kind, name = _peek(file, start)
    whose = (
        f"the record of function '{name}'" if name else f"the {kind + ' ' if kind else ''}record"
    )
    if isinstance(problem, CutRecord):
        if end == size:
            return Damage(start, end, f"it is cut short at byte {size}, in {whose}", name)
        problem = BadRecord("has a wrong length")
    message = f"{whose} at bytes {start} to {end - 1} {problem}"
    byte = _changed_byte(problem) if isinstance(problem, ChangedRecord) else None
    if byte is None or not start <= byte < end:
        return Damage(start, end, message, name)
    return Damage(start, end, f"{message}; a change of byte {byte} would explain it", name, byte)


def _peek(file: BinaryIO, start: int) -> tuple[str | None, str | None]:
    """The type and the function's name, if the record's first fields still show them."""
    file.seek(start)
    lead = file.read(_PEEKED_BYTES)
    unpacker = msgpack.Unpacker(max_buffer_size=_PEEKED_BYTES, max_array_len=0, max_map_len=0)
    unpacker.feed(lead[(3 if lead[:1] == b"\xde" else 1) + len(SEAL_KEY) + 8 :])
    items: list[object] = []
    with contextlib.suppress(ValueError, OverflowError, msgpack.UnpackException):
        while len(items) < 4:
            items.append(unpacker.unpack())
    texts = [item if isinstance(item, str) else None for item in [*items, *[None] * 4]]
    known = ("header", "module", "note", "target", "convention", "function", "end")
    kind = texts[1] if texts[0] == "type" and texts[1] in known else None
    return kind, texts[3] if kind == "function" and texts[2] == "name" else None


def _changed_byte(problem: ChangedRecord) -> int | None:
    """A CRC is linear: run the difference backwards until it is that of a single byte."""
    frame, difference = problem.frame, problem.difference
    if len(frame.body) > _MAX_SEARCHED_BYTES:
        return None
    steps = [zlib.crc32(bytes([byte])) ^ zlib.crc32(b"\0") for byte in range(256)]
    by_top_byte = {step >> 24: byte for byte, step in enumerate(steps)}
    for position in range(frame.end - 1, frame.end - 1 - len(frame.body), -1):
        byte = by_top_byte[difference >> 24]
        if difference == steps[byte]:
            return position
        difference = (difference ^ steps[byte]) << 8 | byte
    return None
