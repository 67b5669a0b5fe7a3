"""What a plugin can provide, and the marker for the functions that provide it."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike
from typing import Any, Protocol

import pluggy

from passmgr.core.passes.kinds import Pass
from passmgr.core.passes.target import Target

PROJECT = "passmgr"  # also the group of the entry points
API_VERSION = 1

hookimpl = pluggy.HookimplMarker(PROJECT)
_hookspec = pluggy.HookspecMarker(PROJECT)


class Hooks(Protocol):
    """A plugin defines any of these as functions without arguments, marked `@hookimpl`."""

    @_hookspec
    def passmgr_passes(self) -> Iterable[type[Pass]]:
        """Module, function and immutable passes."""

    @_hookspec
    def passmgr_analyses(self) -> Iterable[type[Pass]]:
        """Module and function analyses, and immutable passes."""

    @_hookspec
    def passmgr_targets(self) -> Iterable[Target]:
        """Targets."""

    @_hookspec
    def passmgr_advisors(self) -> Iterable[type[Any]]:
        """Classes with a `name` and an `Options` dataclass."""

    @_hookspec
    def passmgr_pipelines(self) -> Iterable[str | PathLike[str]]:
        """Paths of YAML files. Each pipeline is named by its file's stem."""
