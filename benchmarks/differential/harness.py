"""Builds one random program with stock clang and with each advisor, and compares what it prints."""

from __future__ import annotations

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import require_same_output
from benchmarks.differential.flags import random_flags
from benchmarks.differential.machines import MACHINES
from benchmarks.differential.pressure import pressure_program
from benchmarks.support.commands import BenchmarkError, TimeLimitError, run

CSMITH_HEADERS = Path("/usr/include/csmith")
UNRULY = ("random", "worst", "spill-all")

_RUNTIME = Path(__file__).with_name("runtime")
_VERIFY = ("-mllvm", "-verify-machineinstrs")
_STOCK_RUN_LIMIT = 0.7  # nearly all that end at all do so within milliseconds
_RUN_LIMIT = 20.0
_COMPILE_LIMIT = 300.0
_REPLAY_EVERY = 7
_EXPORT_EVERY = 19
_FIRST_TO_EXPORT = 22
_VERIFY_EVERY = 4  # of the programs that are run; the verifier doubles the time
_MAX_UNUSABLE = 60  # seeds in a row
_SYSTEM_CALL_PARTS = ("INSTRUCTION", "NUMBER", "FIRST", "SECOND", "THIRD")


@dataclass(frozen=True)
class Outcome:
    seed: int
    failure: str | None
    is_verified: bool  # never if stock clang's own code fails LLVM's verifier
    stock_is_wrong: bool = False  # it differs from the plain build, and passmgr does not


class _BothWrong(Exception):
    """LLVM miscompiles the program under either allocator, on a target where it often does."""


class _Endless(Exception):
    """The program ends only when optimised: its loop is undefined, and any output is right."""


class Harness:
    """Even seeds are Csmith's, and odd ones generated for pressure."""

    def __init__(
        self, name: str, llvm: int, passmgr: str, folder: Path, allocator: str = "passmgr"
    ) -> None:
        self._allocator = allocator
        self._name, self._machine = name, MACHINES[name]
        self._llvm, self._passmgr, self._folder = llvm, passmgr, folder
        self._target = [
            f"--target={self._machine.triple}",
            "-fno-pic",
            *self._machine.flags.split(),
        ]
        self.both_wrong: list[int] = []  # seeds
        self.endless: list[int] = []
        self.exported: list[int] = []
        self._install_advisors()
        other = self._machine.reference
        self._reference = Harness(other, llvm, passmgr, folder / other) if other else self
        if self._machine.runs:
            self._build_runtimes()

    def compare_many(
        self, first_seed: int, count: int, keep_in: Path, jobs: int = 1
    ) -> Iterator[Outcome]:
        """Exactly `count` outcomes, half of each kind. The files of each failure are kept."""
        even = first_seed + first_seed % 2
        seeds = [itertools.count(even, 2), itertools.count(even + 1, 2)]

        def compare_next(number: int) -> Outcome:
            for seed in itertools.islice(seeds[number % 2], _MAX_UNUSABLE):
                with tempfile.TemporaryDirectory(dir=self._folder) as folder:
                    outcome = self.compare(seed, Path(folder))
                    if outcome and outcome.failure:
                        kept = keep_in / f"{self._name}-{seed}"
                        shutil.copytree(folder, kept, dirs_exist_ok=True)
                        (kept / "failure.txt").write_text(outcome.failure)
                    if outcome:
                        return outcome
            raise BenchmarkError(f"stock clang builds no working program for {self._name}")

        with ThreadPoolExecutor(jobs) as pool:
            yield from pool.map(compare_next, range(count))

    def compare(self, seed: int, folder: Path) -> Outcome | None:
        """None if stock clang cannot build the program, or its build does not end well."""
        source = self._write_program(seed, folder)
        flags = [
            *random_flags(seed, self._name),
            "-w",
            "-ffp-contract=off",
            f"-I{_RUNTIME}",
            f"-I{CSMITH_HEADERS}",
        ]
        flags += ["-ffreestanding"] if source.suffix == ".c" else []
        flags += ["-DWITHOUT_JUMPS"] if self._allocator == "llvm" else []
        stock = [f"clang-{self._llvm}", *flags]
        wants_verifier = not self._machine.runs or seed // 2 % _VERIFY_EVERY == 0
        wants_verifier &= self._machine.verifies
        is_verified = wants_verifier and self._compiles(
            [*stock, *_VERIFY], source, folder / "stock.o"
        )
        if not is_verified and not self._compiles(stock, source, folder / "stock.o"):
            return None
        flags += _VERIFY if is_verified else ()
        try:
            expected = self._output_of(folder / "stock.o", source, _STOCK_RUN_LIMIT)
        except BenchmarkError:
            return None
        unruly = UNRULY[seed // 2 % len(UNRULY)]
        advisors = [f"llvm-{unruly}"] if self._allocator == "llvm" else ["default", unruly]
        try:
            agree = [self._try(each, seed, source, flags, expected) for each in advisors]
        except _BothWrong:
            self.both_wrong.append(seed)
            return None
        except _Endless:
            self.endless.append(seed)
            return None
        except BenchmarkError as error:
            return Outcome(seed, f"{' '.join(flags)}: {error}", is_verified)
        return Outcome(seed, None, is_verified, not all(agree))

    def _try(self, advisor: str, seed: int, source: Path, flags: list[str], expected: str) -> bool:
        """Returns False if stock clang's build is wrong, and this one is right."""
        ours, logs = source.with_name(f"{advisor}.o"), source.with_name(advisor)
        settings = {
            "PASSMGR_ADVISOR": advisor,
            "PASSMGR_ALLOCATOR": self._allocator,
            "PASSMGR_LLVM": str(self._llvm),
            "PASSMGR_RECORD_DIR": str(logs),
            "PYTHONPATH": str(self._folder / "plugins"),
        }
        try:
            written = self._compile([f"{self._passmgr}-cc", *flags], source, ours, settings)
            try:
                printed = self._output_of(ours, source, _RUN_LIMIT)
            except BenchmarkError as crash:
                printed = str(crash)
            is_stocks = printed == expected
            if not is_stocks and printed != (plain := self._plain_output(source, flags)):
                if expected != plain and self._reference is not self:
                    raise _BothWrong
                require_same_output(printed, expected)
            if self._allocator == "llvm" or (advisor == "default" and seed % _REPLAY_EVERY == 0):
                again = logs / written.name
                run([self._passmgr, "replay", *logs.glob("*.pmlog"), "-o", again])
                if again.read_bytes() != written.read_bytes():
                    raise BenchmarkError("the replay wrote other bytes")
            if advisor != "default" and seed % _EXPORT_EVERY == 0 and self._ships(logs):
                stock = [
                    f"clang-{self._llvm}",
                    *flags,
                    f"@{logs}/flags",
                    "-mllvm",
                    "-passmgr-strict",
                ]
                if (
                    self._compile(stock, source, logs / ours.name).read_bytes()
                    != written.read_bytes()
                ):
                    raise BenchmarkError("the export gives other bytes")
                self.exported.append(seed)
        except BenchmarkError as error:
            raise BenchmarkError(f"under the advisor '{advisor}': {error}") from None
        return is_stocks

    def _ships(self, logs: Path) -> bool:
        """Exports them into their own folder. False if some function cannot be shipped."""
        if self._allocator == "llvm" or self._llvm < _FIRST_TO_EXPORT:
            return False
        try:
            said = run(
                [self._passmgr, "export", logs, "--llvm", str(self._llvm), "-o", logs]
            ).stdout
        except BenchmarkError as error:
            if "nothing to export" not in str(error):
                raise
            return False
        return "not shipped" not in said

    def _plain_output(self, source: Path, flags: list[str]) -> str:
        """At -O0 and with no `__builtin_setjmp`, across which LLVM itself can lose a value."""
        if self._reference is not self:
            return self._reference._plain_output(source, flags)
        plain = source.with_name("plain.o")
        flags = [flag for flag in flags if flag not in _VERIFY]
        self._compile([f"clang-{self._llvm}", *flags, "-O0", "-DWITHOUT_JUMPS"], source, plain)
        try:
            return self._output_of(plain, source, _RUN_LIMIT)
        except TimeLimitError:
            raise _Endless from None

    def _write_program(self, seed: int, folder: Path) -> Path:
        if seed % 2:
            text, is_hosted = pressure_program(seed, self._machine)
            source = folder / ("program.cpp" if is_hosted else "program.c")
            source.write_text(text)
            return source
        source = folder / "program.c"
        options = ("--seed", str(seed), "--no-argc", "--max-funcs", "4")
        run(["csmith", *options, "--output", source], cwd=folder, time_limit=_COMPILE_LIMIT)
        return source

    def _compile(
        self,
        compiler: Sequence[str],
        source: Path,
        output: Path,
        settings: dict[str, str] | None = None,
    ) -> Path:
        """Returns the file that the compiler itself wrote."""
        machine = self._machine
        written = output if machine.runs and not machine.assembler else output.with_suffix(".s")
        words = [*self._target, *compiler[1:], "-c" if written == output else "-S", str(source)]
        environment = os.environ | (settings or {})
        run([compiler[0], *words, "-o", str(written)], env=environment, time_limit=_COMPILE_LIMIT)
        if machine.assembler:
            run([*machine.assembler.split(), written, "-o", output])
        return written

    def _compiles(self, compiler: Sequence[str], source: Path, output: Path) -> bool:
        try:
            self._compile([*compiler, "-fno-crash-diagnostics"], source, output)
        except BenchmarkError:
            return False
        return True

    def _output_of(self, object_file: Path, source: Path, time_limit: float) -> str:
        machine, program = self._machine, object_file.with_suffix(".exe")
        if not machine.runs:
            return ""
        if source.suffix == ".cpp":
            driver = [f"clang++-{self._llvm}", *self._target, "-fuse-ld=lld", "-static"]
            run([*driver, object_file, self._folder / "hosted.o", "-o", program])
        else:
            linker = machine.linker.split() or [f"ld.lld-{self._llvm}"]
            run([*linker, "-e", "_start", object_file, self._folder / "bare.o", "-o", program])
        try:
            return run([*machine.emulator.split(), program], time_limit=time_limit).stdout
        finally:
            program.unlink()

    def _build_runtimes(self) -> None:
        *texts, write, exit = self._machine.system_call.split("|")
        defines = [
            f'-D{name}="{text}"' for name, text in zip(_SYSTEM_CALL_PARTS, texts, strict=True)
        ]
        defines += [f"-DWRITE={write}", f"-DEXIT={exit}", "-w"]
        clang, source = f"clang-{self._llvm}", _RUNTIME / "runtime.c"
        self._compile([clang, "-ffreestanding", *defines], source, self._folder / "bare.o")
        if self._machine.has_libraries:
            self._compile([clang], source, self._folder / "hosted.o")

    def _install_advisors(self) -> None:
        """As pip would: passmgr-cc knows only installed plugins."""
        package = self._folder / "plugins" / "unruly-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Name: unruly\nVersion: 1\n")
        (package / "entry_points.txt").write_text("[passmgr]\nunruly = unruly_advisors\n")
        shutil.copy(Path(__file__).parents[1] / "unruly_advisors.py", package.parent)
