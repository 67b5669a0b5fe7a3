"""Allocates a recorded function anew, in this process, for callers in Python."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from passmgr.core.manager.manager import PassManager
from passmgr.core.manager.schedule import Context
from passmgr.core.passes.document import Node, Origin
from passmgr.core.passes.kinds import AdvisorSpec
from passmgr.core.passes.names import LLVM, hyphenated
from passmgr.core.pipeline.draft import Entry
from passmgr.core.pipeline.loader import load_pipeline
from passmgr.core.plugins.plugin import check_class
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.stage_runner import StageRunner
from passmgr.log.recorded import RecordedFunction


class Fresh(NamedTuple):
    recorded: RecordedFunction
    score: float


def context_for(
    triple: str,
    pipeline: str | os.PathLike[str] | None = None,
    settings: Sequence[str] = (),
    plugins: Sequence[str | os.PathLike[str]] = (),
) -> Context:
    if isinstance(settings, str) or isinstance(plugins, str | os.PathLike):
        raise PassmgrError("`settings` and `plugins` are lists. Put brackets around a single one.")
    registry = Registry.discover(plugins)
    source = pipeline or registry.target_for_triple(triple).pipeline
    loaded = load_pipeline(source, registry, overrides=settings)
    if loaded.allocator == LLVM:
        raise PassmgrError(
            f"pipeline '{loaded.name}' is for LLVM's greedy, which cannot run in this process."
            " Use `passmgr eval --allocator llvm`."
        )
    return Context(loaded, registry, registry.find_target(triple))


def with_advisor(context: Context, advisor: str | type[Any], options: Mapping[str, Any]) -> Context:
    """For all functions. The options are read as a pipeline's are."""
    if not isinstance(advisor, str | type):
        raise PassmgrError(f"an advisor is given by its name or its class, not as {advisor!r}.")
    cls = context.registry.advisor_class(advisor) if isinstance(advisor, str) else advisor
    name, origin = check_class(cls), Origin("the keywords", is_command_line=True)
    entry = Entry(Node(name, origin))
    for key, value in options.items():
        plain = os.fspath(value) if isinstance(value, os.PathLike) else value
        entry.options[hyphenated(key)] = Node(key, origin), Node.from_data(plain, origin)
    return with_spec(context, AdvisorSpec(name, cls, entry.build_options(cls)))


def with_spec(context: Context, spec: AdvisorSpec) -> Context:
    return replace(context, pipeline=replace(context.pipeline, advisor=spec, function_advisors=()))


def allocate_afresh(recorded: RecordedFunction, context: Context) -> Fresh:
    with PassManager(context.pipeline, context.registry, target=context.target) as manager:
        result = StageRunner(manager).run(recorded.snapshot_bytes, recorded.load())
    return Fresh(recorded.with_result(result.function.journal, result.patch), result.score.total)
