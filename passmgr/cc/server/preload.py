"""What the server loads ahead of all calls, and whether that is still what is installed.

It loads passmgr's own distribution and what that imports. Other plugins are loaded anew by each
worker, since importing them may read the environment or start threads.
"""

from __future__ import annotations

import gc
import os
import sys
import time
from collections.abc import Iterable
from importlib import import_module

_MODULES = ("atexit", "passmgr.cc.build", "platformdirs")
_CLOCK_TICK = 20_000_000  # in nanoseconds; files are stamped by a coarse clock

Stamp = tuple[int, int, int] | None


class Preloaded:
    def __init__(self) -> None:
        started = time.time_ns() - _CLOCK_TICK
        self._packages = _package_files()
        gc.disable()
        self.has_outside_plugins = _load_own_plugins()
        _compile_patterns()
        for name in _MODULES:
            import_module(name)
        files = {*_read_bridge_source(), *self._packages, os.path.realpath(sys.executable)}
        gc.freeze()  # or a worker's collections would copy every page
        gc.enable()
        files.update(getattr(each, "__file__", None) or "" for each in list(sys.modules.values()))
        self._stamps = _stamps(files)
        loading = range(started, time.time_ns())
        self._changed_while_loading = any(
            stamp and stamp[0] in loading for stamp in self._stamps.values()
        )

    def is_current(self) -> bool:
        return (
            not self._changed_while_loading
            and _package_files() == self._packages
            and _stamps(self._stamps) == self._stamps
        )


def _load_own_plugins() -> bool:
    """Returns whether there are others."""
    from passmgr.core.pipeline.yaml_reader import read_file
    from passmgr.core.plugins import installation
    from passmgr.core.plugins.hooks import PROJECT
    from passmgr.core.plugins.registry import Registry

    entries = installation.pin_plugin_entries()
    packages = {entry: installation.package_of(entry) for entry in entries}
    own = [entry for entry, package in packages.items() if package and package.name == PROJECT]
    registry = Registry.preload(own)
    # Each of these leaves its work in a cache. That of pipelines goes by the file's content.
    installation.own_version()
    registry.has_target_for("")
    for path in registry.provided("pipelines").values():
        read_file(path)
    return own != entries


def _compile_patterns() -> None:
    """By using them once, which leaves them in `re`'s cache."""
    from passmgr.llvm.jobs import Plan

    _ = Plan([], 'clang\n "clang"\n', "").messages


def _read_bridge_source() -> list[str]:
    from passmgr.llvm import bridge_cache

    bridge_cache.source_text()
    files = bridge_cache.source_files()
    return [str(each) for file in files for each in (file, file.parent)]


def _package_files() -> set[str]:
    """Where each installed package would declare its plugins."""
    return {
        os.path.join(folder, name, "entry_points.txt")
        for folder in filter(os.path.isdir, sys.path)
        for name in os.listdir(folder)
        if name.endswith((".dist-info", ".egg-info"))
    }


def _stamps(paths: Iterable[str]) -> dict[str, Stamp]:
    return {path: _stamp(path) for path in paths}


def _stamp(path: str) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_ino, status.st_size
