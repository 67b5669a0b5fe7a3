"""`passmgr report`."""

from __future__ import annotations

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from passmgr.cli import reading
from passmgr.core.support import file_kinds as kinds


def command(
    path: reading.LogOrFolder,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="FILE.html", readable=False, help="The page.")
    ],
    other_path: Annotated[
        Path | None, typer.Argument(metavar="[OTHER]", help="A log to show beside it.")
    ] = None,
    functions: reading.Functions = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--source", metavar="DIR", help="Embed the sources in it; may be repeated."),
    ] = None,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Write a page of live ranges, events and explanations."""
    from passmgr.inspect.query.text import counted
    from passmgr.inspect.report.html import write_report

    reading.require_output(output, kinds.PAGE, path, other_path)
    with (
        reading.open_whole_or_folder(path, partial) as log,
        reading.open_whole_or_folder(other_path, partial) if other_path else nullcontext() as other,
    ):
        count = write_report(output, log, other, functions or (), sources or ())
    if as_json:
        reading.print_json({"report": str(output), "functions": count})
    else:
        reading.print_lines([f"wrote {output}: {counted(count, 'function')}"])
