"""Free-form values, such as a note's details: what any msgpack or JSON reader can take."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from typing import Any

from passmgr.log.format import MAX_NESTING

_SCALARS = frozenset([int, float, str, bool, bytes, type(None)])


def make_plain(value: Any, levels: int = MAX_NESTING) -> Any:
    """The nearest plain value, so that nothing a plugin notes can make a log unreadable."""
    if value is None or isinstance(value, bool | bytes):
        return value
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, numbers.Integral):
        return int(value) if -(1 << 63) <= int(value) < 1 << 64 else hex(int(value))
    if isinstance(value, numbers.Real):
        return float(value)
    if levels and isinstance(value, Mapping):
        return {make_plain(str(key)): make_plain(each, levels - 1) for key, each in value.items()}
    if levels and isinstance(value, list | tuple):
        return [make_plain(each, levels - 1) for each in value]
    if levels and isinstance(value, set | frozenset):
        return sorted((make_plain(each, levels - 1) for each in value), key=repr)
    return f"<{type(value).__name__}>"  # a repr could hold an address, which differs between runs


def is_plain(value: Any, levels: int = MAX_NESTING) -> bool:
    kind = type(value)
    if kind is dict:
        if not all(type(key) is str for key in value):
            return False
        value = value.values()
    elif kind is not list and kind is not tuple:
        return kind in _SCALARS
    if not levels:
        return False
    return _SCALARS.issuperset(map(type, value)) or all(is_plain(v, levels - 1) for v in value)
