"""What the commands that read logs share: their options, and how they print."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from passmgr.core.support import file_kinds as kinds
from passmgr.core.support.errors import UsageError
from passmgr.core.support.file_kinds import Kind

if TYPE_CHECKING:
    from passmgr.log.folder import Logs

LogOrFolder = Annotated[
    Path,
    typer.Argument(metavar="LOG", help="A decision log, or a folder of them.", show_default=False),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Partial = Annotated[
    bool, typer.Option("--partial", help="Go on with what is whole of a damaged log.")
]
Stage = Annotated[
    str | None, typer.Option("--stage", metavar="STAGE", help="Only this machine stage.")
]
_FUNCTION = ("--function", "-f")
Function = Annotated[
    str, typer.Option(*_FUNCTION, metavar="NAME", help="The function, mangled or not.")
]
Functions = Annotated[
    list[str] | None,
    typer.Option(*_FUNCTION, metavar="NAME", help="Only this function; may be repeated."),
]
Pipeline = Annotated[
    str | None,
    typer.Option("-p", "--pipeline", metavar="PIPELINE", help="In place of the recorded one."),
]
Top = Annotated[int, typer.Option("--top", min=0, metavar="N", help="How many to list; 0 for all.")]


def open_whole_or_folder(path: Path, partial: bool) -> Logs:
    """For an answer about the whole log, which a missing part would falsify."""
    from passmgr.log.folder import open_logs

    log = open_logs(path)
    if partial:
        warn_if_damaged(log)
    elif problem := log.problem():
        from passmgr.log.format import LogError

        log.close()
        raise LogError(f"{problem}\nWith --partial, the command goes on with what is whole.")
    return log


def require_output(output: Path, kind: Kind, *logs: Path | None) -> None:
    from passmgr.log.folder import logs_at

    for log in (file for path in logs if path for file in logs_at(path)):
        if output.exists() and log.exists() and os.path.samefile(output, log):
            raise UsageError(f"{output} is the log that is being read. Choose another name.")
    kinds.require_output(output, kind)


def warn_if_damaged(log: Logs) -> None:
    from passmgr.core.support.diagnostics import get_logger

    if problem := log.problem():
        get_logger().warning(problem)


def print_lines(lines: Iterable[str]) -> None:
    from passmgr.inspect.query.text import one_line

    for line in lines:
        print(one_line(line))


def print_json(value: Any) -> None:
    from passmgr.inspect.query.text import to_json

    print(to_json(value))
