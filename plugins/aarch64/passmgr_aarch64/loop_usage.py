"""The register usage of a function's loops, as the pass manager schedules it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from passmgr import FunctionAnalysis, option

if TYPE_CHECKING:
    from passmgr import IRFunction
    from passmgr_aarch64.pressure import LoopUsage


class LoopRegisterUsage(FunctionAnalysis["list[LoopUsage]"]):
    """The registers that each innermost loop needs at each vectorisation factor."""

    name = "aarch64-loop-register-usage"

    @dataclass(frozen=True)
    class Options:
        all_scalar: bool = option(
            False, help="Count every value as general, as a rule that sees only lanes' types does."
        )

    def analyze(self, function: IRFunction, /) -> list[LoopUsage]:
        from passmgr_aarch64.ir_reader import Reader
        from passmgr_aarch64.pressure import usage_of_loops

        return usage_of_loops(Reader(function), self.options.all_scalar)
