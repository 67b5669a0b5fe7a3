"""The kinds of file that commands write. An output replaces only a file of its own kind."""

from __future__ import annotations

import os
import re
from typing import Final, NamedTuple

from passmgr.core.support.atomic import require_writable
from passmgr.core.support.errors import UsageError

_Path = str | os.PathLike[str]
_SOURCE_SUFFIXES: Final = (".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".cl", ".h", ".hpp", ".S")
_READ_BYTES: Final = 1 << 16


class Kind(NamedTuple):
    noun: str
    suffixes: tuple[str, ...]  # those that nothing else has
    signature: bytes = b"(?!)"  # a pattern for the start of the file


LOG: Final = Kind("a decision log", (".pmlog",), rb"(?s).{1,3}\xa4seal\xc4\x08")
PAGE: Final = Kind("a report", (".html", ".htm"), rb"(?is)<!doctype html>.*<title>Register alloc")
TRAINING_LOG: Final = Kind("a training log", (".pmtrain",), rb'\{"format":"passmgr-training-log"')
MODEL: Final = Kind("a model", (), rb'(?s).*"format"\s*:\s*"passmgr-model"')
COMPILED_MODEL: Final = Kind("a compiled model", (), rb'"""A model, compiled by `passmgr train')
DATASET: Final = Kind("a table", (".parquet",), rb"PAR1")
REMARKS: Final = Kind("a file of remarks", (), rb"--- !(?:Missed|Passed|Analysis)")
PIPELINE: Final = Kind(
    "a pipeline", (), rb"(?sm).*^\W*(?:extends|passes|advisor)\W?\s*:|.*^stages:.*\bgreedy\b"
)


def code_of(suffix: str) -> Kind:
    return Kind(f"a {suffix} file", (suffix,))


def require_output(path: _Path, kind: Kind) -> None:
    """Fail now, not after the work, unless an output of this kind may be put at the path."""
    require_writable(path)
    if not os.path.isfile(path) or not os.path.getsize(path):
        return
    with open(path, "rb") as file:
        start = file.read(_READ_BYTES)
    has_suffix = os.path.splitext(os.path.realpath(path))[1] in kind.suffixes
    if not re.match(kind.signature, start) and (not has_suffix or re.match(LOG.signature, start)):
        raise _not_replaced(path, kind.noun)


def require_no_source(path: str) -> None:
    """For a build, which may call its outputs anything else."""
    if os.path.realpath(path).endswith(_SOURCE_SUFFIXES) and os.path.isfile(path):
        raise _not_replaced(path, "a compiler's output")


def _not_replaced(path: _Path, noun: str) -> UsageError:
    return UsageError(
        f"{os.fspath(path)} exists and is not {noun}, so it is not replaced."
        " Choose another name, or remove it first."
    )
