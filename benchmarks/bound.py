"""Tests that no function of the benchmarks' programs scores below its bound.

Prints a line for each program and target. Exits with 1 if a bound is above a score.
"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from benchmarks.corpus import PROGRAMS, SETS, Program
from benchmarks.support.arguments import common_parser, names_among, passmgr_from, work_folder
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.compilers import Passmgr
from benchmarks.support.toolchain import TARGETS

_TIME_LIMIT = 4 * 3600


def bounds_in(
    program: Program, passmgr: Passmgr, folder: Path, search: float, jobs: int
) -> list[dict[str, Any]]:
    passmgr.compile(program.units, program.flags, folder)
    workers = ("-j", str(jobs))
    if search:
        options = ("-o", str(folder), "--seconds", str(search), *workers)
        run([passmgr.executable, "optimize", folder, *options], time_limit=search + _TIME_LIMIT)
    printed = run([passmgr.executable, "bound", folder, "--json", *workers], time_limit=_TIME_LIMIT)
    functions: list[dict[str, Any]] = json.loads(printed.stdout)["functions"]
    return functions


def report(label: str, functions: list[dict[str, Any]]) -> bool:
    """Returns whether every bound is true."""
    above = [each for each in functions if each["bound"] > each["score"]]
    score, bound = (sum(each[key] for each in functions) for key in ("score", "bound"))
    unsolved = sum(not each["is_solved"] for each in functions)
    print(
        f"{label}: {len(functions)} functions, {len(above)} below their bound, {unsolved} not"
        f" solved in time; score {score:.1f}, bound {bound:.1f}",
        flush=True,
    )
    for each in above:
        place = f"{each['name']} in {Path(each['log']).name}"
        print(f"  {place}: score {each['score']}, bound {each['bound']}", flush=True)
    return not above


def main() -> int:
    parser = common_parser("benchmarks.bound", __doc__)
    parser.add_argument("--programs", type=names_among([*SETS, *PROGRAMS]), default=list(PROGRAMS))
    parser.add_argument("--targets", type=names_among(TARGETS), default=list(TARGETS))
    parser.add_argument(
        "--search", type=float, default=0.0, help="first run `optimize` on each for so many seconds"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the logs")
    arguments = parser.parse_args()
    programs = [each for name in arguments.programs for each in SETS.get(name) or [PROGRAMS[name]]]
    are_true = []
    with work_folder(arguments.keep) as folder:
        for program in programs:
            program.fetch()
            for name in arguments.targets:
                passmgr = passmgr_from(arguments, TARGETS[name])
                logs = folder / f"{program.name}-{name}"
                functions = bounds_in(program, passmgr, logs, arguments.search, arguments.jobs)
                are_true.append(report(f"{program.name}, {name}", functions))
    return 0 if all(are_true) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
