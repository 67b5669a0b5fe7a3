"""Apply `--advisor NAME` and `--set KEY=VALUE` to a pipeline."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from passmgr.core.passes.document import Node, Origin
from passmgr.core.passes.kinds import Analysis, ImmutablePass
from passmgr.core.passes.names import hyphenated, select
from passmgr.core.passes.options import describe_options
from passmgr.core.pipeline.draft import Draft, Entry
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.errors import did_you_mean


def apply_overrides(
    draft: Draft, registry: Registry, advisor: str | None, settings: Iterable[str]
) -> None:
    if advisor is not None:
        draft.function_advisors = {}
        if hyphenated(advisor) != hyphenated(draft.advisor.name):
            origin = Origin("--advisor", is_command_line=True)
            draft.advisor = Entry(Node(advisor, origin, quoted=True))
    for setting in settings:
        _set(setting, draft, registry)


def _set(setting: str, draft: Draft, registry: Registry) -> None:
    origin = Origin(f"--set {setting}", is_command_line=True)
    key, equals, text = setting.partition("=")
    owner, _, name = key.strip().rpartition(".")
    if not equals or not name:
        raise origin.error(None, "expected KEY=VALUE, where KEY is PASS.OPTION or advisor.OPTION.")
    if owner:
        entries = _entries_named(Node(owner, origin, quoted=True), draft, registry)
    else:
        entries = _entries_with_option(name, origin, draft, registry)
    value = _value(text, origin)
    for entry in entries:
        entry.options[hyphenated(name)] = Node(name, origin), value


def _value(text: str, origin: Origin) -> Node:
    if not text.startswith(("[", "'", '"')):
        return Node(text, origin)
    from passmgr.core.pipeline.yaml_reader import read_yaml

    return read_yaml(text, origin)


def _entries_named(owner: Node, draft: Draft, registry: Registry) -> list[Entry]:
    name = owner.as_text("a name")
    if name == "advisor":
        return [draft.advisor]
    passes = draft.entries()
    indexes = select(name, [(stage, entry.name) for stage, entry in passes])
    advisors = [entry for entry in _advisors(draft) if hyphenated(entry.name) == hyphenated(name)]
    if indexes or advisors:
        return [passes[index][1] for index in indexes] or advisors
    analyses = list(_analyses(registry))
    if hyphenated(name) in map(hyphenated, analyses):
        return [draft.analysis(owner)]
    known = [f"{stage}/{entry.name}" if "/" in name else entry.name for stage, entry in passes]
    hint = did_you_mean(name, [*known, "advisor", *analyses])
    raise owner.error(
        f"the pipeline has no pass, advisor or analysis '{name}'.{hint}"
        " `passmgr pipeline show` lists what it has."
    )


def _entries_with_option(
    name: str, origin: Origin, draft: Draft, registry: Registry
) -> list[Entry]:
    owners: dict[str, type[Any]] = _analyses(registry)
    for _, entry in draft.entries():
        cls = entry.look_up(registry.pass_class)
        owners[cls.name] = cls
    for entry in _advisors(draft):
        advisor = entry.look_up(registry.advisor_class)
        owners["advisor" if entry is draft.advisor else advisor.name] = advisor
    keys = {owner: describe_options(cls.Options) for owner, cls in owners.items()}
    matches = [owner for owner in owners if hyphenated(name) in keys[owner]]
    if not matches:
        known = sorted({key for options in keys.values() for key in options})
        raise origin.error(
            None,
            f"nothing in the pipeline has an option '{name}'.{did_you_mean(name, known)}"
            f" The options are: {', '.join(known) or 'none'}.",
        )
    if len(matches) > 1:
        choices = " or ".join(f"{owner}.{name}" for owner in matches)
        raise origin.error(None, f"'{name}' is ambiguous. Say which: {choices}.")
    return _entries_named(Node(matches[0], origin, quoted=True), draft, registry)


def _advisors(draft: Draft) -> list[Entry]:
    return [draft.advisor, *draft.function_advisors.values()]


def _analyses(registry: Registry) -> dict[str, type[Any]]:
    provided = registry.provided("passes") | registry.provided("analyses")
    return {name: c for name, c in provided.items() if issubclass(c, Analysis | ImmutablePass)}
