"""`passmgr check`."""

from __future__ import annotations

from typing import Any

from passmgr.cli import reading, shared


def command(
    path: reading.Log,
    functions: reading.Functions = None,
    stage: reading.Stage = None,
    plugin_files: shared.PluginFiles = None,
    partial: reading.Partial = False,
    as_json: reading.Json = False,
) -> None:
    """Prove each allocation in a log again."""
    from passmgr.core.support.errors import PassmgrError
    from passmgr.inspect.query.proof import Prover
    from passmgr.inspect.query.selection import select_entries
    from passmgr.log.format import function_count

    results: list[dict[str, Any]] = []
    with reading.open_whole(path, partial) as log, shared.plugin_output_diverted():
        prover = Prover(log, plugin_files or ())
        entries = select_entries(log, functions or (), stage)
        for entry in entries:
            error = None
            uncovered: list[str] = []
            try:
                function, _, uncovered = prover.prove(log.read(entry))
                function.release()
            except PassmgrError as failure:
                error = failure.message
            verdict = {
                "proved": not error and not uncovered,
                "error": error,
                "uncovered": uncovered,
            }
            results.append({"name": entry.name, "stage": entry.stage, **verdict})
    errors = [result["error"] for result in results if result["error"]]
    edited: dict[str, set[str]] = {}  # functions, by pass
    for result in results:
        for name in result["uncovered"]:
            edited.setdefault(name, set()).add(result["name"])
    if as_json:
        is_proved = not errors and not edited
        reading.print_json({"proved": is_proved, "uncovered": list(edited), "functions": results})
    if errors:
        others = f"\n{len(errors)} of {len(results)} functions are not proved; --json lists them."
        raise PassmgrError(errors[0] + (others if len(errors) > 1 else ""))
    if not as_json:
        reading.print_lines([f"{path}: {_verdict(function_count(entries), edited)}"])


def _verdict(count: int, edited: dict[str, set[str]]) -> str:
    if not edited:
        return f"{shared.counted(count, 'function')} proved"
    passes = [
        f"pass '{name}' in {shared.counted(len(names), 'function')}"
        for name, names in edited.items()
    ]
    return (
        f"the allocation of {shared.counted(count, 'function')} is right, but the proof does not"
        f" cover the edits of {', nor of '.join(passes)}"
    )
