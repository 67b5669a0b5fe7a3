"""Where each value was defined and used, and which calls it crossed, as allocation began."""

from __future__ import annotations

from dataclasses import dataclass, field

from passmgr.machine import instruction as mi
from passmgr.machine.function import Baseline, MachineFunction
from passmgr.machine.target import preserves


@dataclass
class Lifetime:
    definitions: list[tuple[int, int]] = field(default_factory=list)  # block and instruction
    uses: list[tuple[int, int]] = field(default_factory=list)


class Lifetimes:
    def __init__(self, function: MachineFunction) -> None:
        self._function = function
        self._baseline = baseline = function.baseline or Baseline(function)
        self._places: dict[int, int] = {}  # of each instruction in its block
        self._calls: list[list[tuple[int, int]]] = []  # by block: place and mask
        self.of: dict[int, Lifetime] = {}
        for block, ids in enumerate(baseline.order):
            self._calls.append([])
            for place, id in enumerate(ids):
                if not baseline.flags[id] & mi.DEBUG:
                    self._enter(block, place, id)

    def class_of(self, value: int) -> int:
        classes = self._baseline.classes
        return (classes if ~value < len(classes) else self._function.classes)[~value]

    def calls_crossed(self, value: int) -> tuple[int, int]:
        """How many, and how many registers of the value's class survive them all."""
        lifetime = self.of[value]
        defined: dict[int, list[int]] = {}
        for block, id in lifetime.definitions:
            defined.setdefault(block, []).append(self._places[id])
        pending = [(block, self._places[id]) for block, id in lifetime.uses]
        live_out: set[int] = set()
        crossed: dict[tuple[int, int], int] = {}
        while pending:
            block, end = pending.pop()
            start = max((place for place in defined.get(block, ()) if place < end), default=-1)
            crossed.update({(block, at): m for at, m in self._calls[block] if start < at < end})
            if start < 0:
                fresh = set(self._function.blocks[block].predecessors) - live_out
                live_out |= fresh
                pending.extend((each, len(self._baseline.order[each])) for each in fresh)
        masks = [self._function.masks[mask] for mask in set(crossed.values())]
        order = self._function.convention.orders[self.class_of(value)]
        return len(crossed), sum(all(preserves(mask, reg) for mask in masks) for reg in order)

    def _enter(self, block: int, place: int, id: int) -> None:
        self._places[id] = place
        for operand in self._baseline.operands[id]:
            if operand.kind == mi.MASK:
                self._calls[block].append((place, operand.value))
            elif operand.reg < 0:
                lifetime = self.of.setdefault(operand.reg, Lifetime())
                if operand.is_def and lifetime.definitions[-1:] != [(block, id)]:
                    lifetime.definitions.append((block, id))
                if operand.reads and lifetime.uses[-1:] != [(block, id)]:
                    lifetime.uses.append((block, id))
