"""The pass before allocation, and its proof."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr import FunctionPass

if TYPE_CHECKING:
    from passmgr import MachineFunction


class PreRAOptimizations(FunctionPass):
    """AMDGPU pre-RA optimizations"""

    name = "amdgpu-pre-ra-optimizations"

    def run_on_function(self, function: MachineFunction) -> bool:
        return False


def prove_pre_ra(function: MachineFunction) -> None:
    pass
