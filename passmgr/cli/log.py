"""`passmgr log dump`, `show`, `stats`, `verify` and `extract`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from passmgr.cli import reading
from passmgr.core.support import file_kinds as kinds
from passmgr.core.support.atomic import derived_from

if TYPE_CHECKING:
    from passmgr.log.format import Header

app = typer.Typer(help="Look into a decision log.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def dump(
    path: reading.Log,
    functions: reading.Functions = None,
    stage: reading.Stage = None,
    kinds: Annotated[
        list[str] | None,
        typer.Option("--kind", "-k", metavar="KIND", help="Only these events; may be repeated."),
    ] = None,
    value: Annotated[
        str | None,
        typer.Option("--value", metavar="VALUE", help="Only the events of %N, or of a variable."),
    ] = None,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Print the events and questions."""
    from passmgr.core.support.errors import UsageError
    from passmgr.inspect.query.dump import Dump
    from passmgr.log.reader import LogReader

    if value is not None and not functions:
        raise UsageError("--value needs --function: each function has values of its own.")
    with LogReader(path) as log:
        is_damaged = not functions and bool(log.damages())
        chosen = Dump(log, functions or (), stage, kinds or (), value)
        if as_json:
            for piece in chosen.json_pieces():
                print(piece, end="")
            print()
        else:
            reading.print_lines(chosen.lines())
        if is_damaged and partial:
            reading.warn_if_damaged(log)
        elif is_damaged:
            log.require_whole()


@app.command()
def show(
    path: reading.Log,
    function: reading.Function,
    at: Annotated[
        int | None,
        typer.Option(metavar="N", help="After event N, as `dump` numbers them. Default: the last."),
    ] = None,
    stage: reading.Stage = None,
    as_json: reading.Json = False,
) -> None:
    """Print a function as it stood after an event."""
    from passmgr.inspect.query.selection import find_function
    from passmgr.inspect.query.show import Moment
    from passmgr.log.reader import LogReader

    with LogReader(path) as log:
        moment = Moment(find_function(log, function, stage), at)
    if as_json:
        reading.print_json(moment.to_data())
    else:
        reading.print_lines(moment.lines())


@app.command()
def stats(
    path: reading.Log,
    functions: reading.Functions = None,
    stage: reading.Stage = None,
    remarks: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.opt.yaml",
            readable=False,
            help="Also write spills and reloads by loop, as LLVM optimisation remarks.",
        ),
    ] = None,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Count functions, events, costs and bytes."""
    from passmgr.inspect.query.selection import select_entries
    from passmgr.inspect.query.stats import log_stats

    if remarks is not None:
        reading.require_output(remarks, kinds.REMARKS, path)
    with reading.open_whole(path, partial) as log:
        entries = select_entries(log, functions or (), stage)
        figures = log_stats(log, entries)
        if remarks is not None:
            from passmgr.inspect.report.remarks import write_remarks

            with derived_from([path]):
                write_remarks(log, entries, remarks)
    if as_json:
        reading.print_json(figures)
    else:
        reading.print_lines(_stats_lines(log.header, figures))


@app.command()
def verify(path: reading.Log, as_json: reading.Json = False) -> None:
    """Check every byte and replay every function, and say what is whole."""
    from passmgr.inspect.query.text import counted
    from passmgr.inspect.query.verify import verify_log
    from passmgr.log.format import LogError, function_count

    verdict = verify_log(path)
    if as_json:
        reading.print_json(verdict.to_data())
    elif verdict.problem is None:
        reading.print_lines(
            [f"{path} is whole: {counted(function_count(verdict.functions), 'function')}"]
        )
    else:
        reading.print_lines(f"whole: {each.name} ({each.stage})" for each in verdict.functions)
        reading.print_lines(f"damaged: {each.message}" for each in verdict.damages)
    if verdict.problem is not None:
        raise LogError(verdict.problem)


@app.command()
def extract(
    path: reading.Log,
    output: Annotated[
        Path, typer.Option("-o", "--output", metavar="NEW", readable=False, help="The new log.")
    ],
    functions: reading.Functions = None,
    stage: reading.Stage = None,
    module: Annotated[
        bool | None,
        typer.Option(
            "--module/--no-module", help="Keep the whole program. By default not with --function."
        ),
    ] = None,
    as_json: reading.Json = False,
) -> None:
    """Write a log of chosen functions, or of all that are whole."""
    from passmgr.inspect.query.extract import extract_functions
    from passmgr.inspect.query.text import counted
    from passmgr.log.format import function_count
    from passmgr.log.reader import LogReader

    reading.require_output(output, kinds.LOG, path)
    with LogReader(path) as log:
        if not functions:
            reading.warn_if_damaged(log)
        kept = extract_functions(log, functions or (), output, stage=stage, with_module=module)
        has_module = log.has_module and (not functions if module is None else module)
    if as_json:
        names = [{"name": entry.name, "stage": entry.stage} for entry in kept]
        reading.print_json({"log": str(output), "functions": names, "module": has_module})
    else:
        program = "the whole program (--no-module leaves it out)" if has_module else "no program"
        reading.print_lines(
            [f"wrote {output}: {counted(function_count(kept), 'function')}, and {program}"]
        )


def _stats_lines(header: Header, figures: dict[str, Any]) -> Iterator[str]:
    from passmgr.inspect.query.dump import describe_run

    yield describe_run(header)
    for name, figure in figures.items():
        title = name.replace("_", " ")
        if not isinstance(figure, dict):
            yield f"{title:<24}{figure:>12}"
        elif figure:
            yield title
            for part, amount in figure.items():
                yield f"  {part:<22}{amount:>12{'.2f' if isinstance(amount, float) else ''}}"
