"""Chooses the pipeline for a triple, and makes its pass manager."""

from __future__ import annotations

from passmgr.core.manager.controls import RunControls
from passmgr.core.manager.manager import PassManager
from passmgr.core.passes.target import Target
from passmgr.core.pipeline.loader import load_pipeline
from passmgr.core.plugins.registry import Registry
from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import UsageError
from passmgr.driver.request import PipelineChoice
from passmgr.llvm.stages import FIRST_LLVM, InsertedStages
from passmgr.llvm.toolchain import Toolchain


def make_manager(choice: PipelineChoice, triple: str | None, controls: RunControls) -> PassManager:
    """With no triple, the choice must name its pipeline."""
    registry = Registry.discover(choice.plugin_files)
    target = _target(registry, triple, choice) if triple else None
    source = choice.source or (target.pipeline if target else "")
    pipeline = load_pipeline(source, registry, advisor=choice.advisor, overrides=choice.settings)
    return PassManager(pipeline, registry, controls, target=target)


def stops_early(manager: PassManager) -> bool:
    """Whether the run leaves out the end of its pipeline, or the pipeline a target's last stage."""
    target = manager.context.target
    lacks_last = (
        target and target.inserted_stages and target.machine_stages[-1] not in manager.stages
    )
    return manager.stops_early or bool(lacks_last)


def inserted_stages(manager: PassManager | None, toolchain: Toolchain) -> InsertedStages:
    """The target's, up to the last in which a pass runs."""
    target = manager.context.target if manager else None
    if manager is None or target is None or not target.inserted_stages:
        return InsertedStages()
    if toolchain.major < FIRST_LLVM:
        raise UsageError(
            f"the target {target.name} needs LLVM {FIRST_LLVM} or later: in LLVM {toolchain.major}"
            " a plugin cannot insert its stages. Install that, or choose it with --llvm."
        )
    stages = list(target.inserted_stages)
    while len(stages) > 1 and stages[-1].name not in manager.stages:
        stages.pop()
    return InsertedStages(tuple(stages))


def _target(registry: Registry, triple: str, choice: PipelineChoice) -> Target:
    if choice.source is None or registry.has_target_for(triple):
        return registry.target_for_triple(triple)
    get_logger().warning(
        f"no plugin provides a target for '{triple}'; LLVM may allocate some of its registers"
    )
    architecture = triple.partition("-")[0]
    return Target(architecture, (architecture,), choice.source)
