"""Hints: the registers that would make an interval's copies vanish."""

from __future__ import annotations

from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import COPY
from passmgr.regalloc.state.interval import Hint, Interval

_TARGET_HINT_FREQUENCY = 1e-6  # it only breaks ties


def collect_hints(function: MachineFunction, interval: Interval) -> list[Hint]:
    hints: list[Hint] = []
    for instruction in interval.instructions:
        if not instruction.flags & COPY:
            continue
        own, other = instruction.operands[0], instruction.operands[1]
        if other.reg == interval.reg:
            own, other = other, own
        if other.reg and other.reg != interval.reg:
            frequency = function.blocks[instruction.block].frequency
            _add(hints, other.reg, own.sub, other.sub, frequency)
    if function.hints and interval.siblings.original in function.hints:
        _add(hints, function.hints[interval.siblings.original], 0, 0, _TARGET_HINT_FREQUENCY)
    if function.affinities:
        for partner, frequency in function.affinities.get(interval.siblings.original, []):
            _add(hints, partner, 0, 0, frequency)
    if len(hints) > 1:
        hints.sort(key=_rank)
    return hints


def _add(hints: list[Hint], other: int, own_sub: int, other_sub: int, frequency: float) -> None:
    for hint in hints[-8:]:  # a few are enough to merge, and keep a long list linear
        if hint.other == other and hint.own_sub == own_sub and hint.other_sub == other_sub:
            hint.frequency += frequency
            return
    hints.append(Hint(other, own_sub, other_sub, frequency))


def _rank(hint: Hint) -> float:
    return -hint.frequency * (1.001 if hint.other > 0 else 1.0)


def resolve(function: MachineFunction, interval: Interval, hint: Hint, other: int) -> int:
    """The register that satisfies the hint if its other end is in `other`, or 0."""
    if not other or not (hint.own_sub or hint.other_sub):
        return other
    registers = function.registers
    part = registers.subregister(other, hint.other_sub)
    return registers.superregister(part, hint.own_sub, registers.classes[interval.class_id])
