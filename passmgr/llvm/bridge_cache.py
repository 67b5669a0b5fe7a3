"""Builds the bridge on first use, once for each LLVM and each state of its source."""

from __future__ import annotations

import hashlib
import os
import shlex
import struct
import subprocess
from functools import cache
from pathlib import Path
from typing import Final

from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.toolchain import Toolchain

ENVIRONMENT_VARIABLE: Final = "PASSMGR_CACHE_DIR"

_SOURCE: Final = Path(__file__).with_name("bridge")
# A replay must restore two of LLVM's private members.
# nodelete: LLVM unloads its plugins at exit, while the bridge's watching thread may still run.
_FLAGS: Final = ("-O1", "-shared", "-fPIC", "-w", "-fno-access-control", "-Wl,-z,nodelete")


def ensure_bridge(toolchain: Toolchain, *, quietly: bool = False) -> Path:
    """The path of the bridge for this LLVM, built now if need be."""
    path = _cache_folder() / f"bridge-{toolchain.version}-{_key(toolchain)}.so"
    if _is_whole(path):
        return path
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            if not _is_whole(path):  # whoever held the lock may have built it
                report = get_logger().info if quietly else get_logger().warning
                report(f"building the bridge for LLVM {toolchain.version}; this happens once")
                _build(toolchain, path)
    except OSError as error:
        raise PassmgrError(
            f"cannot build the bridge in '{path.parent}': {error.strerror}."
            f" Set {ENVIRONMENT_VARIABLE} to a folder that you can write."
        ) from error
    return path


def _is_whole(path: Path) -> bool:
    """A crash or a full disk can leave a library empty, or without its table of sections."""
    try:
        with open(path, "rb") as library:
            header, size = library.read(64), os.fstat(library.fileno()).st_size
    except OSError:
        return False
    if len(header) < 64 or not header.startswith(b"\x7fELF"):
        return False
    table, entry_size, entries = struct.unpack("=40xQ10xHH2x", header)
    return bool(size >= table + entry_size * entries)


def _cache_folder() -> Path:
    if chosen := os.environ.get(ENVIRONMENT_VARIABLE):
        return Path(chosen).absolute()
    from platformdirs import user_cache_path

    return user_cache_path("passmgr")


def _key(toolchain: Toolchain) -> str:
    # Two builds of one version can differ in ABI, so the compiler's file counts too.
    clang = os.stat(toolchain.tool("clang"))
    digest = hashlib.sha256(repr((toolchain.folder, clang.st_size, _FLAGS)).encode())
    digest.update(source_text())
    return digest.hexdigest()[:16]


def source_files() -> list[Path]:
    return sorted([*_SOURCE.glob("*.cpp"), *_SOURCE.glob("*.h")])


@cache
def source_text() -> bytes:
    return b"".join(source.read_bytes() for source in source_files())


def _build(toolchain: Toolchain, path: Path) -> None:
    llvm_flags = _output_of([toolchain.tool("llvm-config"), "--cxxflags"], toolchain)
    # As one translation unit, LLVM's headers are parsed once.
    unit = "".join(f"#include <{source.name}>\n" for source in sorted(_SOURCE.glob("*.cpp")))
    unfinished = path.with_suffix(f".{os.getpid()}.tmp")
    compiler = [toolchain.tool("clang"), "--driver-mode=g++", *_FLAGS, *shlex.split(llvm_flags)]
    try:
        files = ["-I", str(_SOURCE), "-x", "c++", "-", "-o", str(unfinished)]
        _output_of([*compiler, *files], toolchain, unit)
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _output_of(command: list[str], toolchain: Toolchain, stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode:
        lines = done.stderr.splitlines()
        errors = [line for line in lines if "error" in line] or lines
        raise PassmgrError(
            f"cannot build the bridge for LLVM {toolchain.version}: {' '.join(errors[:3])}\n"
            "It needs LLVM's headers, the C++ library's headers and a linker"
            f" (on Debian or Ubuntu: apt install llvm-{toolchain.major}-dev g++)."
        )
    return done.stdout
