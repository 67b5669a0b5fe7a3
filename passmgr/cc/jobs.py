"""Asks clang's driver, with `-###`, what it would run for a command line."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from typing import Final, NamedTuple

from passmgr.core.errors import UsageError

_WORD: Final = rb' "((?:[^"\\]|\\.)*)"'
_JOB: Final = rb"(?ms)^(?:" + _WORD + rb")+\n"
_CODE_GENERATION: Final = ("-emit-obj", "-S")


class Job(NamedTuple):
    """One command. The compiler's own jobs end in `-o OUTPUT -x LANGUAGE INPUT`."""

    words: list[str]

    @property
    def is_compiler(self) -> bool:
        return self.words[1:2] == ["-cc1"]

    @property
    def action(self) -> str | None:
        """The flag that makes it generate code, if it does."""
        actions = (word for word in self.words if word in _CODE_GENERATION)
        return next(actions, None) if self.is_compiler else None

    @property
    def defers_code_generation(self) -> bool:
        """Whether it is a part of link-time optimisation."""
        if not self.is_compiler:
            return any(word.startswith("-plugin-opt=mcpu") for word in self.words)
        writes_code = self.action or "-emit-llvm-bc" in self.words
        return bool(writes_code) and any(word.startswith("-flto=") for word in self.words)

    def value_of(self, flag: str) -> str | None:
        places = [at for at, word in enumerate(self.words[:-1]) if word == flag]
        return self.words[places[-1] + 1] if places else None


class Plan(NamedTuple):
    jobs: list[Job]
    messages: bytes  # the driver's own warnings
    folder: str  # holds the jobs' temporary files; the caller removes it


def ask_driver(driver: str, words: list[str]) -> Plan | None:
    """None if clang can do it all alone: it generates no code, or has an error to report."""
    if "-###" in words:
        return None
    folder = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"passmgr-{os.urandom(8).hex()}")
    os.mkdir(folder, 0o700)
    plan = None
    try:
        plan = _plan(driver, words, folder)
    finally:
        if plan is None:
            shutil.rmtree(folder, ignore_errors=True)
    return plan


def _plan(driver: str, words: list[str], folder: str) -> Plan | None:
    # The driver cannot see the terminal from behind the pipe.
    is_terminal = sys.stderr.isatty() and os.environ.get("TERM", "dumb") != "dumb"
    colours = ["-fcolor-diagnostics"] if is_terminal and not os.environ.get("NO_COLOR") else []
    answer = subprocess.run(
        [driver, "-###", *colours, *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        env={**os.environ, "TMPDIR": folder},
    )
    if answer.returncode:
        return None
    jobs = [_job(found.group()) for found in re.finditer(_JOB, answer.stderr)]
    if any(job.defers_code_generation for job in jobs):
        raise UsageError(
            "with link-time optimisation the linker would allocate registers, not passmgr."
            " Build without -flto."
        )
    if not any(job.action for job in jobs):
        return None
    lines = answer.stderr.splitlines(keepends=True)
    if not any("-v" in job.words for job in jobs if job.is_compiler):
        lines = [line for line in lines if re.match(rb'[^ "]+: \S*(?:warning|note): ', line)]
    return Plan(jobs, b"".join(lines), folder)


def _job(line: bytes) -> Job:
    quoted = re.findall(_WORD, line, re.DOTALL)
    return Job([os.fsdecode(re.sub(rb"(?s)\\(.)", rb"\1", word)) for word in quoted])
