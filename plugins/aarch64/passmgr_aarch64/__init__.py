"""The AArch64 target and its default pipeline."""

from __future__ import annotations

from importlib.resources import files

from passmgr import Target, hookimpl


@hookimpl
def passmgr_targets() -> list[Target]:
    return [Target("aarch64", architectures=("aarch64", "arm64"), pipeline="aarch64")]


@hookimpl
def passmgr_pipelines() -> list[str]:
    return [str(files("passmgr_pipelines") / "aarch64.yaml")]
