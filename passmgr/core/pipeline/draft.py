"""A pipeline while files and the command line still shape it, and its resolution.

Names and options stay as they were typed until the end. So `--advisor` can replace an advisor
that is not installed, and `--set` can supply an option that has no default.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from passmgr.core.passes.document import Node
from passmgr.core.passes.kinds import AdvisorSpec, FunctionPass, ModulePass
from passmgr.core.passes.names import DEFAULT_STAGE, IR_STAGES, hyphenated
from passmgr.core.passes.options import describe_options
from passmgr.core.passes.target import Target
from passmgr.core.pipeline.resolved import PassSpec, Pipeline
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.blame import describe_exception, source_of
from passmgr.core.support.errors import PassmgrError, did_you_mean

T = TypeVar("T")


@dataclass
class Entry:
    """A pass, analysis or advisor, with the options given to it so far."""

    node: Node  # its name
    options: dict[str, tuple[Node, Node]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.node.as_text("a name")

    def configure(self, options: Node) -> None:
        self.options.update(options.as_names(f"the options of '{self.name}' as `name: value`"))

    def look_up(self, find: Callable[[str], T]) -> T:
        name = self.name
        try:
            return find(name)
        except PassmgrError as error:
            raise self.node.error(error.message) from error

    def build_options(self, owner: type[Any]) -> Any:
        declared = describe_options(owner.Options)
        values = {}
        for name, (key, value) in self.options.items():
            if name not in declared:
                known = f"Its options are: {', '.join(declared)}." if declared else "It has none."
                raise key.error(
                    f"'{self.name}' has no option {key.summary}.{did_you_mean(name, declared)}"
                    f" {known}"
                )
            values[declared[name].attribute] = declared[name].read(value)
        for name, each in declared.items():
            if each.required and each.attribute not in values:
                raise self.node.error(
                    f"'{self.name}' needs the option '{name}', {each.expects}. Give it in the"
                    f" pipeline, or as --set {self.name}.{name}=VALUE."
                )
        try:
            return owner.Options(**values)
        except Exception as error:  # the class's own __post_init__ objects
            cause = describe_exception(error, source_of(owner))
            raise self.node.error(f"'{self.name}' refuses its options: {cause}") from error


@dataclass
class Draft:
    name: str
    advisor: Entry
    function_advisors: dict[str, Entry] = field(default_factory=dict)
    stages: dict[str, list[Entry]] = field(default_factory=dict)
    analyses: dict[str, Entry] = field(default_factory=dict)

    def entries(self) -> list[tuple[str, Entry]]:
        """Every pass with its stage, in the order of running."""
        return [(stage, entry) for stage in self._order() for entry in self.stages[stage]]

    def analysis(self, name: Node) -> Entry:
        return self.analyses.setdefault(hyphenated(name.as_text("a name")), Entry(name))

    def resolve(self, registry: Registry) -> Pipeline:
        stages = {
            stage: tuple(_pass_spec(entry, stage, registry) for entry in self.stages[stage])
            for stage in self._order()
        }
        analyses = {}
        for entry in self.analyses.values():
            cls = entry.look_up(registry.analysis_class)
            analyses[cls.name] = PassSpec(cls.name, cls, entry.build_options(cls))
        function_advisors = tuple(
            (pattern, _advisor_spec(entry, registry))
            for pattern, entry in self.function_advisors.items()
        )
        advisor = _advisor_spec(self.advisor, registry)
        return Pipeline(self.name, stages, advisor, function_advisors, analyses)

    def _order(self) -> list[str]:
        machine_stages = [stage for stage in self.stages if stage not in IR_STAGES]
        return [stage for stage in IR_STAGES if stage in self.stages] + machine_stages


def known_stages(registry: Registry) -> list[str]:
    targets: list[Target] = list(registry.provided("targets").values())
    declared = [stage for target in targets for stage in target.machine_stages]
    return list(dict.fromkeys([*IR_STAGES, DEFAULT_STAGE, *declared]))


def _pass_spec(entry: Entry, stage: str, registry: Registry) -> PassSpec:
    cls = entry.look_up(registry.pass_class)
    if not issubclass(cls, FunctionPass | ModulePass):
        raise entry.node.error(
            f"'{cls.name}' is an analysis, and is scheduled when a pass requires it."
            " Leave it out here; its options go under `analyses:`."
        )
    if issubclass(cls, ModulePass) and stage not in IR_STAGES:
        raise entry.node.error(
            f"'{cls.name}' is a module pass, but in stage '{stage}' LLVM hands over one function"
            f" at a time. Move it to {' or '.join(IR_STAGES)}."
        )
    return PassSpec(cls.name, cls, entry.build_options(cls))


def _advisor_spec(entry: Entry, registry: Registry) -> AdvisorSpec:
    cls = entry.look_up(registry.advisor_class)
    return AdvisorSpec(cls.name, cls, entry.build_options(cls))
