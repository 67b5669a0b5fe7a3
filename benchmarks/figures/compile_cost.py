"""Time and memory of a checked, recorded compile, and the time of its replay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.figures import measures
from benchmarks.figures.measures import Result
from benchmarks.support.commands import run
from benchmarks.support.compilers import Compiler, log_of
from benchmarks.support.memory import run_watching_memory


@dataclass(frozen=True, order=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


def compile_cost(
    compiler: Compiler, units: Sequence[Path], flags: Sequence[str], folder: Path
) -> Cost:
    folder.mkdir(parents=True, exist_ok=True)
    runs = [
        run_watching_memory(compiler.command(unit, folder / f"{unit.stem}.o", flags))
        for unit in units
    ]
    return Cost(
        wall_seconds=sum(finished.wall_seconds for finished, _ in runs),
        cpu_seconds=sum(finished.cpu_seconds for finished, _ in runs),
        peak_bytes=max(peak for _, peak in runs),
    )


def measure_compile_cost(bench: Bench) -> list[Result]:
    program, settings = bench.program, bench.settings
    our_folder = bench.folder / "passmgr-timed"
    replays = [
        [settings.passmgr.executable, "replay", str(log_of(our_folder / unit.name))]
        for unit in program.units
    ]
    turns = [
        (
            compile_cost(
                settings.stock, program.units, program.flags, bench.folder / "stock-timed"
            ),
            compile_cost(settings.passmgr, program.units, program.flags, our_folder),
            sum(run(replay).wall_seconds for replay in replays),
        )
        for _ in range(settings.repeat)
    ]
    stock = min(turn[0] for turn in turns)
    ours = min(turn[1] for turn in turns)
    replay_seconds = min(turn[2] for turn in turns)
    return [
        Result(measures.COMPILE_WALL, program.name, ours.wall_seconds, stock.wall_seconds),
        Result(measures.COMPILE_CPU, program.name, ours.cpu_seconds, stock.cpu_seconds),
        Result(measures.PEAK_MEMORY, program.name, ours.peak_bytes, stock.peak_bytes),
        Result(measures.REPLAY_TIME, program.name, replay_seconds, stock.wall_seconds),
    ]
