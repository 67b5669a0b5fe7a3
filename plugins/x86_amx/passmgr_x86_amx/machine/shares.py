"""The terms on which greedy allocates tiles: their shapes, their registers, their moves' costs.

Each shape keeps the registers that its most demanding instruction needs, so allocation cannot get
stuck. The others are a pool, and the allocator decides which shape gets each of them.
"""

from __future__ import annotations

from passmgr import USUAL_PRICES
from passmgr_x86_amx.hardware import MAX_ROWS, TILE_COUNT
from passmgr_x86_amx.machine.code import Code, is_users_configuration
from passmgr_x86_amx.machine.descriptor import shape_number
from passmgr_x86_amx.machine.pieces import Home
from passmgr_x86_amx.machine.plans import TilePlan

_STRIDE_COST = USUAL_PRICES.copy  # of setting a general register to 64


def share_registers(code: Code, plans: list[TilePlan], homes: dict[int, Home]) -> None:
    clobbered = {
        operand.reg
        for step in code.all_steps()
        if not is_users_configuration(step)
        for operand in step.operands
        if operand.is_def
    }
    # A shape's own come early in the allocation order, so it takes from the pool only in need.
    numbers = sorted(range(TILE_COUNT), key=lambda number: code.tiles[number] in clobbered)
    allowed: dict[Home, list[int]] = {}
    for plan in plans:
        usable = [code.tiles[each] for each in numbers if each not in plan.named]
        pool = usable[plan.least.total() :]
        for shape, count in plan.least.items():
            allowed[Home(plan, shape)], usable = usable[:count] + pool, usable[count:]
    for piece, home in homes.items():
        reason = f"shape {home.shape} of configuration {home.plan.number}"
        code.editor.set_shape(piece, home.plan.slot, shape_number(home.plan, home.shape), reason)
        if len(allowed[home]) < TILE_COUNT:
            code.editor.restrict(piece, allowed[home], reason)


def price_moves(code: Code) -> None:
    """A tile moves a row at a time, and its copy is a store and a load."""
    store, load = (
        _STRIDE_COST + MAX_ROWS * each for each in (USUAL_PRICES.spill, USUAL_PRICES.reload)
    )
    spill, reload, copy = (
        store / USUAL_PRICES.spill,
        load / USUAL_PRICES.reload,
        (store + load) / USUAL_PRICES.copy,
    )
    code.editor.set_move_costs(code.tile_class, spill, reload, copy, "1024 bytes through memory")
