"""Executed instructions and data accesses, as cachegrind counts them."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from passmgr.compare.processes import ProcessReport, own_work_in
from passmgr.compare.running import CommandFailed, execute, require_room
from passmgr.core.support.atomic import writing
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.files import temporary_folder


class LineCount(NamedTuple):
    file: str
    function: str
    line: int
    instructions: int
    accesses: int  # of data: reads and writes, of which a read-modify-write is one


class CountedRun(NamedTuple):
    lines: list[LineCount]
    left_out: list[str]  # shells and launchers, whose work before an exec or after a fork is lost


@dataclass
class ExecutedCounts:
    """By function."""

    instructions: Counter[str] = field(default_factory=Counter)
    accesses: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, lines: Iterable[LineCount]) -> ExecutedCounts:
        counts = cls()
        for each in lines:
            # ThinLTO adds a hash to a local name, which differs between builds.
            name = re.sub(r"\.llvm\.\d+| \[clone \.llvm\.\d+]", "", each.function)
            counts.instructions[name] += each.instructions
            counts.accesses[name] += each.accesses
        return counts


def require_valgrind() -> str:
    if found := shutil.which("valgrind"):
        return found
    raise PassmgrError(
        "counting needs valgrind. Install it (on Debian or Ubuntu: apt install valgrind), or add"
        " --no-counts."
    )


def count_lines(command: str) -> CountedRun:
    """In all the processes that the command starts. Raises NoTrueCounts if valgrind has none."""
    with temporary_folder() as folder:
        log = _run_cachegrind(command, folder)
        texts = {
            int(each.suffix[1:]): os.fsdecode(each.read_bytes()) for each in folder.glob("counts.*")
        }
    lines = {number: list(read_report(text)) for number, text in texts.items()}
    reports = {number: _whole_report(texts[number], lines[number]) for number in texts}
    counted, left_out = own_work_in(log, reports)
    return CountedRun([line for number in counted for line in lines[number]], left_out)


def _run_cachegrind(command: str, folder: Path) -> str:
    """Its log. That goes through a pipe, since valgrind would empty a file at each exec."""
    place, pipe = str(folder).replace("%", "%%"), folder / "log"
    cachegrind = [require_valgrind(), "--tool=cachegrind", "--cache-sim=yes", "--vgdb=no"]
    cachegrind += ["--command-line-only=yes", "--trace-children=yes", f"--log-file={place}/log"]
    cachegrind.append("--LL=262144,8,64")  # misses are not reported, and a large one starts slowly
    with writing(pipe):
        os.mkfifo(pipe)
    # Our own writing end keeps the log going between one process and the next.
    with (
        open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reading,
        ThreadPoolExecutor(1) as reader,
        open(pipe, "wb") as keeping,
    ):
        os.set_blocking(reading.fileno(), True)
        log = reader.submit(lambda: os.fsdecode(reading.read()))
        try:
            execute(command, [*cachegrind, f"--cachegrind-out-file={place}/counts.%p"])
        except CommandFailed as failure:
            keeping.close()
            raise PassmgrError(f"under valgrind, {failure}\n{_advice(log.result())}") from None
    require_room(folder)
    return log.result()


def _whole_report(text: str, lines: list[LineCount]) -> ProcessReport:
    """Its last line has the totals, of which the first is that of the instructions."""
    command = re.search(r"(?m)^cmd: (.*)", text)
    total = re.search(r"\nsummary: +(\d+).*\n\Z", text)
    if not command or not total or int(total[1]) != sum(each.instructions for each in lines):
        raise PassmgrError(
            "valgrind's counts are cut short, as by a full disk or a limit on the size of files."
            " Make room, set TMPDIR to another folder, or add --no-counts."
        )
    return ProcessReport(command[1], {each.function for each in lines})


def _advice(valgrinds_words: str) -> str:
    if "debuginfo" in valgrinds_words:
        return "This valgrind cannot read the debug info. Build with -gdwarf-4, or add --no-counts."
    if "unhandled instruction" in valgrinds_words or "SIGILL" in valgrinds_words:
        return "valgrind lacks one of its instructions, as it does AVX-512. Add --no-counts."
    return "With --no-counts it is only timed."


def read_report(report: str) -> Iterator[LineCount]:
    events: list[str] = []
    file = function = "???"
    for line in report.split("\n"):
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fl="):
            file = line[3:]
        elif line.startswith("fn="):
            function = line[3:]
        elif events and re.fullmatch(r"\d[\d ]*", line):
            number, *numbers = map(int, line.split())
            counts = Counter(dict(zip(events, numbers, strict=False)))
            yield LineCount(file, function, number, counts["Ir"], counts["Dr"] + counts["Dw"])
