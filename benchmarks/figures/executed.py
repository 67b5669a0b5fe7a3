"""What the compiled programs do when they run: cachegrind's counts, and time."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from benchmarks.bench import Bench, Build, Counts, require_same_output
from benchmarks.corpus import TRAINING_SEED
from benchmarks.figures import measures
from benchmarks.figures.measures import Result
from benchmarks.figures.traffic import executed_traffic
from benchmarks.support.commands import run

RUN_TIME_SAMPLES = 5
_COUNTED = (measures.TRAFFIC, measures.ACCESSES, measures.INSTRUCTIONS, measures.CODE_SIZE)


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


def measure_with_profile(bench: Bench) -> list[Result]:
    settings, name = bench.settings, bench.program.name
    flags = [f"-fprofile-use={_train(bench)}"]
    stock = bench.stock_counts(
        "profile-counts",
        lambda: count_executed(bench, bench.build("stock-profile", settings.stock, flags)),
    )
    searching = settings.passmgr.with_options("--effort", measures.SEARCH_EFFORT)
    ours = count_executed(bench, bench.build("passmgr-profile", searching, flags))
    require_same_output(ours.output, stock.output)
    return [
        Result(measure, name, ours.numbers[key], stock.numbers[key])
        for measure, key in (
            (measures.PROFILE_ACCESSES, measures.ACCESSES.key),
            (measures.PROFILE_INSTRUCTIONS, measures.INSTRUCTIONS.key),
        )
    ]


def measure_run_time(bench: Bench) -> list[Result]:
    stock_command = bench.workload(bench.build("stock", bench.settings.stock))
    our_command = bench.workload(bench.build("passmgr", bench.settings.passmgr))
    # In turns, so that a busy moment hits both.
    turns = [(run(our_command), run(stock_command)) for _ in range(RUN_TIME_SAMPLES)]
    for ours, stock in turns:
        require_same_output(ours.stdout, stock.stdout)
    our_seconds = min(ours.cpu_seconds for ours, _ in turns)
    stock_seconds = min(stock.cpu_seconds for _, stock in turns)
    return [Result(measures.RUN_TIME, bench.program.name, our_seconds, stock_seconds)]


def _train(bench: Bench) -> Path:
    """A profile of stock clang's build, on another input than the measured one."""
    settings = bench.settings
    profile = (bench.cache if settings.cache_stock else bench.folder) / "training.profdata"
    if not (settings.cache_stock and profile.exists()):
        build = bench.build("instrumented", settings.stock, ["-fprofile-generate"])
        raw = bench.folder / "training.profraw"
        run(bench.workload(build, TRAINING_SEED), env={"LLVM_PROFILE_FILE": str(raw)})
        run([f"llvm-profdata-{settings.stock.llvm}", "merge", raw, "-o", profile])
    return profile


def count_executed(bench: Bench, build: Build) -> Counts:
    report = build.executable.with_name("cachegrind.out")
    valgrind = shutil.which("valgrind") or "valgrind"
    cachegrind = [valgrind, "--tool=cachegrind", "--cache-sim=yes"]
    # Neither the environment nor the folder's name may change the counts: the C library reads
    # the one, and Lua keeps its own path on the collected heap.
    workload = [f"./{build.executable.name}", *bench.workload(build)[1:]]
    finished = run(
        [*cachegrind, f"--cachegrind-out-file={report}", *workload],
        cwd=build.executable.parent,
        env={"PATH": os.defpath},
    )
    events = read_cachegrind_totals(report.read_text())
    numbers = {
        measures.TRAFFIC.key: executed_traffic(report.read_text()),
        measures.INSTRUCTIONS.key: events["Ir"],
        measures.ACCESSES.key: events["Dr"] + events["Dw"],
        measures.CODE_SIZE.key: _code_size(bench.settings.stock.llvm, build.objects),
    }
    return Counts(finished.stdout, numbers)


def read_cachegrind_totals(report: str) -> dict[str, int]:
    def words_after(label: str) -> list[str]:
        return next(line for line in report.splitlines() if line.startswith(label)).split()[1:]

    return dict(zip(words_after("events:"), map(int, words_after("summary:")), strict=True))


def _code_size(llvm: int, objects: list[Path]) -> int:
    sections = run([f"llvm-size-{llvm}", "--format=sysv", *objects]).stdout.splitlines()
    return sum(int(line.split()[1]) for line in sections if line.startswith(".text"))
