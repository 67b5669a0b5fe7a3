"""Turn an exception from a plugin's code into one line that says where it came from."""

from __future__ import annotations

import os
import sys
from types import TracebackType

_CORE = os.path.dirname(os.path.dirname(__file__)) + os.sep


def source_of(cls: type) -> str | None:
    """The file in which a class is written."""
    return getattr(sys.modules.get(cls.__module__), "__file__", None)


def describe_exception(error: BaseException, source: str | None) -> str:
    """Return "file:line: Kind: text", pointing into the plugin whose file is `source`."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}:{error.lineno}: {type(error).__name__}: {error.msg}"
    cause = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    place = locate(error, source)
    return f"{place}: {cause}" if place else cause


def locate(error: BaseException, source: str | None) -> str | None:
    """The last "file:line" that the error passed in `source`, else beside it, else anywhere."""
    frames = _frames(error.__traceback__)
    folder = os.path.dirname(source) + os.sep if source else ""
    suspects = (
        [frame for frame in frames if frame[0] == source]
        or [frame for frame in frames if frame[0].startswith(folder)]
        or frames
    )
    return "{}:{}".format(*suspects[-1]) if suspects else None


def _frames(traceback: TracebackType | None) -> list[tuple[str, int]]:
    frames = []
    while traceback is not None:
        file = traceback.tb_frame.f_code.co_filename
        if not file.startswith((_CORE, "<frozen")) and f"{os.sep}importlib{os.sep}" not in file:
            frames.append((file, traceback.tb_lineno))
        traceback = traceback.tb_next
    return frames
