"""Says what of a log is whole."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

from passmgr.log.contents import Damage
from passmgr.log.format import FunctionEntry, LogError
from passmgr.log.reader import LogReader


@dataclass(frozen=True)
class Verdict:
    problem: str | None  # None for the whole log of a run that succeeded
    functions: list[FunctionEntry]  # those that replay to their recorded result
    damages: list[Damage]

    def to_data(self) -> dict[str, Any]:
        return {
            "whole": self.problem is None,
            "problem": self.problem,
            "functions": [vars(entry) for entry in self.functions],
            "damages": [vars(damage) for damage in self.damages],
        }


def verify_log(path: str | os.PathLike[str]) -> Verdict:
    try:
        log = LogReader(path)
    except LogError as error:
        return Verdict(error.message, [], [])
    with log:
        problem, damages, whole = log.problem(), list(log.damages()), []
        for entry in log.entries:
            try:
                recorded = log.read(entry)
                if not (recorded.failed and problem):
                    recorded.patch()
                    whole.append(entry)
            except LogError as error:
                damages.append(Damage(entry.offset, entry.offset, error.message, entry.name))
                problem = problem or error.message
        try:
            log.module()
            list(log.notes())
        except LogError as error:
            problem = problem or error.message
    return Verdict(problem, whole, damages)
