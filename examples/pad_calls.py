"""A plugin with a pass and an analysis of its own: it puts an x86 `nop` before each hot call.

passmgr run examples/hello.c -o hello.s --plugin examples/pad_calls.py -p examples/pad_calls.yaml
"""

from __future__ import annotations

from dataclasses import dataclass

import passmgr
from passmgr.machine.instruction import CALL


class CallSites(passmgr.FunctionAnalysis[dict[int, float]]):
    """How often each call runs for each entry to the function, by the instruction's id."""

    name = "call-sites"

    def analyze(self, function: passmgr.MachineFunction) -> dict[int, float]:
        return {
            instruction.id: block.frequency
            for block in function.blocks
            for instruction in block.instructions()
            if instruction.flags & CALL
        }


class PadCalls(passmgr.FunctionPass):
    """Leave a byte before each hot call, for a tracer to patch."""

    name = "pad-calls"
    opcodes = ("NOOP",)

    @dataclass(frozen=True)
    class Options:
        min_frequency: float = 1.0

    def get_analysis_usage(self, usage: passmgr.AnalysisUsage) -> None:
        usage.add_required(CallSites)
        usage.set_preserves_cfg()

    def run_on_function(self, function: passmgr.MachineFunction) -> bool:
        editor = passmgr.Editor(function)
        frequencies = self.get_analysis(CallSites)
        hot = [id for id in frequencies if frequencies[id] >= self.options.min_frequency]
        for id in hot:
            call = function.instructions[id]
            editor.insert("NOOP", [], function.blocks[call.block], call, "the call is hot")
        return bool(hot)


@passmgr.hookimpl
def passmgr_passes() -> list[type[passmgr.FunctionPass]]:
    return [PadCalls]


@passmgr.hookimpl
def passmgr_analyses() -> list[type[CallSites]]:
    return [CallSites]
