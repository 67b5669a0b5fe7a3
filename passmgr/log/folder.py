"""The logs of a whole build, read as one."""

from __future__ import annotations

import dataclasses
import os
from pathlib import Path

from passmgr.log.format import FunctionEntry, LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction

RECORD_VARIABLE = "PASSMGR_RECORD_DIR"
OBJECTS_VARIABLE = "PASSMGR_BISECT_DIR"  # passmgr-cc takes NAME.o from there, for NAME.pmlog


def logs_in(folder: str | os.PathLike[str]) -> list[Path]:
    files = sorted(each for each in Path(folder).rglob("*.pmlog") if not each.is_dir())
    if not files:
        raise LogError(f"{os.fspath(folder)} holds no .pmlog file.")
    return files


def logs_at(path: Path) -> list[Path]:
    """The log itself, or those of the folder."""
    return logs_in(path) if path.is_dir() else [path]


class LogFolder:
    """Every `.pmlog` in or below a folder. A build can have thousands, so one is open at a time."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)
        self.files = files = logs_in(path)
        self.entries: list[FunctionEntry] = []  # here an `offset` is an index into `_places`
        self._places: list[tuple[Path, FunctionEntry]] = []
        self._problems: list[str] = []
        stopped_early = False
        for file in files:
            with LogReader(file) as log:
                self._problems.extend(filter(None, [log.problem()]))
                stopped_early |= log.header.stopped_early
                for entry in log.entries:
                    self.entries.append(dataclasses.replace(entry, offset=len(self._places)))
                    self._places.append((file, entry))
        self._open = LogReader(files[0])
        self.header = dataclasses.replace(
            self._open.header, input=Path(path).resolve().name, stopped_early=stopped_early
        )

    def __enter__(self) -> LogFolder:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._open.close()

    def problem(self) -> str | None:
        if len(self._problems) > 1:
            return f"{self._problems[0]} ({len(self._problems)} logs are not whole.)"
        return self._problems[0] if self._problems else None

    def file_of(self, entry: FunctionEntry) -> Path:
        return self._places[entry.offset][0]

    def read(self, entry: FunctionEntry) -> RecordedFunction:
        """Finish with the function before you read one of another log."""
        file, own_entry = self._places[entry.offset]
        if self._open.path != os.fspath(file):
            self._open.close()
            self._open = LogReader(file)
        return self._open.read(own_entry)


Logs = LogReader | LogFolder


def open_logs(path: Path) -> Logs:
    return LogFolder(path) if path.is_dir() else LogReader(path)


def files_of(logs: Logs) -> list[Path]:
    return logs.files if isinstance(logs, LogFolder) else [Path(logs.path)]
