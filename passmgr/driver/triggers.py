"""Tells, without loading LLVM, whether the passes of the `ir` stage have work in a module.

Bitcode holds the names of its functions as plain bytes, so a search finds the intrinsics in use.
"""

from __future__ import annotations

from pathlib import Path

from passmgr.core.pipeline import Pipeline


def always_runs(pipeline: Pipeline, stage: str) -> bool:
    return any(not spec.pass_class.triggers for spec in pipeline.stages.get(stage, ()))


def is_triggered(pipeline: Pipeline, module: bytes) -> bool:
    specs = pipeline.stages.get("ir", ())
    triggers = {each for spec in specs for each in spec.pass_class.triggers}
    return any(trigger.encode() in module for trigger in triggers)


def must_stay_text(pipeline: Pipeline, input: str) -> bool:
    """LLVM parses IR that it cannot read back as bitcode, and a pass may be there to remove it."""
    return input.endswith(".ll") and is_triggered(pipeline, Path(input).read_bytes())
