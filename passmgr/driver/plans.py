"""Carries out the jobs that clang's driver has planned, for `run` and for the stand-ins alike."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from passmgr.core.support.atomic import is_special, write_atomically
from passmgr.llvm.jobs import Job, Plan


def run_jobs(plan: Plan, generate_code: Callable[[Job], int]) -> int:
    """The exit status. As in clang, a failure stops only the jobs that need its output."""
    say(plan.messages)
    if database := _database_of(plan.command):
        _write_database(plan, Path(database))
    missing: set[str] = set()
    status = 0
    for job in plan.jobs:
        is_possible = missing.isdisjoint(job.words)
        result = 0
        if is_possible:
            say(_shown(job) if plan.is_verbose else "")
            is_ours = job.action or job.may_link_bitcode
            result = generate_code(job) if is_ours else run_as_it_is(job, plan)
        if (result or not is_possible) and job.output != "-":
            missing.add(job.output)
        status = status or result
    return status


def removing_on_failure(output: Path, work: Callable[[], int]) -> int:
    """As in clang: a build that goes on must not use the output of an older source."""
    status = 1
    try:
        status = work()
    finally:
        if status and not is_special(output):
            with contextlib.suppress(OSError):
                output.unlink()
    return status


def run_as_it_is(job: Job, plan: Plan) -> int:
    return reported(
        job, plan, subprocess.run(job.startable(plan.folder), close_fds=False).returncode
    )


def reported(job: Job, plan: Plan, status: int) -> int:
    """The exit status, once the driver's own words about a failure are said."""
    if status == -signal.SIGINT:
        raise KeyboardInterrupt
    if status < 0 or (status and not job.words[1].startswith("-cc1")):
        driver, program = (os.path.basename(words[0]) for words in (plan.command, job.words))
        tool = "assembler" if program.rpartition("-")[2] == "as" else program
        tool = "linker" if job.is_linker else tool
        how = f"with exit code {status}" if status > 0 else "due to signal"
        say(f"{driver}: error: {tool} command failed {how} (use -v to see invocation)\n")
    return status if status >= 0 else 128 - status


def say(text: str) -> None:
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
        say(os.fsdecode(done.stderr))
        sys.exit(done.returncode)
    if path.is_file():
        write_atomically(path, path.read_bytes().replace(b' "-fdriver-only",', b""))


def _database_of(words: list[str]) -> str:
    """The file that -MJ names. The driver has already refused response files that never end."""
    found = ""
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word.startswith("-MJ"):
            found = word[3:] or following
        elif word.startswith("@") and os.path.isfile(word[1:]):
            text = os.fsdecode(Path(word[1:]).read_bytes())
            quoted = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", text)
            found = _database_of([re.sub("[\"']", "", each) for each in quoted] or [""]) or found
    return found
