"""The sources that a log names. It may be a stranger's, so only the user's folders are read."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import UsageError
from passmgr.inspect.query.text import listed


def require_folders(folders: Sequence[Path]) -> None:
    for folder in folders:
        if not folder.is_dir():
            raise UsageError(
                f"{folder} is no folder. Give --source the one that holds the sources."
            )


def read_sources(names: Iterable[str], folders: Sequence[Path]) -> dict[str, list[str]]:
    """The lines of each file that is found."""
    wanted = {name: PurePosixPath(name).parts for name in sorted(names) if name}
    if not wanted:
        get_logger().warning("no source is embedded: no spill has a line. Record with `-- -g`.")
    endings = {parts[-1] for parts in wanted.values() if parts}
    roots = [folder.resolve() for folder in folders]
    files = {
        Path(place, name)
        for root in roots
        for place, _, names in os.walk(root)
        for name in endings.intersection(names)
    }
    files = {f for f in files if f.is_file() and any(map(f.resolve().is_relative_to, roots))}
    found = {name: file for name, parts in wanted.items() if (file := _best_match(parts, files))}
    if missing := [name for name in wanted if name not in found]:
        get_logger().warning(f"the folders of --source hold no one file for {listed(missing)}")
    return {name: _lines(file) for name, file in found.items()}


def _best_match(parts: Sequence[str], files: set[Path]) -> Path | None:
    """The one whose path has the longest end in common."""
    for count in range(len(parts), 0, -1):
        matches = [each for each in files if each.parts[-count:] == tuple(parts[-count:])]
        if matches:
            return matches[0] if len(matches) == 1 else None
    return None


def _lines(file: Path) -> list[str]:
    return file.read_text("utf-8-sig", "replace").removesuffix("\n").split("\n")
