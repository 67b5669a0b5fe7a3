"""Static scores of the functions that LLVM's greedy allocator spills.

Greedy's work is recorded once. passmgr then allocates the snapshots in that log again, so both
allocators see the same functions and LLVM runs only once.
"""

from __future__ import annotations

import json
import shutil
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.bench import Bench
from benchmarks.figures.measures import FunctionScore, Measure, Result
from benchmarks.support.commands import run
from benchmarks.support.compilers import Passmgr, log_of
from benchmarks.support.toolchain import Target

# A function that scores zero would make the geometric mean zero.
SMALLEST_RATIO = 0.01


def measure_score(measure: Measure, target: Target, bench: Bench) -> list[Result]:
    passmgr = replace(bench.settings.passmgr, target=target)
    folder = bench.folder / measure.key
    folder.mkdir(exist_ok=True)
    functions: list[FunctionScore] = []
    for greedy_log in _greedy_logs(bench, passmgr):
        log = folder / greedy_log.name
        run([passmgr.executable, "run", greedy_log, "--record", log, *passmgr.options])
        ours = _read_scores(passmgr, log)
        functions += [
            FunctionScore(greedy["name"], ours[key]["score"], greedy["score"])
            for key, greedy in _read_scores(passmgr, greedy_log).items()
            if greedy["spilled"] and greedy["score"] > 0
        ]
    if not functions:
        return []
    value = geometric_mean(max(f.score, f.greedy_score * SMALLEST_RATIO) for f in functions)
    baseline = geometric_mean(function.greedy_score for function in functions)
    return [Result(measure, bench.program.name, value, baseline, tuple(functions))]


def _greedy_logs(bench: Bench, passmgr: Passmgr) -> list[Path]:
    name = f"greedy-{passmgr.target.name}"
    folder = (bench.cache if bench.settings.cache_greedy_logs else bench.folder) / name
    if not folder.exists():
        recorder = replace(passmgr, options=("--allocator", "llvm"))
        unfinished = bench.folder / f"{name}.part"
        recorder.compile(bench.program.units, bench.program.flags, unfinished)
        shutil.move(unfinished, folder)
    return [log_of(folder / unit.name) for unit in bench.program.units]


def _read_scores(passmgr: Passmgr, log: Path) -> dict[tuple[str, str], dict[str, Any]]:
    report = json.loads(run([passmgr.executable, "score", log, "--json"]).stdout)
    return {(function["name"], function["stage"]): function for function in report["functions"]}
