"""Measures passmgr beside stock clang of the same version, with the same flags.

Prints ratios as Markdown. Exits with 1 if a build fails or prints something else than stock
clang's.
"""

from __future__ import annotations

import argparse
import os
import re
import sys
from pathlib import Path

from benchmarks.bench import Settings
from benchmarks.corpus import HELD_OUT, PROGRAMS, SETS
from benchmarks.experiments import EXPERIMENTS, run_experiments
from benchmarks.figures.measures import summarize
from benchmarks.figures.report import Report
from benchmarks.support.arguments import (
    common_parser,
    names_among,
    passmgr_from,
    positive,
    work_folder,
)
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.compilers import COMMON_FLAGS, Stock
from benchmarks.support.toolchain import X86_64


def parse_arguments() -> argparse.Namespace:
    parser = common_parser("benchmarks", __doc__)
    for option, known, usual in (
        ("--programs", [*SETS, *PROGRAMS], [program.name for program in HELD_OUT]),
        ("--measures", list(EXPERIMENTS), list(EXPERIMENTS)),
    ):
        parser.add_argument(
            option, type=names_among(known), default=usual, help=f"some of {','.join(known)}"
        )
    parser.add_argument("--repeat", type=positive, default=1, help="time compiles this often")
    parser.add_argument("--json", type=Path, help="also write every number to this file")
    parser.add_argument("--losers", type=int, default=10, help="how many losing functions to list")
    parser.add_argument("--keep", type=Path, help="keep objects, logs and cachegrind files here")
    parser.add_argument("--no-cache", action="store_true", help="count stock clang's builds anew")
    parser.add_argument(
        "--cache-greedy-logs",
        action="store_true",
        help="reuse the logs of LLVM's allocator; they go stale when the bridge changes",
    )
    return parser.parse_args()


def describe_setup(arguments: argparse.Namespace) -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "baseline": run([f"clang-{arguments.llvm}", "--version"]).stdout.splitlines()[0],
        "flags": " ".join(COMMON_FLAGS),
        "passmgr options": arguments.options or "none",
        "processor": f"{model[1] if model else 'unknown'}, {os.cpu_count()} cores",
    }


def main() -> int:
    arguments = parse_arguments()
    programs = [each for name in arguments.programs for each in SETS.get(name) or [PROGRAMS[name]]]
    with work_folder(arguments.keep) as folder:
        settings = Settings(
            stock=Stock(arguments.llvm, X86_64),
            passmgr=passmgr_from(arguments, X86_64),
            folder=folder,
            repeat=arguments.repeat,
            cache_stock=not arguments.no_cache,
            cache_greedy_logs=arguments.cache_greedy_logs,
        )
        results, failures = run_experiments(arguments.measures, programs, settings, arguments.jobs)
    report = Report(describe_setup(arguments), summarize(results), failures)
    print(report.markdown(arguments.losers))
    if arguments.json:
        arguments.json.write_text(report.json())
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
