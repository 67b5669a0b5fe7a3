"""Finds the outside tools that tests need. A missing one skips the test, but fails it in CI."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

from benchmarks.support.compilers import Passmgr, Stock, default_passmgr
from benchmarks.support.toolchain import LLVM_VERSIONS, Target, newest_llvm

REPOSITORY = Path(__file__).resolve().parents[2]


def missing(what: str) -> NoReturn:
    message = f"{what} is not installed; ./test installs what the tests need"
    if os.environ.get("CI") == "true":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def require_tool(name: str) -> str:
    """The path of a program on PATH."""
    return shutil.which(name) or missing(name)


def require_file(path: str | Path) -> Path:
    return Path(path) if Path(path).exists() else missing(str(path))


def require_llvm(version: int | None = None) -> int:
    """That version of LLVM, or the newest, with clang and the headers that the bridge needs."""
    version = version or newest_llvm() or missing(f"LLVM {LLVM_VERSIONS[-1]} or later")
    require_tool(f"clang-{version}")
    require_tool(f"llvm-config-{version}")
    return version


def require_llvm_tool(name: str, version: int | None = None) -> str:
    """The path of, say, `llc` in that version of LLVM, or in the newest."""
    return require_tool(f"{name}-{require_llvm(version)}")


def require_passmgr() -> str:
    """The path of the `passmgr` command of the environment that runs the tests."""
    return require_tool(default_passmgr())


def require_compilers(target: Target, version: int | None = None) -> tuple[Stock, Passmgr]:
    """Stock clang and passmgr with the machine verifier on, able to link and run for the target."""
    llvm = require_llvm(version)
    if not target.is_host:
        require_tool(target.emulator)
        require_tool(f"{target.triple}-g++")
    return Stock(llvm, target), Passmgr(llvm, target, require_passmgr()).verifying()


def require_cpu_feature(feature: str) -> None:
    """Skip, in CI too: a processor cannot be installed."""
    if feature not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip(f"this processor has no {feature}")
