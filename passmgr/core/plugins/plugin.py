"""Ask one plugin what it provides, and validate the answer, so that mistakes show at load."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pluggy

from passmgr.core.passes.kinds import (
    FunctionAnalysis,
    FunctionPass,
    ImmutablePass,
    ModuleAnalysis,
    ModulePass,
)
from passmgr.core.passes.names import IR_STAGES
from passmgr.core.passes.options import describe_options
from passmgr.core.passes.target import Target
from passmgr.core.plugins.hooks import API_VERSION, PROJECT, Hooks
from passmgr.core.support.errors import PassmgrError, did_you_mean

if TYPE_CHECKING:
    from importlib.metadata import Distribution

KINDS = ("passes", "analyses", "targets", "advisors", "pipelines")
_HOOKS = {f"{PROJECT}_{kind}": kind for kind in KINDS}
_BASES: dict[str, tuple[type, ...]] = {
    "passes": (FunctionPass, ModulePass, ImmutablePass),
    "analyses": (FunctionAnalysis, ModuleAnalysis, ImmutablePass),
}


@dataclass(frozen=True, eq=False)
class Plugin:
    """A plugin that was found: what it provides by kind and name, or why it is broken."""

    name: str
    provides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    distribution: Distribution | None = None
    error: str | None = None

    @property
    def package(self) -> str | None:
        return self.distribution.name if self.distribution else None

    @property
    def version(self) -> str | None:
        return self.distribution.version if self.distribution else None

    def to_data(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "package": self.package,
            "version": self.version,
            "error": self.error,
            **{kind: list(self.provides.get(kind, ())) for kind in KINDS},
        }


def collect(namespace: object) -> dict[str, dict[str, Any]]:
    """Call the hooks of a module or object, and return what they offer by kind and name."""
    version = getattr(namespace, "PASSMGR_API_VERSION", API_VERSION)
    if version != API_VERSION:
        raise PassmgrError(
            f"it is written for plugin API version {version!r}, and this passmgr has version"
            f" {API_VERSION}. Install versions of the two that match."
        )
    manager = pluggy.PluginManager(PROJECT)
    manager.add_hookspecs(Hooks)
    try:
        manager.register(namespace, "plugin")
    except pluggy.PluginValidationError as error:
        raise PassmgrError("a hook must be a plain function that takes no arguments.") from error
    hooks = {caller.name: caller for caller in manager.get_hookcallers(namespace) or ()}
    _check_hook_names(namespace, hooks)
    return {
        kind: _by_name(kind, hook, hooks[hook]()) for hook, kind in _HOOKS.items() if hook in hooks
    }


def _check_hook_names(namespace: object, marked: Mapping[str, object]) -> None:
    for hook in marked:
        if hook not in _HOOKS:
            raise PassmgrError(
                f"there is no hook '{hook}'.{did_you_mean(hook, _HOOKS)}"
                f" The hooks are: {', '.join(_HOOKS)}."
            )
    for hook in _HOOKS:
        if hook not in marked and inspect.isroutine(getattr(namespace, hook, None)):
            raise PassmgrError(f"{hook} is not marked as a hook. Put @passmgr.hookimpl above it.")


def _by_name(kind: str, hook: str, answers: list[Any]) -> dict[str, Any]:
    offered: dict[str, Any] = {}
    for answer in answers or [None]:  # pluggy drops an answer of None
        if isinstance(answer, str | Mapping | type) or not isinstance(answer, Iterable):
            raise PassmgrError(f"{hook} must return a list, not {answer!r}.")
        for item in answer:
            if kind == "pipelines":
                item = _pipeline_path(item)
                name = item.stem
            else:
                name = _target_name(item) if kind == "targets" else _class_name(kind, hook, item)
            if offered.setdefault(name, item) != item:
                raise PassmgrError(f"{hook} returns two things named '{name}'. Rename one.")
    return offered


def _pipeline_path(item: object) -> Path:
    if not isinstance(item, str | os.PathLike) or not os.path.isfile(item):
        raise PassmgrError(f"passmgr_pipelines must return paths of files; '{item}' is none.")
    return Path(item)


def _target_name(item: object) -> str:
    if not isinstance(item, Target):
        raise PassmgrError(f"passmgr_targets must return Target objects, not {item!r}.")
    for attribute in ("architectures", "machine_stages", "opcodes", "left_to_llvm"):
        _check_names(f"target '{item.name}'", attribute, getattr(item, attribute))
    if set(item.machine_stages) & set(IR_STAGES):
        raise PassmgrError(f"target '{item.name}' lists an IR stage among its machine_stages.")
    inserted = tuple(stage.name for stage in item.inserted_stages)
    if inserted and inserted != tuple(item.machine_stages):
        raise PassmgrError(f"target '{item.name}' must insert its machine_stages, in their order.")
    return _valid_name("a target", item.name)


def _class_name(kind: str, hook: str, item: object) -> str:
    if not isinstance(item, type):
        raise PassmgrError(f"{hook} must return classes, not a {type(item).__name__} object.")
    if kind in _BASES and not issubclass(item, _BASES[kind]):
        bases = " or ".join(base.__name__ for base in _BASES[kind])
        raise PassmgrError(f"{hook} must return subclasses of {bases}; {item.__name__} is none.")
    return check_class(item)


def check_class(cls: type) -> str:
    """Validate the class of a pass, analysis or advisor, and return its name."""
    what = f"class {cls.__name__}"
    name = _valid_name(what, getattr(cls, "name", None))
    if inspect.isabstract(cls):
        missing = ", ".join(sorted(vars(cls)["__abstractmethods__"]))
        raise PassmgrError(f"{what} must define {missing}.")
    _check_names(what, "opcodes", getattr(cls, "opcodes", ()))
    try:
        describe_options(getattr(cls, "Options", object))
    except TypeError as error:
        raise PassmgrError(f"{what}: {error}.") from error
    return name


def _valid_name(owner: str, name: object) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]*", name):
        raise PassmgrError(
            f"{owner} needs a `name` of letters, digits, hyphens and underscores, not {name!r}."
        )
    return name


def _check_names(owner: str, attribute: str, names: object) -> None:
    if not isinstance(names, tuple | list) or not all(isinstance(name, str) for name in names):
        raise PassmgrError(f"{owner}: {attribute} must be a tuple of strings, not {names!r}.")
