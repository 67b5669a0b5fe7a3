"""One program on the bench: its builds, each made once, and stock clang's cached counts."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.corpus import MEASURED_SEED, TRAINING_SEED, Program
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.compilers import COMMON_FLAGS, Compiler, Passmgr, Stock
from benchmarks.support.sources import cache_folder


@dataclass(frozen=True)
class Settings:
    stock: Stock
    passmgr: Passmgr
    folder: Path
    repeat: int
    cache_stock: bool
    cache_greedy_logs: bool


@dataclass(frozen=True)
class Build:
    objects: list[Path]
    executable: Path


@dataclass(frozen=True)
class Counts:
    """What a build printed, with numbers that are the same in every run."""

    output: str
    numbers: dict[str, int]


class Bench:
    def __init__(self, program: Program, settings: Settings) -> None:
        self.program = program
        self.settings = settings
        self.folder = settings.folder / program.name
        self.folder.mkdir(parents=True, exist_ok=True)
        self._builds: dict[str, Build] = {}

    def build(
        self, name: str, compiler: Compiler, flags: Sequence[str] = (), *, counted: bool = True
    ) -> Build:
        """If it is to be `counted`, its lines are those of its assembly."""
        if name not in self._builds:
            all_flags = [*self.program.flags, *flags]
            compile = compiler.compile_by_way_of_assembly if counted else compiler.compile
            objects = compile(self.program.units, all_flags, self.folder / name)
            self._builds[name] = Build(objects, compiler.link(objects, flags))
        return self._builds[name]

    def workload(self, build: Build) -> list[str]:
        return [
            *self.settings.stock.target.command(build.executable),
            *self.program.arguments,
            MEASURED_SEED,
        ]

    def stock_counts(self, name: str, count: Callable[[], Counts]) -> Counts:
        if not self.settings.cache_stock:
            return count()
        entry = self.cache / f"{name}.json"
        if not entry.exists():
            counts = count()
            unfinished = entry.with_suffix(".part")
            unfinished.write_text(json.dumps([counts.output, counts.numbers]))
            unfinished.replace(entry)
        return Counts(*json.loads(entry.read_text()))

    @cached_property
    def cache(self) -> Path:
        """A folder named after all that stock clang's counts depend on."""
        clang = f"clang-{self.settings.stock.llvm}"
        inputs = [
            run([clang, "--version"]).stdout,
            *COMMON_FLAGS,
            *self.program.flags,
            MEASURED_SEED,
            "with an empty environment, and frames",
            *(Path(script).read_text() for script in self.program.arguments),
            *(
                run([clang, "-E", *COMMON_FLAGS, *self.program.flags, unit]).stdout
                for unit in self.program.units
            ),
        ]
        digest = hashlib.sha256("\0".join(inputs).encode()).hexdigest()
        return cache_folder(f"stock/{self.program.name}-{digest[:16]}")


def take_profile(stock: Stock, program: Program, instrumented: Path, profile: Path) -> None:
    """On another input than the measured one."""
    raw = instrumented.with_suffix(".profraw")
    command = [*stock.target.command(instrumented), *program.arguments, TRAINING_SEED]
    run(command, env={"LLVM_PROFILE_FILE": str(raw)})
    run([f"llvm-profdata-{stock.llvm}", "merge", raw, "-o", profile])


def require_same_output(output: str, stock_output: str) -> None:
    if output != stock_output:
        raise BenchmarkError(
            f"wrong output:\n{output}\nstock clang's build prints:\n{stock_output}"
        )
