"""Executed instructions and data accesses, as cachegrind counts them."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from passmgr.compare.running import CommandFailed, execute
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.files import temporary_folder


class LineCount(NamedTuple):
    file: str
    function: str
    line: int
    instructions: int
    accesses: int  # of data: reads and writes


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


def count_lines(command: str) -> list[LineCount]:
    """In all the processes that the command starts."""
    with temporary_folder() as folder:
        place = str(folder).replace("%", "%%")
        cachegrind = [require_valgrind(), "--tool=cachegrind", "--cache-sim=yes", "-q"]
        cachegrind += ["--trace-children=yes", "--vgdb=no", f"--log-file={place}/said.%p"]
        try:
            execute(command, [*cachegrind, f"--cachegrind-out-file={place}/counts.%p"])
        except CommandFailed as failure:
            said = "".join(each.read_text(errors="replace") for each in folder.glob("said.*"))
            raise PassmgrError(f"under valgrind, {failure}\n{_advice(said)}") from None
        reports = [each.read_text(errors="replace") for each in sorted(folder.glob("counts.*"))]
    return [line for report in reports for line in read_report(report)]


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
        elif events and line[:1].isdigit():
            number, *numbers = map(int, line.split())
            counts = Counter(dict(zip(events, numbers, strict=False)))
            yield LineCount(file, function, number, counts["Ir"], counts["Dr"] + counts["Dw"])
