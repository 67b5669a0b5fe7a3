"""What the compiled programs do when they run: cachegrind's counts, and time."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.bench import Bench, Build, Counts, require_same_output
from benchmarks.figures import measures
from benchmarks.figures.frames import frame_bytes
from benchmarks.figures.measures import Result
from benchmarks.figures.traffic import executed_traffic
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.compilers import Compiler
from passmgr import PassmgrError
from passmgr.compare.counts import count_lines

LAYOUTS = 12
RUNS = 10  # of each layout
_SECTIONS = ("-ffunction-sections",)
_COUNTED = (
    measures.TRAFFIC,
    measures.ACCESSES,
    measures.INSTRUCTIONS,
    measures.CODE_SIZE,
    measures.FRAMES,
)


def measure_counts(bench: Bench) -> list[Result]:
    settings, name = bench.settings, bench.program.name
    stock = bench.stock_counts(
        "counts", lambda: count_executed(bench, bench.build("stock", settings.stock))
    )
    ours = count_executed(bench, bench.build("passmgr", settings.passmgr))
    require_same_output(ours.output, stock.output)
    return [
        Result(measure, name, ours.numbers[measure.key], stock.numbers[measure.key])
        for measure in _COUNTED
    ]


def prepare_run_time(bench: Bench) -> list[Result]:
    """Its compiles need no idle machine."""
    _link_in_layouts(bench, bench.settings.passmgr, _SECTIONS)
    return []


def measure_run_time(bench: Bench) -> list[Result]:
    time = time_in_layouts(bench, bench.settings.passmgr, _SECTIONS)
    samples = tuple(time["samples"])
    return [Result(measures.RUN_TIME, bench.program.name, time["ratio"], 1, samples=samples)]


def time_in_layouts(bench: Bench, other: Compiler, flags: Sequence[str]) -> dict[str, Any]:
    """In several orders of the functions, so that a lucky layout does not pass for a gain."""
    commands = _link_in_layouts(bench, other, flags)
    options = ["--layouts", str(LAYOUTS), "--runs", str(RUNS), "--no-counts", "--json"]
    printed = run([bench.settings.passmgr.executable, "compare", *commands, *options]).stdout
    time: dict[str, Any] = json.loads(printed)["time"]
    return time


def shuffling(seed: int | str) -> list[str]:
    """With a profile, lld would sort the hot functions by their calls and shuffle only the rest."""
    return ["-fuse-ld=lld", f"-Wl,--call-graph-profile-sort=none,--shuffle-sections=.text*={seed}"]


def _link_in_layouts(bench: Bench, other: Compiler, flags: Sequence[str]) -> list[str]:
    """Returns the commands that run the two builds. What is there already is not made again."""
    commands = []
    for name, compiler in (("stock", bench.settings.stock), ("other", other)):
        build = bench.build(f"{name}-timed", compiler, flags, counted=False)
        for seed in range(1, LAYOUTS + 1):
            if not (program := bench.folder / f"{name[0]}{seed}").exists():
                compiler.target.link(compiler.llvm, build.objects, program, shuffling(seed))
        pattern = Build(build.objects, bench.folder / f"{name[0]}{{layout}}")
        commands.append(shlex.join(bench.workload(pattern)))
    return commands


def count_executed(bench: Bench, build: Build) -> Counts:
    # Neither the environment nor the folder's name may change the counts: the C library reads
    # the one, and Lua keeps its own path on the collected heap.
    workload = ["env", "-i", f"./{build.executable.name}", *bench.workload(build)[1:]]
    folder = build.executable.parent
    try:
        lines = count_lines(
            f"cd {shlex.quote(str(folder))} && exec {shlex.join(workload)} > printed"
        ).lines
    except PassmgrError as error:
        raise BenchmarkError(error.message) from None
    numbers = {
        measures.TRAFFIC.key: executed_traffic(lines),
        measures.INSTRUCTIONS.key: sum(each.instructions for each in lines),
        measures.ACCESSES.key: sum(each.accesses for each in lines),
        measures.CODE_SIZE.key: _code_size(bench.settings.stock.llvm, build.objects),
        measures.FRAMES.key: sum(
            frame_bytes(e.with_suffix(".s").read_text()) for e in build.objects
        ),
    }
    return Counts((folder / "printed").read_text(), numbers)


def _code_size(llvm: int, objects: list[Path]) -> int:
    sections = run([f"llvm-size-{llvm}", "--format=sysv", *objects]).stdout.splitlines()
    return sum(int(line.split()[1]) for line in sections if line.startswith(".text"))
