"""Searches a kernel inside a program that repeats it, and times the result in another way."""

from __future__ import annotations

import shutil
import time
from pathlib import Path
from typing import Any

from benchmarks.hot_kernels.builds import PASSMGR, RUNTIME, SEARCHED, Builds
from benchmarks.hot_kernels.kernels import Kernel
from benchmarks.hot_kernels.timing import Timing, build_timer, time_builds
from benchmarks.search.searching import search, shipping
from benchmarks.support.commands import run
from benchmarks.support.compilers import Passmgr, log_of

_RUN_SECONDS = 0.005
_TRIAL_CALLS = 1000
_TURNS = 200
_PROCESSES = 7


def search_kernel(
    kernel: Kernel, passmgr: Passmgr, folder: Path, seconds: int
) -> tuple[Timing, dict[str, Any]]:
    builds = Builds(kernel, passmgr, folder)
    logs, repeater = folder / kernel.name / "logs", folder / kernel.name / "repeater.o"
    logs.mkdir(parents=True)
    shutil.copy(log_of(builds.path(PASSMGR, ".s")), logs)
    run([f"clang-{passmgr.llvm}", "-O2", "-c", RUNTIME / "repeater.c", "-o", repeater])
    program = passmgr.link([repeater, builds.path(PASSMGR, ".s")])
    started = time.perf_counter()
    run([program, str(_TRIAL_CALLS)])
    calls = max(1, round(_TRIAL_CALLS * _RUN_SECONDS / (time.perf_counter() - started)))
    summary = search(passmgr, logs, seconds, [str(calls)], [str(repeater)])
    objects = builds.shared_objects()
    objects[SEARCHED] = builds.shared_object_by(shipping(passmgr, summary), SEARCHED)
    return time_builds(build_timer(passmgr.llvm, folder), objects, _TURNS, _PROCESSES), summary
