"""Compiles C++ against an installed LLVM, into a library that its tools can load."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.toolchain import Toolchain

SOURCE: Final = Path(__file__).parent
FIRST_STEERABLE: Final = 22  # the first LLVM in which a plugin can add to the code generator

# Some of LLVM's private members are needed. And a model must round as it does in Python.
FLAGS: Final = (
    "-shared",
    "-fPIC",
    "-w",
    "-fno-access-control",
    "-ffp-contract=off",
    "-fno-builtin-pow",
)
PLUGIN_FLAGS: Final = ("-O2", "-fvisibility-inlines-hidden", "-Wl,-Bsymbolic-functions", "-s")


def sources_in(*folders: str) -> list[Path]:
    """With their headers."""
    found = (file for folder in folders for file in sorted((SOURCE / folder).iterdir()))
    return [file for file in found if file.suffix in (".cpp", ".h")]


def compile_library(
    toolchain: Toolchain, what: str, sources: Sequence[Path], output: Path, flags: Sequence[str]
) -> None:
    """As one translation unit, so that LLVM's headers are parsed once."""
    llvm_flags = _output_of([toolchain.tool("llvm-config"), "--cxxflags"], toolchain, what)
    *first, last = (str(each.absolute()) for each in sources if each.suffix == ".cpp")
    command = [toolchain.tool("clang"), "--driver-mode=g++", *FLAGS, *shlex.split(llvm_flags)]
    command += [*flags, *(word for each in first for word in ("-include", each))]
    _output_of([*command, last, "-o", str(output.absolute())], toolchain, what)


def _output_of(command: list[str], toolchain: Toolchain, what: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines()
        errors = [line for line in lines if "error" in line] or lines
        raise PassmgrError(
            f"cannot build {what} for LLVM {toolchain.version}: {' '.join(errors[:3])}\n"
            "It needs LLVM's headers, the C++ library's headers and a linker"
            f" (on Debian or Ubuntu: apt install llvm-{toolchain.major}-dev g++)."
        )
    return done.stdout
