"""Stock clang and passmgr behind one interface, so that both get the same flags."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.support.commands import DEFAULT_TIME_LIMIT, BenchmarkError, run
from benchmarks.support.toolchain import Target

COMMON_FLAGS = ("-O2", "-fPIC")


def default_passmgr() -> str:
    beside_python = Path(sys.executable).with_name("passmgr")
    return str(beside_python) if beside_python.exists() else "passmgr"


def log_of(object_file: Path) -> Path:
    return object_file.with_suffix(".pmlog")


@dataclass(frozen=True)
class Compiler(ABC):
    llvm: int
    target: Target

    @abstractmethod
    def command(self, source: Path, output: Path, flags: Sequence[str]) -> list[str]:
        """The command that compiles one translation unit to an object file, or to assembly."""

    def compile(
        self,
        units: Sequence[Path],
        flags: Sequence[str],
        folder: Path,
        time_limit: float = DEFAULT_TIME_LIMIT,
    ) -> list[Path]:
        folder.mkdir(parents=True, exist_ok=True)
        objects = [folder / f"{unit.stem}.o" for unit in units]
        for unit, output in zip(units, objects, strict=True):
            run(self.command(unit, output, flags), time_limit=time_limit)
        return objects

    def compile_by_way_of_assembly(
        self, units: Sequence[Path], flags: Sequence[str], folder: Path
    ) -> list[Path]:
        """The objects' line tables point into the assembly, which stays beside them."""
        folder.mkdir(parents=True, exist_ok=True)
        objects = [folder.absolute() / f"{unit.stem}.o" for unit in units]
        for unit, output in zip(units, objects, strict=True):
            assembly = output.with_suffix(".s")
            run(self.command(unit, assembly, flags))
            run([f"clang-{self.llvm}", "-gdwarf-4", "-c", assembly, "-o", output], cwd=folder)
        return objects

    def link(self, objects: Sequence[Path], flags: Sequence[str] = ()) -> Path:
        return self.target.link(self.llvm, objects, objects[0].with_name("program"), flags)


@dataclass(frozen=True)
class Stock(Compiler):
    clang_flags: tuple[str, ...] = ()

    def command(self, source: Path, output: Path, flags: Sequence[str]) -> list[str]:
        clang = [f"clang-{self.llvm}", f"--target={self.target.triple}", *COMMON_FLAGS]
        action = "-S" if output.suffix == ".s" else "-c"
        return [*clang, *flags, *self.clang_flags, action, str(source), "-o", str(output)]


@dataclass(frozen=True)
class Passmgr(Compiler):
    """Always records, to `log_of` the object."""

    executable: str
    options: tuple[str, ...] = ()
    clang_flags: tuple[str, ...] = ()

    def with_options(self, *options: str) -> Passmgr:
        return replace(self, options=(*self.options, *options))

    def verifying(self) -> Passmgr:
        return replace(self, clang_flags=(*self.clang_flags, "-mllvm", "-verify-machineinstrs"))

    def command(self, source: Path, output: Path, flags: Sequence[str]) -> list[str]:
        return [
            *(self.executable, "run", str(source), "-o", str(output)),
            *("--record", str(log_of(output))),
            *("--target", self.target.triple, "--llvm", str(self.llvm), *self.options),
            *("--", *COMMON_FLAGS, *flags, *self.clang_flags),
        ]

    def require_same_replay(
        self, objects: Sequence[Path], time_limit: float = DEFAULT_TIME_LIMIT
    ) -> None:
        for recorded in objects:
            again = recorded.with_suffix(".replayed.o")
            run([self.executable, "replay", log_of(recorded), "-o", again], time_limit=time_limit)
            if again.read_bytes() != recorded.read_bytes():
                raise BenchmarkError(f"replay wrote other bytes: {again} differs from {recorded}")
