"""Writes a smaller log of chosen functions."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Sequence

from passmgr.inspect.query.selection import select_entries
from passmgr.log.format import FunctionEntry, Header
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.log.writer import LogWriter


def extract_functions(
    log: LogReader,
    names: Sequence[str],
    path: str | os.PathLike[str],
    *,
    stage: str | None = None,
    with_module: bool | None = None,
) -> list[FunctionEntry]:
    """With no names it keeps every whole function, which also repairs a damaged log.

    Only then does it keep the program unasked: a few functions are for showing to others.
    """
    with_module = not names if with_module is None else with_module
    if not names:
        log.damages()
    entries = select_entries(log, names, stage)
    kept = {entry.name for entry in entries}
    module = log.module() if with_module else None
    options = log.header.options if with_module else []  # they tell of the program too
    header = dataclasses.replace(log.header, options=options, derived={"command": "extract"})
    with LogWriter(path, header, source=log.path) as writer:
        for note in log.all_notes():
            if note.function in kept or module is not None:
                writer.note(note)
        if module is not None:
            writer.module(module)
        writer.copy_descriptions(log)
        for entry in entries:
            writer.copy_function(log.read(entry))
    return entries


def write_with(
    log: LogReader,
    changed: RecordedFunction,
    path: str | os.PathLike[str],
    header: Header,
    whole: bool = True,
) -> None:
    """A log with another result for one function. Unless `whole`, it has nothing else."""
    with LogWriter(path, header, source=log.path) as writer:
        if not whole:
            writer.copy_descriptions(log)
            writer.copy_function(changed)
            return
        writer.copy_all_but_functions(log)
        for each in log.functions():
            writer.copy_function(changed if each.offset == changed.offset else each)
