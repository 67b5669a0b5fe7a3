"""Checks a command's files before any work is done, and puts its output in place."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path
from typing import Final

from passmgr.core.support.errors import PassmgrError, UsageError
from passmgr.core.support.file_kinds import LOG, code_of, require_output
from passmgr.core.support.scratch import ScratchFolder

LOG_SUFFIX: Final = ".pmlog"
OUTPUT_SUFFIXES: Final = (".o", ".obj", ".s", ".mir", ".ll")
FINISHED_SUFFIXES: Final = (".o", ".s")  # these need every function allocated


def kind_of(output: Path) -> str:
    """What to write there, as a suffix. Every object is ".o"."""
    return ".o" if output.suffix == ".obj" else output.suffix


def check_files(input: str, output: Path | None, record: Path | None = None) -> None:
    try:
        open(input, "rb").close()
    except OSError as error:
        raise PassmgrError(f"cannot read {input}: {error.strerror}") from None
    if output is not None and output.suffix not in OUTPUT_SUFFIXES:
        raise UsageError(
            f"cannot tell what to write to '{output}'. Give it one of the suffixes"
            f" {', '.join(OUTPUT_SUFFIXES)}; a log is written by --record."
        )
    roles = {"the input": Path(input), "the output": output, "the log to record": record}
    named = [(role, path) for role, path in roles.items() if path is not None]
    for (role, path), (other_role, other) in combinations(named, 2):
        if _is_same_file(path, other):
            raise UsageError(f"'{other}' is both {role} and {other_role}. Choose another name.")
    if output is not None:
        require_output(output, code_of(output.suffix))
    if record is not None:
        require_output(record, LOG)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with ScratchFolder() as folder:
        yield Path(folder)


def _is_same_file(first: Path, second: Path) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)
