"""Runs the driver's jobs, with passmgr's pipeline in those that generate code."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from passmgr.cc.jobs import Job, Plan
from passmgr.cc.words import flags_of
from passmgr.core.atomic import atomic_output, require_writable
from passmgr.core.failures import end_cleanly_when_terminated
from passmgr.driver.files import LOG_SUFFIX
from passmgr.driver.inputs import Source
from passmgr.driver.memory import collect_garbage_seldom
from passmgr.driver.request import PipelineChoice, RunRequest
from passmgr.driver.run import run_source
from passmgr.llvm.bridge_cache import ensure_bridge
from passmgr.llvm.flags import ClangFlags
from passmgr.llvm.process import ToolFailed
from passmgr.llvm.program import BITCODE, BitcodeEditor, Program, optimised_bitcode
from passmgr.llvm.toolchain import Toolchain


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
        bitcode, bridge = workspace / "optimised.bc", ensure_bridge(self.toolchain)
        command = [word for word in self.job.words if word != self.job.action]
        command += ["-emit-llvm-bc", "-emit-llvm-uselists", "-o", str(bitcode)]
        command += ["-load", str(bridge), *([f"-fpass-plugin={bridge}"] if early else [])]
        stdin = None
        if self.name == "-":
            stdin = workspace / "standard-input"
            stdin.write_bytes(sys.stdin.buffer.read())
        data = optimised_bitcode(command, self.name, stdin, bitcode, early)
        return Program(BITCODE, data, self.triple, self.flags.for_code_generation())


def carry_out(plan: Plan, toolchain: Toolchain, words: list[str]) -> int:
    """The exit status. As in clang, a failure stops only the jobs that need its output."""
    try:
        end_cleanly_when_terminated()
        collect_garbage_seldom()
        flags = flags_of(words)
        sys.stderr.buffer.write(plan.messages)
        sys.stderr.flush()
        missing: set[str | None] = set()
        status = 0
        for job in plan.jobs:
            is_possible = missing.isdisjoint(job.words)
            result = 0
            if is_possible:
                result = _compile(job, plan, toolchain, flags) if job.action else _run(job)
            if result or not is_possible:
                missing.add(job.value_of("-o"))
            status = status or result
        return status
    finally:
        shutil.rmtree(plan.folder, ignore_errors=True)


def _run(job: Job) -> int:
    status = subprocess.run(job.words, close_fds=False).returncode
    if status and not job.words[1].startswith("-cc1"):
        tool = Path(job.words[0]).name
        print(f"passmgr-cc: error: {tool} failed with exit code {status}", file=sys.stderr)
    return status if status >= 0 else 128 - status


def _compile(job: Job, plan: Plan, toolchain: Toolchain, flags: ClangFlags) -> int:
    name, output = job.words[-1], job.value_of("-o") or "-"
    if output != "-":
        require_writable(Path(output))
    choice = PipelineChoice(
        source=os.environ.get("PASSMGR_PIPELINE") or None,
        advisor=os.environ.get("PASSMGR_ADVISOR") or None,
    )
    # The suffix chooses what to write, and a build may call its outputs anything.
    written = Path(plan.folder, "passmgr-output.s" if job.action == "-S" else "passmgr-output.o")
    record = _log_path(job, plan)
    request = RunRequest(input=name, output=written, record=record, pipeline=choice)
    triple = job.value_of("-triple") or toolchain.default_triple
    try:
        run_source(request, _JobSource(name, toolchain, triple, flags, job))
    except ToolFailed as failure:  # clang has said why
        return failure.status
    if output == "-":
        sys.stdout.buffer.write(written.read_bytes())
        sys.stdout.flush()
    else:
        with atomic_output(Path(output)) as unfinished:
            unfinished.write_bytes(written.read_bytes())
    return 0


def _log_path(job: Job, plan: Plan) -> Path | None:
    """A name of its own for each object, and the same one in the next build."""
    folder = os.environ.get("PASSMGR_RECORD_DIR")
    if not folder:
        return None
    source, output = job.words[-1], job.value_of("-o") or "-"
    if output.startswith(plan.folder):
        output = plan.jobs[-1].value_of("-o") or "-"  # the program that it is linked into
    paths = b"\0".join(os.fsencode(os.path.abspath(path)) for path in (source, output))
    stem = "stdin" if source == "-" else Path(source).stem[:48]
    os.makedirs(folder, exist_ok=True)
    return Path(folder, f"{stem}-{hashlib.sha256(paths).hexdigest()[:12]}{LOG_SUFFIX}")
