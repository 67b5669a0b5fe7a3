"""The x86-64 target, its default pipeline and its passes."""

from __future__ import annotations

from importlib.resources import files

from passmgr import FunctionPass, Target, hookimpl
from passmgr_x86_amx.passes import PASSES, LowerTileCopy, PreTileConfig, prove_tiles


@hookimpl
def passmgr_targets() -> list[Target]:
    needs = (("tile", PreTileConfig.name), ("tile", LowerTileCopy.name))
    names = ("x86_64", "amd64")
    return [Target("x86_64", names, pipeline="x86_64", class_passes=needs, proofs=(prove_tiles,))]


@hookimpl
def passmgr_pipelines() -> list[str]:
    return [str(files("passmgr_pipelines") / "x86_64.yaml")]


@hookimpl
def passmgr_passes() -> list[type[FunctionPass]]:
    return list(PASSES)
