"""Time and memory of a checked, recorded compile, and the time of its replay."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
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
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: int


def compile_costs(
    folders: Mapping[Compiler, Path], units: Sequence[Path], flags: Sequence[str], repeat: int
) -> list[Cost]:
    """Of each compiler. They take turns at each unit, since a shared machine's speed drifts."""
    cheapest = []
    for unit in units:
        turns = [
            [_cost(compiler, unit, flags, folder) for compiler, folder in folders.items()]
            for _ in range(repeat)
        ]
        cheapest.append([min(costs) for costs in zip(*turns, strict=True)])
    return [_total(costs) for costs in zip(*cheapest, strict=True)]


def _cost(compiler: Compiler, unit: Path, flags: Sequence[str], folder: Path) -> Cost:
    folder.mkdir(parents=True, exist_ok=True)
    finished, peak = run_watching_memory(compiler.command(unit, folder / f"{unit.stem}.o", flags))
    return Cost(finished.cpu_seconds, finished.wall_seconds, peak)


def _total(costs: Sequence[Cost]) -> Cost:
    return Cost(
        cpu_seconds=sum(cost.cpu_seconds for cost in costs),
        wall_seconds=sum(cost.wall_seconds for cost in costs),
        peak_bytes=max(cost.peak_bytes for cost in costs),
    )


def measure_compile_cost(bench: Bench) -> list[Result]:
    program, settings = bench.program, bench.settings
    our_folder = bench.folder / "passmgr-timed"
    folders = {settings.stock: bench.folder / "stock-timed", settings.passmgr: our_folder}
    stock, ours = compile_costs(folders, program.units, program.flags, settings.repeat)
    replays = [
        [settings.passmgr.executable, "replay", str(log_of(our_folder / unit.name))]
        for unit in program.units
    ]
    replay_seconds = sum(
        min(run(replay).wall_seconds for _ in range(settings.repeat)) for replay in replays
    )
    return [
        Result(measures.COMPILE_WALL, program.name, ours.wall_seconds, stock.wall_seconds),
        Result(measures.COMPILE_CPU, program.name, ours.cpu_seconds, stock.cpu_seconds),
        Result(measures.PEAK_MEMORY, program.name, ours.peak_bytes, stock.peak_bytes),
        Result(measures.REPLAY_TIME, program.name, replay_seconds, stock.wall_seconds),
    ]
