"""`passmgr log dump`, `show`, `stats`, `verify` and `extract`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from passmgr.cli import reading, shared
from passmgr.core.support import file_kinds as kinds

if TYPE_CHECKING:
    from passmgr.inspect.query.verify import Verdict

app = typer.Typer(help="Look into a decision log.", no_args_is_help=True, rich_markup_mode=None)


@app.command()
def dump(
    path: reading.LogOrFolder,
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
    from passmgr.inspect.query import dump as dumping
    from passmgr.inspect.query.selection import select_entries
    from passmgr.log.folder import each_log, open_logs
    from passmgr.log.format import LogError

    if value is not None and not functions:
        raise UsageError("--value needs --function: each function has values of its own.")
    dumping.require_known_kinds(kinds or ())
    with open_logs(path) as logs:
        is_damaged = not functions and logs.is_damaged()
        dumps = (
            dumping.Dump(log, entries, kinds or (), value, all_notes=not functions)
            for log, entries in each_log(logs, select_entries(logs, functions or (), stage))
        )
        is_folder = path.is_dir()
        if as_json:
            for piece in (
                dumping.json_pieces_of_folder(dumps) if is_folder else next(dumps).json_pieces()
            ):
                print(piece, end="")
            print()
        else:
            reading.print_lines(
                dumping.lines_of_folder(dumps) if is_folder else next(dumps).lines()
            )
        if is_damaged and partial:
            reading.warn_if_damaged(logs)
        elif is_damaged:
            raise LogError(str(logs.problem()))


@app.command()
def show(
    path: reading.LogOrFolder,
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
    from passmgr.log.folder import open_logs

    with open_logs(path) as log:
        moment = Moment(find_function(log, function, stage), at)
    if as_json:
        reading.print_json(moment.to_data())
    else:
        reading.print_lines(moment.lines())


@app.command()
def stats(
    path: reading.LogOrFolder,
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
    trust_log: shared.TrustLog = False,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Count functions, events, costs and bytes."""
    from passmgr.inspect.query.dump import describe_run
    from passmgr.inspect.query.selection import select_entries
    from passmgr.inspect.query.stats import log_stats

    if remarks is not None:
        reading.require_output(remarks, kinds.REMARKS, path)
    with reading.open_whole_or_folder(path, partial) as log:
        entries = select_entries(log, functions or (), stage)
        figures = log_stats(log, entries)
        if remarks is not None:
            from passmgr.inspect.query.remarks import write_remarks

            write_remarks(log, entries, remarks, trust_log)
    if as_json:
        reading.print_json(figures)
    else:
        reading.print_lines([str(path) if path.is_dir() else describe_run(log.header)])
        reading.print_lines(_stats_lines(figures))


@app.command()
def verify(path: reading.LogOrFolder, as_json: reading.Json = False) -> None:
    """Check every byte and replay every function, and say what is whole."""
    from passmgr.inspect.query.verify import verify_log
    from passmgr.log.folder import first_problem, logs_at
    from passmgr.log.format import LogError

    verdicts = {file: verify_log(file) for file in logs_at(path)}
    problem = first_problem([each.problem for each in verdicts.values() if each.problem])
    if as_json and path.is_dir():
        logs = [{"log": str(file), **each.to_data()} for file, each in verdicts.items()]
        reading.print_json({"whole": problem is None, "problem": problem, "logs": logs})
    elif as_json:
        reading.print_json(verdicts[path].to_data())
    else:
        for file, verdict in verdicts.items():
            if verdict.problem and path.is_dir():
                reading.print_lines([f"{file} is not whole:"])
            reading.print_lines(_verdict_lines(file, verdict))
    if problem:
        raise LogError(problem)


@app.command()
def extract(
    path: reading.LogOrFolder,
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
    from passmgr.inspect.query.selection import log_with
    from passmgr.inspect.query.text import counted
    from passmgr.log.format import function_count
    from passmgr.log.reader import LogReader

    reading.require_output(output, kinds.LOG, path)
    with LogReader(log_with(path, functions or (), stage)) as log:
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


def _verdict_lines(path: Path, verdict: Verdict) -> Iterator[str]:
    from passmgr.inspect.query.text import counted
    from passmgr.log.format import function_count

    if verdict.problem is None:
        yield f"{path} is whole: {counted(function_count(verdict.functions), 'function')}"
    else:
        yield from (f"whole: {each.name} ({each.stage})" for each in verdict.functions)
        yield from (f"damaged: {each.message}" for each in verdict.damages)


def _stats_lines(figures: dict[str, Any]) -> Iterator[str]:
    for name, figure in figures.items():
        title = name.replace("_", " ")
        if not isinstance(figure, dict):
            yield f"{title:<24}{figure:>12}"
        elif figure:
            yield title
            for part, amount in figure.items():
                yield f"  {part:<22}{amount:>12{'.2f' if isinstance(amount, float) else ''}}"
