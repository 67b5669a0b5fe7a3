"""Searches an interpreter on the input of its profile, and times the result on another."""

from __future__ import annotations

from typing import Any

from benchmarks.bench import Bench
from benchmarks.corpus import TRAINING_SEED
from benchmarks.figures.executed import shuffling, time_in_layouts
from benchmarks.figures.optimized import train
from benchmarks.search.searching import search, shipping
from passmgr.compare.timing import LAYOUT


def search_interpreter(bench: Bench, seconds: int) -> tuple[dict[str, Any], dict[str, Any]]:
    """The `time` of `compare`, and the search's summary."""
    passmgr, program = bench.settings.passmgr, bench.program
    flags = [f"-fprofile-use={train(bench)}", "-ffunction-sections"]
    logs = bench.folder / "logs"
    passmgr.compile(program.units, [*program.flags, *flags], logs)
    summary = search(passmgr, logs, seconds, [*program.arguments, TRAINING_SEED], shuffling(LAYOUT))
    return time_in_layouts(bench, shipping(passmgr, summary), flags), summary
