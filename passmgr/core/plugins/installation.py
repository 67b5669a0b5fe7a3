"""What is installed. Reading a package's metadata is slow, so each is read once."""

from __future__ import annotations

from functools import cache, cached_property, lru_cache
from importlib import metadata
from typing import Any

from passmgr.core.plugins.hooks import PROJECT

_pinned: list[metadata.EntryPoint] | None = None


def plugin_entries() -> list[metadata.EntryPoint]:
    if _pinned is not None:
        return _pinned
    return sorted(metadata.entry_points(group=PROJECT), key=lambda each: (each.name, each.value))


def pin_plugin_entries(entries: list[metadata.EntryPoint]) -> None:
    """Never look again. The caller must notice for itself when the installation changes."""
    global _pinned
    _pinned = entries


def package_of(entry: metadata.EntryPoint) -> metadata.Distribution | None:
    return _read_once(entry.dist) if entry.dist else None


@cache
def own_version() -> str:
    return metadata.version(PROJECT)


@lru_cache(maxsize=64)
def _read_once(package: metadata.Distribution) -> metadata.Distribution:
    return _Package(package)


class _Package(metadata.Distribution):
    def __init__(self, package: metadata.Distribution) -> None:
        self._package = package

    def read_text(self, filename: str) -> str | None:
        return self._package.read_text(filename)

    def locate_file(self, path: Any) -> Any:
        return self._package.locate_file(path)

    @cached_property
    def metadata(self) -> Any:
        return self._package.metadata
