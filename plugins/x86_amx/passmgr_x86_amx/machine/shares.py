"""Shares the eight registers of each plan among its shapes.

Each shape gets what its most demanding instruction needs, so allocation cannot get stuck. Each
further register goes to the shape that most often has more live tiles than registers.
"""

from __future__ import annotations

from collections import Counter, defaultdict

from passmgr_x86_amx.hardware import TILE_COUNT
from passmgr_x86_amx.machine.code import Code, is_users_configuration
from passmgr_x86_amx.machine.pieces import Home
from passmgr_x86_amx.machine.plans import Plan
from passmgr_x86_amx.machine.shapes import WHOLE

Pressure = dict[Home, dict[int, float]]  # how often this many tiles are live


def share_registers(code: Code, plans: list[Plan], homes: dict[int, Home]) -> None:
    pressure = _pressure(code, homes)
    clobbered = {
        operand.reg
        for step in code.all_steps()
        if not is_users_configuration(step)
        for operand in step.operands
        if operand.is_def
    }
    numbers = sorted(range(TILE_COUNT), key=lambda number: code.tiles[number] in clobbered)
    shares: dict[Home, list[int]] = defaultdict(list)
    for plan in plans:
        plan.shapes = dict.fromkeys(plan.named, WHOLE)
        required = [Home(plan, shape) for shape in plan.least.elements()]
        own = list(dict.fromkeys(required))
        for number in [each for each in numbers if each not in plan.named] if own else ():
            if required:
                home = required.pop(0)
            else:
                home = max(own, key=lambda each: _gain(pressure[each], len(shares[each])))
            shares[home].append(code.tiles[number])
            plan.shapes[number] = home.shape
    for piece, home in homes.items():
        reason = f"shape {home.shape} of configuration {home.plan.number}"
        code.editor.restrict(piece, shares[home], reason)


def _gain(pressure: dict[int, float], share: int) -> tuple[float, int]:
    """A register that no shape is short of goes to the tightest, for slack in the colouring."""
    excess = sum(frequency for live, frequency in pressure.items() if live > share)
    return excess, max(pressure, default=0) - share


def _pressure(code: Code, homes: dict[int, Home]) -> Pressure:
    pressure: Pressure = defaultdict(lambda: defaultdict(float))
    _, live_after = code.live_tiles()
    for step in code.all_steps():
        operands = code.virtual_tiles(step)
        if not operands:
            continue
        after = live_after[step.id] | {each.reg for each in operands if each.is_def}
        before = live_after[step.id] - {each.reg for each in operands if each.is_def}
        before |= {each.reg for each in operands if each.reads}
        counts = Counter(homes[tile] for tile in before) | Counter(homes[tile] for tile in after)
        for home, live in counts.items():
            pressure[home][live] += code.frequency(step)
    return pressure
