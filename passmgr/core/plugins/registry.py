"""Find plugins, and look up by name what they provide."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, cast

from passmgr.core.passes.kinds import Analysis, ImmutablePass, Pass
from passmgr.core.passes.names import hyphenated
from passmgr.core.passes.target import Target
from passmgr.core.plugins import installation
from passmgr.core.plugins.plugin import KINDS, Plugin, collect
from passmgr.core.support.blame import describe_exception
from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import PassmgrError, did_you_mean

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

_SINGULAR = dict(zip(KINDS, ("pass", "analysis", "target", "advisor", "pipeline"), strict=True))

_preloaded: dict[EntryPoint, Mapping[str, Mapping[str, Any]]] = {}


class Registry:
    """Everything that plugins provide. `Registry()` is empty; `discover` finds the plugins."""

    def __init__(self) -> None:
        self.plugins: list[Plugin] = []
        # More than one offer under a name is a clash between installed plugins.
        self._offers: dict[tuple[str, str], list[tuple[Plugin, Any]]] = {}

    @classmethod
    def discover(cls, plugin_files: Iterable[str | os.PathLike[str]] = ()) -> Registry:
        """Load the installed plugins, then the given files."""
        registry = cls()
        for entry in installation.plugin_entries():
            registry._load_installed(entry)
        for file in {os.path.realpath(file): file for file in plugin_files}.values():
            registry.load_file(file)
        return registry

    @classmethod
    def preload(cls, entries: Iterable[EntryPoint]) -> Registry:
        """Load some installed plugins, once for all later registries of this process."""
        registry = cls()
        for entry in entries:
            registry._load_installed(entry)
            _preloaded[entry] = registry.plugins[-1].provides
        return registry

    def register(self, namespace: object, name: str) -> None:
        """Add a module or object that has hooks."""
        self._add_strictly(name, lambda: namespace, getattr(namespace, "__file__", None))

    def load_file(self, file: str | os.PathLike[str]) -> None:
        """Add the plugin in a Python file."""
        path = Path(file)
        self._add_strictly(str(path), lambda: _import_file(path), str(path.absolute()))

    def names(self, kind: str) -> list[str]:
        """The names of all "passes", "analyses", "targets", "advisors" or "pipelines"."""
        return list(self.provided(kind))

    def provided(self, kind: str) -> dict[str, Any]:
        """Everything of one kind, by name."""
        found = {
            name: item
            for plugin in self.plugins
            for name, item in plugin.provides.get(kind, {}).items()
        }
        return dict(sorted(found.items()))

    def has(self, kind: str, name: str) -> bool:
        return _key(kind, name) in self._offers

    def pass_class(self, name: str) -> type[Pass]:
        """The pass or analysis of that name."""
        return cast("type[Pass]", self._find("passes", name))

    def analysis_class(self, name: str) -> type[Pass]:
        """The analysis or immutable pass of that name."""
        found: type[Pass] = self._find("analyses", name)
        if not issubclass(found, Analysis | ImmutablePass):
            raise PassmgrError(f"'{name}' is a pass that edits, not an analysis.")
        return found

    def advisor_class(self, name: str) -> type[Any]:
        return cast("type[Any]", self._find("advisors", name))

    def target(self, name: str) -> Target:
        return cast(Target, self._find("targets", name))

    def pipeline_path(self, name: str) -> Path:
        return cast(Path, self._find("pipelines", name))

    def target_for_triple(self, triple: str) -> Target:
        architecture = triple.partition("-")[0]
        targets: list[Target] = list(self.provided("targets").values())
        serving = [target for target in targets if target.serves(triple)]
        preferred = [target for target in serving if not target.fallback]
        matches = [target.name for target in preferred or serving]
        if len(matches) > 1:
            raise PassmgrError(
                f"the targets {' and '.join(matches)} both claim '{architecture}'."
                " Uninstall the plugin of one."
            )
        if not matches:
            known = sorted(name for target in targets for name in target.architectures)
            raise PassmgrError(
                f"no plugin provides a target for '{triple}'.{did_you_mean(architecture, known)}"
                f" Known architectures: {', '.join(known) or 'none'}.{self.broken_note()}"
            )
        return self.target(matches[0])

    def has_target_for(self, triple: str) -> bool:
        return any(target.serves(triple) for target in self.provided("targets").values())

    def find_target(self, triple: str) -> Target | None:
        return self.target_for_triple(triple) if self.has_target_for(triple) else None

    def is_same_architecture(self, first: str, second: str) -> bool:
        """Of two triples, however each spells it."""
        target = self.find_target(first)
        return target is not None and target.architecture_of(first) == target.architecture_of(
            second
        )

    def plugin_of(self, item: object) -> Plugin | None:
        """The plugin that provides a class, target or pipeline path."""
        offers = (offer for offers in self._offers.values() for offer in offers)
        return next((plugin for plugin, offered in offers if offered == item), None)

    def _find(self, kind: str, name: str) -> Any:
        offers = self._offers.get(_key(kind, name))
        if offers is None:
            raise PassmgrError(
                f"unknown {_SINGULAR[kind]} '{name}'.{did_you_mean(name, self.names(kind))}"
                f" `passmgr plugins` lists all {kind}.{self.broken_note()}"
            )
        if len(offers) > 1:
            raise PassmgrError(_clash(kind, name, offers[0][0], offers[1][0]))
        return offers[0][1]

    def broken_note(self) -> str:
        return "".join(
            f" It may belong to plugin '{plugin.name}', which failed to load: {plugin.error}"
            for plugin in self.plugins
            if plugin.error
        )

    def _load_installed(self, entry: EntryPoint) -> None:
        """Nobody asked for this plugin by name, so its faults stop only those who use it."""
        package = installation.package_of(entry)
        try:
            provides = _preloaded.get(entry) or _load(entry.load, None)
            plugin = Plugin(entry.name, provides, package)
        except PassmgrError as error:
            plugin = Plugin(entry.name, {}, package, error.message)
            get_logger(package=plugin.package).warning(
                f"plugin '{entry.name}' failed to load and is left out: {error}"
            )
        for clash in self._clashes(plugin):
            get_logger().warning(clash)
        self._add(plugin)

    def _add_strictly(self, name: str, load: Callable[[], object], source: str | None) -> None:
        try:
            plugin = Plugin(name, _load(load, source))
        except PassmgrError as error:
            raise PassmgrError(f"plugin '{name}' failed to load: {error}") from error
        if not plugin.provides:
            raise PassmgrError(
                f"plugin '{name}' has no hooks. Mark a function such as passmgr_passes or"
                " passmgr_advisors with @passmgr.hookimpl."
            )
        if clashes := self._clashes(plugin):
            raise PassmgrError(clashes[0])
        self._add(plugin)

    def _clashes(self, plugin: Plugin) -> list[str]:
        clashes = []
        seen = {key: offers[0] for key, offers in self._offers.items()}
        for kind, items in plugin.provides.items():
            for name, item in items.items():
                owner, other = seen.setdefault(_key(kind, name), (plugin, item))
                if other != item:
                    clashes.append(_clash(kind, name, owner, plugin))
        return clashes

    def _add(self, plugin: Plugin) -> None:
        self.plugins.append(plugin)
        for kind, items in plugin.provides.items():
            for name, item in items.items():
                offers = self._offers.setdefault(_key(kind, name), [])
                if all(other != item for _, other in offers):
                    offers.append((plugin, item))


def _key(kind: str, name: str) -> tuple[str, str]:
    # Passes and analyses share their names, as they do in LLVM.
    return "passes" if kind == "analyses" else kind, hyphenated(name)


def _clash(kind: str, name: str, first: Plugin, second: Plugin) -> str:
    return (
        f"the {_SINGULAR[kind]} name '{name}' is taken by both plugin '{first.name}' and plugin"
        f" '{second.name}'. Give one another name, or uninstall it."
    )


def _load(load: Callable[[], object], source: str | None) -> dict[str, dict[str, Any]]:
    try:
        with redirect_stdout(sys.stderr):  # standard output is for results
            return collect(load())
    except PassmgrError:
        raise
    except (Exception, SystemExit) as error:
        raise PassmgrError(describe_exception(error, source)) from error


def _import_file(path: Path) -> ModuleType:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise PassmgrError(f"cannot read the file: {error.strerror}.") from error
    # Under a name of its own, a plugin called random.py hides no other module.
    name = f"passmgr_plugin_{path.stem}".replace(".", "_")
    while name in sys.modules:
        name += "_"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path.absolute())
    # Compiled here and not imported, so that an edit is never hidden by a stale .pyc.
    exec(compile(source, module.__file__, "exec", dont_inherit=True), vars(module))
    return module
