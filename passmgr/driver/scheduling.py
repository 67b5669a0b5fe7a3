"""Chooses the pipeline for a triple, and makes its pass manager."""

from __future__ import annotations

from passmgr.core.controls import RunControls
from passmgr.core.diagnostics import get_logger
from passmgr.core.hooks import Target
from passmgr.core.loader import load_pipeline
from passmgr.core.manager import PassManager
from passmgr.core.registry import Registry
from passmgr.driver.request import PipelineChoice


def make_manager(choice: PipelineChoice, triple: str | None, controls: RunControls) -> PassManager:
    """With no triple, the choice must name its pipeline."""
    registry = Registry.discover(choice.plugin_files)
    target = _target(registry, triple, choice) if triple else None
    source = choice.source or (target.pipeline if target else "")
    pipeline = load_pipeline(source, registry, advisor=choice.advisor, overrides=choice.settings)
    return PassManager(pipeline, registry, controls, target=target)


def _target(registry: Registry, triple: str, choice: PipelineChoice) -> Target:
    if choice.source is None or registry.has_target_for(triple):
        return registry.target_for_triple(triple)
    get_logger().warning(
        f"no plugin provides a target for '{triple}'; LLVM may allocate some of its registers"
    )
    architecture = triple.partition("-")[0]
    return Target(architecture, (architecture,), choice.source)
