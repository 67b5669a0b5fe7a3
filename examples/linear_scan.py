"""A linear scan allocator in place of `greedy`, on the public API alone.

Intervals take the first free register in the order of their starts. Where there is none, the ones
that reach furthest are spilled everywhere, and the scan is repeated with the pieces that are left.
"""

from __future__ import annotations

from collections import defaultdict

import passmgr
from passmgr import Editor, Instruction, LiveIntervals, LiveRange, MachineFunction, SlotIndexes
from passmgr.machine.instruction import ASM_GOTO, IMPLICIT_DEF, TERMINATOR


class LinearScan(passmgr.FunctionPass):
    """Linear scan register allocator"""

    name = "linear-scan"

    def run_on_function(self, function: MachineFunction) -> bool:
        editor = Editor(function)
        editor.begin_allocation()
        while True:
            liveness = LiveIntervals(SlotIndexes(function))
            assignment, spilled = scan(liveness)
            if not spilled:
                break
            for reg in spilled:
                spill(editor, liveness, reg)
        for reg, physical in assignment.items():
            editor.assign(reg, physical, "free")
        return True


def scan(liveness: LiveIntervals) -> tuple[dict[int, int], list[int]]:
    """Each virtual register's physical one, and those that must be spilled first."""
    units = liveness.function.registers.units
    ranges = {reg: liveness.of_register(reg) for reg in liveness.mentions}
    active: dict[int, list[int]] = defaultdict(list)  # by register unit
    assignment: dict[int, int] = {}
    spilled: list[int] = []

    def holders(physical: int, live: LiveRange) -> list[int]:
        for unit in units[physical]:
            active[unit] = [
                r for r in active[unit] if r in assignment and end(ranges[r]) > start(live)
            ]
        found = {reg: None for unit in units[physical] for reg in active[unit]}
        return [reg for reg in found if ranges[reg].overlaps(live)]

    for reg in sorted(ranges, key=lambda each: start(ranges[each])):
        live = ranges[reg]
        # A choice is how soon the first of its victims ends, the register, and the victims.
        choices = [(end(live), 0, [reg])] if can_spill(liveness, reg) else []
        for physical in liveness.candidates(reg, live):
            victims = holders(physical, live)
            if not victims:
                choices = [(0, physical, victims)]
                break
            if all(can_spill(liveness, each) for each in victims):
                choices.append((min(end(ranges[each]) for each in victims), physical, victims))
        if not choices:
            raise passmgr.PassmgrError(f"no register is left for %{~reg}, which cannot be spilled.")
        _, physical, victims = max(choices, key=lambda choice: choice[0])
        for victim in victims:
            assignment.pop(victim, None)
        spilled += victims
        if physical:
            assignment[reg] = physical
            for unit in units[physical]:
                active[unit].append(reg)
    return assignment, spilled


def start(live: LiveRange) -> int:
    return live.segments[0] if live.segments else 0


def end(live: LiveRange) -> int:
    return live.segments[-1] if live.segments else 0


def can_spill(liveness: LiveIntervals, reg: int) -> bool:
    """Not a piece that spilling made, nor a value that no spill could follow."""
    return liveness.function.original(reg) == reg and not any(
        each.flags & (TERMINATOR | ASM_GOTO) and each.defines(reg)
        for each in liveness.mentions[reg]
    )


def spill(editor: Editor, liveness: LiveIntervals, reg: int) -> None:
    """Each instruction gets a piece of its own, with a reload before it and a spill after it."""
    function = liveness.function
    slot = editor.create_slot(function.classes[~reg], reg)
    for instruction in liveness.mentions[reg]:
        if instruction.flags & IMPLICIT_DEF:
            editor.erase(instruction, "undefined")
            continue
        block = function.blocks[instruction.block]
        piece = editor.create_register(function.classes[~reg], reg)
        editor.rename(reg, piece, [instruction])
        if instruction.reads(piece):
            editor.insert_reload(piece, slot, block, place_before(liveness, instruction), "spill")
        if instruction.defines(piece):
            editor.insert_store(slot, piece, block, instruction.next, "spill")


def place_before(liveness: LiveIntervals, instruction: Instruction) -> Instruction | None:
    is_terminator = instruction.flags & TERMINATOR
    return liveness.indexes.terminators[instruction.block] if is_terminator else instruction


@passmgr.hookimpl
def passmgr_passes() -> list[type[passmgr.FunctionPass]]:
    return [LinearScan]
