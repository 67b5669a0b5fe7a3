"""Command-line options that the benchmark, the differential and the acceptance run share."""

from __future__ import annotations

import argparse
import contextlib
import shlex
import tempfile
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from benchmarks.support.compilers import Passmgr, default_passmgr
from benchmarks.support.toolchain import LLVM_VERSIONS, Target, newest_llvm


def common_parser(module: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"python -m {module}", description=description)
    parser.add_argument("--passmgr", default=default_passmgr(), help="the passmgr executable")
    parser.add_argument(
        "--options", default="", help='more options for `passmgr run`: --options="--effort 4"'
    )
    parser.add_argument(
        "--llvm", type=int, default=newest_llvm() or LLVM_VERSIONS[0], help="major version"
    )
    parser.add_argument(
        "-j", "--jobs", type=positive, default=1, help="workers for all that is not timed"
    )
    return parser


def passmgr_from(arguments: argparse.Namespace, target: Target) -> Passmgr:
    return Passmgr(arguments.llvm, target, arguments.passmgr, tuple(shlex.split(arguments.options)))


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def names_among(known: Collection[str]) -> Callable[[str], list[str]]:
    """An argument type for a comma-separated list."""

    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(text.split(",")))
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"'{name}' is not one of {', '.join(known)}")
        return names

    return parse


@contextlib.contextmanager
def work_folder(keep_in: Path | None) -> Iterator[Path]:
    """Always a new folder, so that nothing of an earlier run is measured."""
    if keep_in:
        keep_in.mkdir(parents=True, exist_ok=True)
        yield Path(tempfile.mkdtemp(prefix="run-", dir=keep_in)).resolve()
    else:
        with tempfile.TemporaryDirectory(prefix="passmgr-benchmarks-") as folder:
            yield Path(folder)
