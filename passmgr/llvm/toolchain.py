"""Finds an installation of LLVM by looking at files alone.

Without a server, a call of passmgr-cc starts with this. So it does without `pathlib`, `shutil` and
`dataclasses`, which take longer to import than Python takes to start.
"""

from __future__ import annotations

import os
import re

from passmgr.core.support.errors import PassmgrError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path
    from typing import Final

VERSIONS: Final = (22, 21, 20, 19)  # the preferred one first
ENVIRONMENT_VARIABLE: Final = "PASSMGR_LLVM"

_CONFIGURATION: Final = "include/llvm/Config/llvm-config.h"
# What an installation needs, and the Debian package that has it.
_PARTS: Final = {
    "bin/clang": "clang-{}",
    "bin/llc": "llvm-{}",
    "bin/llvm-config": "llvm-{}",
    "bin/llvm-dis": "llvm-{}",
    _CONFIGURATION: "llvm-{}-dev",
}


class Toolchain:
    def __init__(self, folder: str, version: str, default_triple: str) -> None:
        self.folder: Final = folder
        self.version: Final = version
        self.default_triple: Final = default_triple

    @property
    def prefix(self) -> Path:
        from pathlib import Path

        return Path(self.folder)

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    def tool(self, name: str) -> str:
        return os.path.join(self.folder, "bin", name)

    def library(self) -> Path:
        """The shared library that has the C API."""
        for pattern in (f"libLLVM-{self.major}.so", "libLLVM.so*"):
            for path in sorted(self.prefix.glob(f"lib*/{pattern}")):
                return path
        raise PassmgrError(
            f"the LLVM in {self.prefix} has no libLLVM.so, which IR passes need."
            " Build it with -DLLVM_BUILD_LLVM_DYLIB=ON, or choose another with --llvm."
        )


def find_toolchain(wanted: str | None = None) -> Toolchain:
    """The LLVM of a version or in a folder; by default the newest that is complete."""
    wanted = wanted or os.environ.get(ENVIRONMENT_VARIABLE)
    if not wanted:
        return _newest()
    if not re.fullmatch(r"\d+(\.\d+)*", wanted):
        return _in_folder(wanted)
    major = int(wanted.partition(".")[0])
    _require_supported(major, f"LLVM {major}")
    found = _of_version(major)
    if found is None:
        raise PassmgrError(f"LLVM {major} is missing or incomplete. {_advice(major)}")
    return found


def installed_toolchains() -> list[Toolchain]:
    return [found for major in VERSIONS if (found := _of_version(major))]


def missing_packages(major: int) -> list[str]:
    """The Debian packages that would complete this version."""
    lacks = min(map(_lacking, _prefixes(major, versioned_only=True)), key=len, default=_PARTS)
    return sorted({_PARTS[part].format(major) for part in lacks})


def _newest() -> Toolchain:
    for major in VERSIONS:
        if found := _of_version(major):
            return found
    nearest = min(VERSIONS, key=lambda major: len(missing_packages(major)))
    raise PassmgrError(
        f"no complete LLVM {VERSIONS[-1]} to {VERSIONS[0]} was found. {_advice(nearest)}"
    )


def _advice(major: int) -> str:
    return (
        f"Install it (on Debian or Ubuntu: apt install {' '.join(missing_packages(major))}),"
        " or name its folder with --llvm."
    )


def _of_version(major: int) -> Toolchain | None:
    for prefix in _prefixes(major):
        if not _lacking(prefix) and (found := _describe(prefix)).major == major:
            return found
    return None


def _prefixes(major: int, *, versioned_only: bool = False) -> Iterator[str]:
    names = [f"llvm-config-{major}", f"clang-{major}"]
    if not versioned_only:
        names.append("llvm-config")
    for program in filter(None, map(_on_path, names)):
        yield os.path.dirname(os.path.dirname(os.path.realpath(program)))


def _on_path(name: str) -> str | None:
    places = (os.path.join(folder, name) for folder in os.get_exec_path())
    return next((path for path in places if os.access(path, os.X_OK)), None)


def _in_folder(folder: str) -> Toolchain:
    if not os.path.isdir(folder):
        raise PassmgrError(
            f"there is no LLVM at '{folder}'. Give a version, such as {VERSIONS[0]},"
            " or the folder that holds bin/clang."
        )
    prefix = os.path.realpath(folder)
    if os.path.basename(prefix) == "bin":
        prefix = os.path.dirname(prefix)
    if lacking := _lacking(prefix):
        raise PassmgrError(
            f"'{folder}' is not a complete LLVM: it lacks {', '.join(lacking)}."
            " `passmgr doctor` says what is installed."
        )
    found = _describe(prefix)
    _require_supported(found.major, f"LLVM {found.version} in '{folder}'")
    return found


def _lacking(prefix: str) -> list[str]:
    return [part for part in _PARTS if not os.path.exists(os.path.join(prefix, part))]


def _describe(prefix: str) -> Toolchain:
    path = os.path.join(prefix, _CONFIGURATION)
    with open(path, encoding="utf-8", errors="replace") as header:
        values = dict(re.findall(r'\n#define (\w+) "(.*)"', "\n" + header.read()))
    version = re.match(r"\d+\.\d+\.\d+", values.get("LLVM_VERSION_STRING", ""))
    if version is None:
        raise PassmgrError(f"{path} names no version. Install LLVM again.")
    return Toolchain(prefix, version.group(), values.get("LLVM_DEFAULT_TARGET_TRIPLE", ""))


def _require_supported(major: int, what: str) -> None:
    if major not in VERSIONS:
        raise PassmgrError(f"{what} is not supported. Use one of {VERSIONS[-1]} to {VERSIONS[0]}.")
