"""`passmgr score`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr.cli import reading

if TYPE_CHECKING:
    from passmgr.inspect.query.scores import FunctionScore


def command(
    path: reading.LogOrFolder,
    functions: reading.Functions = None,
    stage: reading.Stage = None,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Print what each allocation in a log costs, by block frequency.

    A reload costs 4, a spill 1, a copy 0.2, and a rematerialisation 0.2 or 1.
    """
    from passmgr.core.support.diagnostics import get_logger
    from passmgr.inspect.query.scores import score_log, usage_table
    from passmgr.inspect.query.selection import select_entries

    with reading.open_whole_or_folder(path, partial) as log:
        scores = list(score_log(log, select_entries(log, functions or (), stage)))
        if log.header.stopped_early:
            get_logger().warning(f"the run of {path} stopped early: this is its cost so far")
    total = sum((each.score for each in scores), 0.0)
    if as_json:
        reading.print_json({"total": total, "functions": [each.to_data() for each in scores]})
    else:
        usage = usage_table([(each.name, each.usage) for each in scores if each.usage])
        reading.print_lines([*usage, *score_table(scores), f"total {total:.2f}"])


def score_table(scores: list[FunctionScore], top: int = 0) -> list[str]:
    """The costliest first."""
    from passmgr.inspect.query.demangle import demangle_all
    from passmgr.inspect.query.text import table

    shown = sorted(scores, key=lambda each: -each.score)[: top or None]
    names = demangle_all(each.name for each in shown)
    staged = len({each.stage for each in scores}) > 1
    columns = ("score", "reloads", "spills", "copies", "remats", "callee_saves")
    rows = [
        [f"{getattr(each, column):.2f}" for column in columns]
        + [names[each.name] + (f" [{each.stage}]" if staged else "")]
        for each in shown
    ]
    return table([*(column.replace("_", " ") for column in columns), "function"], rows)
