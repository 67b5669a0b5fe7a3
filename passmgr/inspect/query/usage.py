"""The table of resources, for a target that counts them: registers, spills, occupancy."""

from __future__ import annotations

from typing import Any

from passmgr.inspect.query.demangle import demangle_all
from passmgr.inspect.query.text import one_line, table


def usage_table(functions: list[tuple[str, dict[str, Any]]]) -> list[str]:
    """With an empty line after it, or no lines at all."""
    if not functions:
        return []
    columns = list(dict.fromkeys(column for _, usage in functions for column in usage))
    names = demangle_all(name for name, _ in functions)
    rows = [
        [*(one_line(str(usage.get(column, ""))) for column in columns), names[name]]
        for name, usage in functions
    ]
    return [*table([*(one_line(each).replace("_", " ") for each in columns), "function"], rows), ""]
