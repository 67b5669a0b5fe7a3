"""The pass before allocation, and its proof. Every compile imports this, so the work comes late."""

from __future__ import annotations

from typing import TYPE_CHECKING

from passmgr import FunctionPass

if TYPE_CHECKING:
    from passmgr import AnalysisUsage, MachineFunction


class PreRAOptimizations(FunctionPass):
    """Join the halves of 64-bit constants, and let copies between AGPRs read a VGPR."""

    name = "amdgpu-pre-ra-optimizations"
    optional = True
    opcodes = ("S_MOV_B64_IMM_PSEUDO",)

    def get_analysis_usage(self, usage: AnalysisUsage) -> None:
        usage.set_preserves_cfg()

    def run_on_function(self, function: MachineFunction) -> bool:
        from passmgr_amdgpu.pre_ra.optimize import optimize

        return optimize(function)


def prove_pre_ra(function: MachineFunction) -> None:
    """Raise a `CheckError` unless the rewrites of the stage pre-ra are right."""
    if function.stage == "pre-ra":
        from passmgr_amdgpu.pre_ra.proof import prove

        prove(function)
