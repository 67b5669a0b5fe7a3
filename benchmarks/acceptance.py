"""Builds real programs with the machine verifier on, tests them, and replays their logs.

Lua runs its own test suite. The other programs check themselves and must print what stock
clang's build prints. Every object must replay to the same bytes.
"""

from __future__ import annotations

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.bench import require_same_output
from benchmarks.corpus import LUA, LUA_FOLDER, MEASURED_SEED, PROGRAMS, Program
from benchmarks.support.arguments import common_parser, names_among, passmgr_from, work_folder
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.compilers import Passmgr, Stock
from benchmarks.support.toolchain import (
    LLVM_VERSIONS,
    POWERPC64LE,
    RISCV64,
    TARGETS,
    X86_64,
    Target,
)

RUN_LIMIT = 600.0


@dataclass(frozen=True)
class Case:
    program: Program
    target: Target
    flags: tuple[str, ...] = ()
    llvm: int | None = None


CASES = {
    **{
        f"{program.name}-{target.name}": Case(program, target)
        for program in PROGRAMS.values()
        for target in TARGETS.values()
    },
    "lua-powerpc64le": Case(LUA, POWERPC64LE),
    "lua-riscv64": Case(LUA, RISCV64),
    "lua-g": Case(LUA, X86_64, ("-g",)),
    "lua-O0": Case(LUA, X86_64, ("-O0",)),
    "lua-oldest-llvm": Case(LUA, X86_64, llvm=LLVM_VERSIONS[-1]),
}


def accept(case: Case, passmgr: Passmgr, folder: Path) -> None:
    """Raises `BenchmarkError` at the first thing that is wrong."""
    program = case.program
    program.fetch()
    passmgr = replace(passmgr, target=case.target, llvm=case.llvm or passmgr.llvm)
    flags = [*program.flags, *case.flags]
    objects = passmgr.compile(program.units, flags, folder / "passmgr")
    command = case.target.command(passmgr.link(objects))
    if program is LUA:
        _run_lua_suite(command, folder)
    else:
        stock = Stock(passmgr.llvm, case.target)
        reference = stock.link(stock.compile(program.units, flags, folder / "stock"))
        workload = [*program.arguments, MEASURED_SEED]
        expected = run([*case.target.command(reference), *workload], time_limit=RUN_LIMIT).stdout
        require_same_output(run([*command, *workload], time_limit=RUN_LIMIT).stdout, expected)
    passmgr.require_same_replay(objects)


def _run_lua_suite(lua: list[str], folder: Path) -> None:
    suite = shutil.copytree(LUA_FOLDER / "testes", folder / "suite")  # it writes beside itself
    # _U leaves out the tests that need Lua's internal test library or gigabytes of memory.
    output = run([*lua, "-e_U=true", "all.lua"], cwd=suite, time_limit=RUN_LIMIT).stdout
    if "final OK !!!" not in output:
        raise BenchmarkError(f"Lua's suite stopped early:\n{output[-2000:]}")


def main() -> int:
    parser = common_parser("benchmarks.acceptance", __doc__)
    parser.add_argument(
        "--cases", type=names_among(CASES), default=list(CASES), help=f"some of {', '.join(CASES)}"
    )
    parser.add_argument("--keep", type=Path, help="keep objects and logs here")
    arguments = parser.parse_args()
    passmgr = passmgr_from(arguments, X86_64).verifying()

    def passes(name: str, folder: Path) -> bool:
        try:
            accept(CASES[name], passmgr, folder / name)
        except BenchmarkError as error:
            print(f"{name}: FAILED: {error}", flush=True)
            return False
        print(f"{name}: ok", flush=True)
        return True

    with work_folder(arguments.keep) as folder, ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(lambda name: passes(name, folder), arguments.cases))
    print(f"{verdicts.count(True)} passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
