"""The targets that programs are built for, and how to link and run for each."""

from __future__ import annotations

import platform
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.support.commands import run

LLVM_VERSIONS = (22, 21, 20, 19)


def newest_llvm() -> int | None:
    return next((version for version in LLVM_VERSIONS if shutil.which(f"clang-{version}")), None)


@dataclass(frozen=True)
class Target:
    name: str
    system: str = "linux-gnu"

    @property
    def triple(self) -> str:
        return f"{self.name}-{self.system}"

    @property
    def is_host(self) -> bool:
        return platform.machine() == self.name

    @property
    def emulator(self) -> str:
        return f"qemu-{self.name.replace('powerpc', 'ppc')}"

    def command(self, executable: Path) -> list[str]:
        """The command that runs an executable of this target on this machine."""
        if self.is_host:
            return [str(executable)]
        return [self.emulator, "-L", f"/usr/{self.triple}", str(executable)]

    def link(
        self, llvm: int, objects: Sequence[Path], executable: Path, flags: Sequence[str] = ()
    ) -> Path:
        driver = [f"clang++-{llvm}", f"--target={self.triple}", "-Wl,--as-needed", "-pthread"]
        run([*driver, *objects, *flags, "-o", executable])
        return executable


X86_64 = Target("x86_64")
AARCH64 = Target("aarch64")
POWERPC64LE = Target("powerpc64le")
RISCV64 = Target("riscv64")
TARGETS = {target.name: target for target in (X86_64, AARCH64)}
