"""Runs the driver's jobs, with passmgr's pipeline in those that generate code."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from passmgr.cc.jobs import Job, Plan
from passmgr.cc.recording import log_name, log_path
from passmgr.cc.words import database_of, flags_for, flags_of
from passmgr.core.atomic import require_writable, write_atomically
from passmgr.core.diagnostics import plugin_output_diverted
from passmgr.core.failures import end_cleanly_when_terminated
from passmgr.driver.inputs import Source
from passmgr.driver.memory import collect_garbage_seldom
from passmgr.driver.request import PipelineChoice, RunRequest
from passmgr.driver.run import run_source
from passmgr.llvm.bridge_cache import ensure_bridge
from passmgr.llvm.flags import ClangFlags
from passmgr.llvm.process import ToolFailed
from passmgr.llvm.program import BITCODE, BitcodeEditor, Program, optimised_bitcode
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.folder import OBJECTS_VARIABLE

_STANDARD_INPUT = ("-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0")
_STANDARD_OUTPUT = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


@dataclass(frozen=True)
class _JobSource(Source):
    """A source that is compiled by the driver's own job, stopped at bitcode."""

    job: Job

    @property
    def is_mir(self) -> bool:
        return False

    def compile(
        self, final_output: Path | None, workspace: Path, early: BitcodeEditor | None = None
    ) -> Program:
        bitcode = workspace / "optimised.bc"
        # A configure script can take any message for a failure.
        bridge = ensure_bridge(self.toolchain, quietly=not os.isatty(2))
        action = ["-emit-llvm"] if self.as_text else ["-emit-llvm-bc", "-emit-llvm-uselists"]
        command = [*self.job.without_action(), *action, "-o", str(bitcode)]
        command += ["-load", str(bridge), *([f"-fpass-plugin={bridge}"] if early else [])]
        stdin = None
        if self.name in _STANDARD_INPUT:
            stdin = workspace / "standard-input"
            stdin.write_bytes(sys.stdin.buffer.read())
        data = optimised_bitcode(command, self.name, stdin, bitcode, early)
        return Program(BITCODE, data, self.triple, self.flags.for_code_generation())


def carry_out(plan: Plan, toolchain: Toolchain) -> int:
    """The exit status. As in clang, a failure stops only the jobs that need its output."""
    end_cleanly_when_terminated()
    collect_garbage_seldom()
    flags = flags_of(plan.command[1:])
    _say(plan.messages)
    if database := database_of(plan.command[1:]):
        _write_database(plan, Path(database))
    missing: set[str] = set()
    status = 0
    for job in plan.jobs:
        is_possible = missing.isdisjoint(job.words)
        result = 0
        if is_possible:
            _say(_shown(job) if plan.is_verbose else "")
            result = _compile(job, plan, toolchain, flags) if job.action else _run(job, plan)
        if (result or not is_possible) and job.output != "-":
            missing.add(job.output)
        status = status or result
    return status


def _say(text: str) -> None:
    if text:
        sys.stderr.buffer.write(os.fsencode(text))
        sys.stderr.flush()


def _shown(job: Job) -> str:
    """As by `clang -v`, from which build systems learn the libraries' folders."""
    words = [re.sub(r'(["\\$])', r"\\\1", word) for word in job.words]
    quoted = [f'"{word}"' if re.search(r'[ "\\$]', word) else word for word in words[1:]]
    return " ".join(["", f'"{words[0]}"', *quoted]) + "\n"


def _write_database(plan: Plan, path: Path) -> None:
    """The driver writes the file of -MJ itself, but not under -###."""
    driver, *words = plan.command
    done = subprocess.run(
        [driver, "-fdriver-only", *words], stdin=subprocess.DEVNULL, capture_output=True
    )
    if done.returncode:
        _say(os.fsdecode(done.stderr))
        sys.exit(done.returncode)
    if path.is_file():
        write_atomically(path, path.read_bytes().replace(b' "-fdriver-only",', b""))


def _run(job: Job, plan: Plan) -> int:
    status = subprocess.run(job.words, close_fds=False).returncode
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status < 0 or (status and not job.words[1].startswith("-cc1")):
        driver, program = (os.path.basename(words[0]) for words in (plan.command, job.words))
        tool = "assembler" if program.rpartition("-")[2] == "as" else program
        tool = "linker" if job.is_linker else tool
        how = f"with exit code {status}" if status > 0 else "due to signal"
        _say(f"{driver}: error: {tool} command failed {how} (use -v to see invocation)\n")
    return status if status >= 0 else 128 - status


def _compile(job: Job, plan: Plan, toolchain: Toolchain, flags: ClangFlags) -> int:
    if job.output not in _STANDARD_OUTPUT:
        require_writable(job.located(job.output))
    printed = Path(plan.folder, "passmgr-printed")
    if job.value_of("-dependency-file") in _STANDARD_OUTPUT:  # tools do not get ours
        job = job.with_value("-dependency-file", str(printed))
    # The suffix chooses what to write, and a build may call its outputs anything.
    name, suffix = log_name(job, plan), ".s" if job.action == "-S" else ".o"
    objects = os.environ.get(OBJECTS_VARIABLE)
    if objects and (written := Path(objects, name + suffix)).exists():
        # `bisect` has made the object. The build still needs its dependency file.
        if status := _run(Job([*job.without_action(), "-fsyntax-only"]), plan):
            return status
    else:
        written = Path(plan.folder, "passmgr-output" + suffix)
        triple = job.value_of("-triple") or toolchain.default_triple
        source = _JobSource(job.source, toolchain, triple, flags_for(job, plan, flags), job)
        try:
            _allocate(source, name, written)
        except ToolFailed as failure:  # clang has said why
            return failure.status
    if printed.exists():
        _print(printed)
        printed.unlink()  # the next job may write none
    if job.output in _STANDARD_OUTPUT:
        _print(written)
    else:
        write_atomically(job.located(job.output), written.read_bytes())
    return 0


def _print(file: Path) -> None:
    sys.stdout.buffer.write(file.read_bytes())
    sys.stdout.flush()


def _allocate(source: Source, name: str, output: Path) -> None:
    choice = PipelineChoice(
        source=os.environ.get("PASSMGR_PIPELINE") or None,
        advisor=os.environ.get("PASSMGR_ADVISOR") or None,
    )
    # A plugin's prints must not mix with assembly on standard output.
    with log_path(name) as record, plugin_output_diverted():
        request = RunRequest(input=source.name, output=output, record=record, pipeline=choice)
        run_source(request, source)
