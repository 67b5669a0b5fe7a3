"""The compilers of a recording build and of a release build."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from benchmarks.support.commands import run


@dataclass(frozen=True)
class Tools:
    passmgr: Path
    llvm: int
    jobs: int

    @property
    def clang(self) -> str:
        return f"clang-{self.llvm}"

    def stock(self, flags: str = "") -> dict[str, str]:
        return {"CC": f"{self.clang} {flags}", "CXX": f"clang++-{self.llvm} {flags}"}

    def recording(self, logs: Path, flags: str = "") -> dict[str, str]:
        compilers = {"CC": f"{self.passmgr}-cc {flags}", "CXX": f"{self.passmgr}-c++ {flags}"}
        # CMake takes the first llvm-ar that it finds, which must be able to read the bitcode.
        tools = run([f"llvm-config-{self.llvm}", "--bindir"]).stdout.strip()
        path = f"{tools}{os.pathsep}{os.environ['PATH']}"
        return {**compilers, "PASSMGR_RECORD_DIR": str(logs), "PATH": path}

    def export(self, folder: Path, *what: str | Path) -> str:
        """What it has said of the functions."""
        said = run([self.passmgr, "export", *what, "-o", folder, "-j", str(self.jobs)]).stdout
        return "; ".join(said.splitlines()[:-1])


def path_without_python(folder: Path) -> dict[str, str]:
    folder.mkdir(exist_ok=True)
    for program in Path("/usr/bin").iterdir():
        if "python" not in program.name and not os.path.lexists(folder / program.name):
            (folder / program.name).symlink_to(program)
    return {"PATH": str(folder)}
