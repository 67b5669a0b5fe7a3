"""Runs one search by the clock, and exports its result for stock clang."""

from __future__ import annotations

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.support.commands import run
from benchmarks.support.compilers import Passmgr, Stock


def search(
    passmgr: Passmgr,
    logs: Path,
    seconds: int,
    arguments: Sequence[str],
    link_flags: Sequence[str] = (),
    options: Sequence[str] = (),
) -> dict[str, Any]:
    """Returns the search's own summary. The new logs are beside the old ones, in `searched`."""
    driver = [f"clang++-{passmgr.llvm}", "-Wl,--as-needed", "-pthread"]
    commands = [
        *("--link", f"{shlex.join([*driver, *link_flags])} {{objects}} -o {{program}}"),
        *("--run", f"{{program}} {shlex.join(arguments)}"),
    ]
    words = ["optimize", str(logs), "-o", str(logs.parent / "searched"), f"--seconds={seconds}"]
    printed = run(
        [passmgr.executable, *words, *commands, *options, "--json"], time_limit=2 * seconds + 300
    )
    summary: dict[str, Any] = json.loads(printed.stdout)
    return summary


def shipping(passmgr: Passmgr, summary: dict[str, Any]) -> Stock:
    """Stock clang, with a pack of the searched logs."""
    pack = Path(summary["output"]).with_name("pack")
    run([passmgr.executable, "export", summary["output"], "-o", pack])
    return Stock(passmgr.llvm, passmgr.target, (f"@{pack / 'flags'}",))


def described(summary: dict[str, Any]) -> list[str]:
    """The cells for the columns of `SUMMARY`."""
    rate = summary["candidates"] / max(summary["search_seconds"], 1e-9)
    return ["{ratio:.3f} ({low:.3f} to {high:.3f})".format(**summary["after"]), f"{rate:.1f}"]


SUMMARY = ("the search's own verdict", "candidates a second")
