"""Links objects into programs, in several layouts.

Where a loop lies in a cache line can change its time by more than a better allocation does. So each
layout takes the objects in another order, behind some padding. Four layouts in a row shift the code
by 0, 16, 32 and 48 bytes within a line, and each by a random number of whole lines.
"""

from __future__ import annotations

import shutil
import subprocess
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from random import Random
from typing import Final, NamedTuple

from passmgr.compare.running import execute_each
from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.toolchain import Toolchain
from passmgr.optimize.by_clock.building.commands import Commands
from passmgr.optimize.by_clock.building.units import Choice

SHIFTS: Final = 4
_LINE: Final = 64
_MOST_LINES: Final = 64
# GNU ld and gold put `.text.unlikely` before all other code. lld starts with the functions that a
# profile saw called, by their counts, so the padding claims more calls than any of them. "R" keeps
# it under --gc-sections.
_PADDING: Final = """
.section .text.unlikely,"axR",%progbits,unique,1
.Lcaller:
.section .text.unlikely,"axR",%progbits,unique,2
.balign {line}
.Lpadding: .space {size}
.cg_profile .Lcaller, .Lpadding, 0x100000000000000
.section .note.GNU-stack,""
"""


class Layout(NamedTuple):
    number: int  # from 1
    padding: Path
    seed: int  # of the order of the objects, and for the link command's {layout}


class Build:
    """A set of objects, and the programs that have been linked of them."""

    def __init__(self, choice: Choice, objects: Sequence[Path], folder: Path) -> None:
        self.choice, self.objects, self.folder = choice, objects, folder
        self.layouts: dict[int, Layout] = {}  # in which it is linked, by their numbers

    def program(self, layout: int) -> Path:
        return self.folder / str(layout) / "program"

    def discard(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


class Linker:
    def __init__(
        self, commands: Commands, compiler: list[str], workspace: Path, time_limit: float
    ) -> None:
        self.seconds = 0.0  # of the latest link
        self._commands, self._compiler, self._workspace = commands, compiler, workspace
        self._time_limit = time_limit
        self._numbers = count()
        self._random = Random()

    def new_build(self, choice: Choice, objects: Sequence[Path]) -> Build:
        """All paths have one length, since a program's stack starts below its own name."""
        folder = self._workspace / f"build-{next(self._numbers):07}"
        folder.mkdir()
        return Build(choice, objects, folder)

    def new_layout(self, number: int) -> Layout:
        size = _LINE * self._random.randrange(_MOST_LINES) + _LINE // SHIFTS * (number % SHIFTS)
        padding = self._workspace / f"padding-{size}.o"
        if not padding.exists():
            self.compile(_PADDING.format(line=_LINE, size=size), ["-x", "assembler"], padding)
        return Layout(number, padding, self._random.randrange(1, 1 << 31))

    def compile(self, source: str, flags: Sequence[str], output: Path) -> None:
        command = [*self._compiler, *flags, "-c", "-", "-o", str(output)]
        done = subprocess.run(command, input=source, text=True, capture_output=True)
        if done.returncode:
            raise PassmgrError(f"clang cannot make {output.name}: {done.stderr.strip()}")

    def link(self, build: Build, layouts: Sequence[Layout]) -> None:
        missing = [each for each in layouts if build.layouts.get(each.number) != each]
        if not missing:
            return
        started = time.monotonic()
        commands = [self._command_for(build, each) for each in missing]
        executions = execute_each(commands, time_limit=self._time_limit, is_watched=False)
        if failure := executions[-1].failure():
            raise PassmgrError(f"--link '{self._commands.link}' {failure}")
        for layout in missing:
            if not build.program(layout.number).exists():
                raise PassmgrError(
                    f"--link '{self._commands.link}' has not written {{program}}. Give that to"
                    " the linker's -o."
                )
            build.layouts[layout.number] = layout
        self.seconds = (time.monotonic() - started) / len(missing)

    def _command_for(self, build: Build, layout: Layout) -> str:
        program = build.program(layout.number)
        program.parent.mkdir(exist_ok=True)
        program.unlink(missing_ok=True)
        objects = Random(layout.seed).sample(list(build.objects), len(build.objects))
        return self._commands.linking([layout.padding, *objects], program, layout.seed)


def compiler_for(toolchain: Toolchain, triple: str) -> list[str]:
    return [toolchain.tool("clang"), f"--target={triple}"]
