"""Says where a log is damaged: which record, and whose it is."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import BinaryIO, Final

import msgpack

from passmgr.log.framing import SEAL_KEY, BadRecord, CutRecord

_PEEKED_BYTES: Final = 1 << 12


@dataclass(frozen=True)
class Damage:
    """The bytes from `start` up to `end` are lost."""

    start: int
    end: int
    message: str
    function: str | None = None


def describe_damage(file: BinaryIO, problem: BadRecord, start: int, end: int, size: int) -> Damage:
    kind, name = _peek(file, start)
    whose = (
        f"the record of function '{name}'" if name else f"the {kind + ' ' if kind else ''}record"
    )
    if isinstance(problem, CutRecord):
        if end == size:
            return Damage(start, end, f"it is cut short at byte {size}, in {whose}", name)
        problem = BadRecord("has a wrong length")
    return Damage(start, end, f"{whose} at bytes {start} to {end - 1} {problem}", name)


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
