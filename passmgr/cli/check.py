"""`passmgr check`."""

from __future__ import annotations

from typing import Any

from passmgr.cli import reading


def command(
    path: reading.Log,
    functions: reading.Functions = None,
    stage: reading.Stage = None,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Prove each allocation in a log again."""
    from passmgr.core.errors import PassmgrError
    from passmgr.inspect.proof import prove, require_provable
    from passmgr.inspect.selection import select_entries
    from passmgr.inspect.text import counted
    from passmgr.log.format import function_count

    results: list[dict[str, Any]] = []
    with reading.open_whole(path, partial) as log:
        require_provable(log)
        entries = select_entries(log, functions or (), stage)
        for entry in entries:
            error = None
            try:
                prove(log.read(entry), log.header.stopped_early)
            except PassmgrError as failure:
                error = failure.message
            results.append(
                {"name": entry.name, "stage": entry.stage, "proved": not error, "error": error}
            )
    errors = [result["error"] for result in results if result["error"]]
    if as_json:
        reading.print_json({"proved": not errors, "functions": results})
    if errors:
        others = f"\n{len(errors)} of {len(results)} functions are not proved; --json lists them."
        raise PassmgrError(errors[0] + (others if len(errors) > 1 else ""))
    if not as_json:
        reading.print_lines([f"{path}: {counted(function_count(entries), 'function')} proved"])
