"""Finished jobs' outcomes, kept until the command succeeds.

Each command's course depends on nothing but these outcomes. So to resume is to run it again.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from passmgr.core.support.atomic import writing
from passmgr.learn.jobs.batch import Batch, Outcome
from passmgr.llvm.bridge_cache import ENVIRONMENT_VARIABLE
from passmgr.log.format import digest


class Checkpoint:
    def __init__(self, identity: object) -> None:
        """Commands whose identities print alike share a file."""
        cache = Path(os.environ.get(ENVIRONMENT_VARIABLE) or user_cache_path("passmgr"))
        self._path = cache / "unfinished" / f"{_key(identity)}.jsonl"
        self._earlier: dict[str, list[Outcome]] = {}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._file = self._path.open("a+", encoding="ascii", errors="replace")
        self._file.seek(0)
        for line in self._file:
            with suppress(ValueError, TypeError):  # a line that an interruption tore
                key, outcomes = json.loads(line)
                self._earlier[key] = [Outcome(*outcome) for outcome in outcomes]

    def __len__(self) -> int:
        return len(self._earlier)

    def get(self, job: Batch) -> list[Outcome] | None:
        return self._earlier.get(_key(job)) if self._earlier else None

    def put(self, job: Batch, outcomes: list[Outcome]) -> None:
        with writing(self._path):
            self._file.write("\n" + json.dumps([_key(job), outcomes]))
            self._file.flush()

    def close(self, *, keep: bool) -> None:
        with suppress(OSError):  # `put` has reported it
            self._file.close()
        if not keep or not (self._path.exists() and self._path.stat().st_size):
            self._path.unlink(missing_ok=True)


def _key(value: object) -> str:
    return digest(ascii(value).encode())
