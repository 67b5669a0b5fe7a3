"""Whether a value may be in a register, by the limits, restrictions and shapes set for it."""

from __future__ import annotations

from typing import Final

from passmgr.check.errors import CheckError
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import Instruction
from passmgr.machine.listing import register_name
from passmgr.machine.terms import units_beyond


class TermRules:
    def __init__(self, function: MachineFunction) -> None:
        self._function: Final = function
        self._beyond: Final = units_beyond(function.registers, function.terms.limits or {})
        self._applies: Final = (
            len(function.restrictions) + len(function.terms.shapes) + len(self._beyond) > 0
        )
        self._first_values: Final[dict[tuple[int, int], int]] = {}  # by scope and register

    def check(self, instruction: Instruction, value: int, reg: int) -> None:
        if not self._applies:
            return
        function = self._function
        if not self._beyond.isdisjoint(function.registers.units[reg]):
            raise self._error(instruction, value, reg, "which is beyond the function's limit")
        allowed = function.restrictions.get(value)
        if allowed is not None and reg not in allowed:
            names = ", ".join([register_name(function, each) for each in sorted(allowed)])
            raise self._error(instruction, value, reg, f"but is restricted to {names}")
        shapes = function.terms.shapes
        if value in shapes:
            first = self._first_values.setdefault((shapes[value][0], reg), value)
            if shapes[first] != shapes[value]:
                raise self._error(instruction, value, reg, f"which has the shape of %{~first}")

    def _error(self, instruction: Instruction, value: int, reg: int, cause: str) -> CheckError:
        cause = f"is in {register_name(self._function, reg)}, {cause}"
        return CheckError(self._function, instruction.block, instruction, value, cause)
