"""Values: an original virtual register with all its pieces, and what the source calls it."""

from __future__ import annotations

import re

from passmgr.core.support.errors import did_you_mean
from passmgr.log.format import LogError
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import Instruction


def variable_names(function: MachineFunction, reg: int) -> list[str]:
    numbers = function.register_variables.get(function.original(reg), ())
    return list(dict.fromkeys(filter(None, (function.variables[each] for each in numbers))))


def value_label(function: MachineFunction, reg: int) -> str:
    """Such as `%12 (count)`."""
    names = variable_names(function, reg)
    if not names:
        return f"%{~reg}"
    return f"%{~reg} ({'/'.join(names[:2])}{'/...' if len(names) > 2 else ''})"


def source_line(function: MachineFunction, instruction: Instruction) -> tuple[str, int] | None:
    """The instruction's file and line; of one that allocation added, its neighbour's."""
    if instruction.location >= 0:
        return function.locations[instruction.location]
    if instruction.id < len(function.snapshot_operands) or not function.locations:
        return None
    is_store = bool(instruction.operands) and not instruction.operands[0].reg
    for backwards in (is_store, not is_store):
        neighbour = instruction
        for _ in range(8):
            neighbour = (neighbour.previous if backwards else neighbour.next) or neighbour
            if neighbour.location >= 0 and neighbour.variable < 0:
                return function.locations[neighbour.location]
    return None


def find_values(recorded: RecordedFunction, function: MachineFunction, wanted: str) -> list[int]:
    """The original registers that `%12`, `12` or a variable's name means."""
    if match := re.fullmatch(r"%?([0-9]{1,12})", wanted):
        index, count = int(match[1]), len(function.originals)
        if index >= count:
            known = f"its values are %0 to %{count - 1}" if count else "it has none"
            raise LogError(f"{recorded.place} has no value %{index}: {known}.")
        return [function.originals[index]]
    found = [reg for reg in function.register_variables if wanted in variable_names(function, reg)]
    if found:
        return sorted(found, reverse=True)
    if wanted in function.variables:
        hint = " That variable is in no virtual register: it is constant, in memory, or gone."
    elif function.variables:
        hint = did_you_mean(wanted, function.variables)
    else:
        hint = " Names of variables need a run with `-- -g`; or give a number, such as %12."
    raise LogError(f"{recorded.place} has no value '{wanted}'.{hint}")
