"""Builds real projects with passmgr-cc, and again with stock clang and the export."""

from __future__ import annotations

import os
import shutil
from itertools import product
from pathlib import Path

from benchmarks.builds import measured_build, replays_of
from benchmarks.release.tools import Tools, path_without_python
from benchmarks.support.commands import BenchmarkError, run
from benchmarks.support.projects import GOOGLETEST, GOOGLETEST_PART, LUA, Project

_TIMED_BUILDS = 3


def _build(project: Project, folder: Path, settings: dict[str, str]) -> float:
    """Always in one place, since objects hold their paths. Returns the processor time."""
    shutil.rmtree(folder, ignore_errors=True)
    return measured_build(project, folder, settings).cpu_seconds


def _test(project: Project, folder: Path) -> None:
    run(["sh", "-c", project.test], cwd=folder, env=os.environ)


def _contents(folder: Path, pattern: str) -> dict[Path, bytes]:
    return {each: each.read_bytes() for each in folder.rglob(pattern) if each.is_file()}


def _require_same(ours: dict[Path, bytes], first: dict[Path, bytes]) -> None:
    if not first or ours != first:
        others = [str(each) for each in first if ours.get(each) != first[each]]
        raise BenchmarkError(f"not the first build's bytes: {others}")


def check_pack(tools: Tools, folder: Path) -> None:
    bare, build = path_without_python(folder / "bin"), folder / "build"
    for project in (GOOGLETEST, LUA):
        logs, pack = folder / f"{project.name}-logs", folder / f"{project.name}-pack"
        _build(project, build, tools.recording(logs))
        first = _contents(build, "*.o")
        said = tools.export(pack, logs)
        turns = [  # so that a busy moment hits both
            [_build(project, build, bare | tools.stock(flags)) for flags in ("", f"@{pack}/flags")]
            for _ in range(_TIMED_BUILDS)
        ]
        _require_same(_contents(build, "*.o"), first)
        _test(project, build)
        stock, packed = map(min, zip(*turns, strict=True))
        print(
            f"{project.name}: {said}; all {len(first)} objects are the first build's, and its tests"
            f" pass; processor time {packed:.2f} s / {stock:.2f} s = {packed / stock:.3f}",
            flush=True,
        )


def check_lto(tools: Tools, folder: Path) -> None:
    bare, build = path_without_python(folder / "bin"), folder / "build"
    tools.export(folder / "model", "--advisor", "release")
    cases = [
        *product((LUA, GOOGLETEST_PART), ("-flto=thin", "-flto"), ["passmgr"]),
        *product([LUA], ("-flto=thin", "-flto"), ["llvm"]),
    ]
    for number, (project, lto, allocator) in enumerate(cases):
        # lld then leaves its objects beside the program.
        flags = f"{lto} -fuse-ld=lld -Qunused-arguments -Wl,--save-temps"
        logs, export = folder / f"logs-{number}", folder / "model"
        policy = {"PASSMGR_ALLOCATOR": "llvm", "PASSMGR_ADVISOR": "release"}
        _build(
            project, build, tools.recording(logs, flags) | (policy if allocator == "llvm" else {})
        )
        _test(project, build)
        first = _contents(build, "*.lto*.o")
        replayed = replays_of(tools.passmgr, logs)
        if missing := [
            str(path)
            for path, code in first.items()
            if code not in replayed and _has_code(tools, path)
        ]:
            raise BenchmarkError(f"no log in {logs} replays to the bytes of {missing}")
        said = "the model's export"
        if allocator != "llvm":
            export = folder / f"pack-{number}"
            said = tools.export(export, logs)
        _build(project, build, bare | tools.stock(f"{flags} @{export}/link-flags"))
        _require_same(_contents(build, "*.lto*.o"), first)
        _test(project, build)
        print(
            f"{project.name}, {lto}, {allocator}: {said}; its tests pass live and from the export;"
            f" logs and export give the {len(first)} objects",
            flush=True,
        )


def _has_code(tools: Tools, object_file: Path) -> bool:
    """A module without a function has no log."""
    symbols = run([f"llvm-readelf-{tools.llvm}", "--symbols", object_file]).stdout
    return " FUNC " in symbols
