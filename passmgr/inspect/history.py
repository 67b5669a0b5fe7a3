"""One function replayed, with each cost of its result charged to a value."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from passmgr.check import score
from passmgr.inspect.loops import loop_depths
from passmgr.inspect.scores import FunctionScore, score_replayed
from passmgr.inspect.values import source_line
from passmgr.log.recorded import RecordedFunction
from passmgr.machine import instruction as mi
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import Instruction, Operand

# After these, an operand no longer tells whose register or slot it is.
ANONYMISING = ("rewrite", "share_slots")


@dataclass(frozen=True)
class Charge:
    kind: str  # "reload", "spill", "copy" or "remat"
    value: int  # an original register, or 0
    cost: float
    instruction: int
    block: int
    frequency: float
    source: tuple[str, int] | None


class History:
    def __init__(
        self,
        recorded: RecordedFunction,
        observe: Callable[[MachineFunction, int, list[Any]], None] | None = None,
    ) -> None:
        """`observe` sees the function after each event."""
        self.recorded = recorded
        self.journal = journal = recorded.journal
        self.function = function = recorded.load()
        self._virtual_operands: list[tuple[Operand, ...]] = []
        last_named = next((n for n, e in enumerate(journal) if e[0] in ANONYMISING), 0) - 1
        for number, event in enumerate(recorded.steps(function)):
            if number == last_named:
                self._virtual_operands = [each.operands for each in function.instructions]
            if observe:
                observe(function, number, event)
        if not recorded.failed:
            recorded.checked_patch(function)

    @cached_property
    def score(self) -> FunctionScore:
        return score_replayed(self.recorded, self.function)

    @cached_property
    def depths(self) -> list[int]:
        return loop_depths(self.function)

    @property
    def is_tally(self) -> bool:
        """Whether LLVM allocated, so that only counts by block are known."""
        return bool(self.journal) and self.journal[-1][0] == "llvm_tally"

    @cached_property
    def charges(self) -> list[Charge]:
        """With the callee saves, they add up to the score."""
        if self.is_tally:
            return []
        return [
            Charge(
                *(kind, value, weight * block.frequency, instruction.id, block.id),
                *(block.frequency, source_line(self.function, instruction)),
            )
            for block in self.function.blocks
            for instruction in block.instructions()
            if not instruction.flags & mi.DEBUG and self._is_of_this_stage(instruction)
            for kind, value, weight in self._charges_of(instruction)
        ]

    @cached_property
    def _own_slots(self) -> set[int]:
        """Those that a pass gave an instruction before allocation. Only copies pay for them."""
        baseline = self.function.baseline
        if baseline is None:
            return set()
        return {
            operand.value
            for flags, operands in zip(baseline.flags, baseline.operands, strict=True)
            for operand in operands
            if operand.kind == mi.SLOT and not flags & mi.COPY
        }

    def _is_of_this_stage(self, instruction: Instruction) -> bool:
        function, known = self.function, self.function.snapshot_operands
        if not function.facts:  # the target has no other
            return True
        return function.allocates and (
            instruction.id >= len(known) or any(each.reg < 0 for each in known[instruction.id])
        )

    def _charges_of(self, instruction: Instruction) -> Iterator[tuple[str, int, float]]:
        operands = instruction.operands
        if instruction.flags & mi.COPY and self._place(operands[0]) == self._place(operands[1]):
            return
        named = operands
        if instruction.id < len(self._virtual_operands):
            named = self._virtual_operands[instruction.id]
        owners: dict[tuple[int, bool], int] = {}
        for operand, before in zip(operands, named, strict=True):
            is_own = operand.kind == mi.SLOT and operand.value in self._own_slots
            if is_own and not instruction.flags & mi.COPY:
                continue
            if operand.kind in (mi.SLOT, mi.CONSTANT):
                owners[operand.kind, operand.is_def] = self._value(before)
        if (mi.SLOT, False) in owners:
            yield "reload", owners[mi.SLOT, False], score.RELOAD_COST
        if (mi.SLOT, True) in owners:
            yield "spill", owners[mi.SLOT, True], score.SPILL_COST
        if instruction.flags & mi.COPY and not owners:
            yield "copy", self._value(named[0]) or self._value(named[1]), score.COPY_COST
        if (mi.CONSTANT, False) in owners:
            yield "remat", owners[mi.CONSTANT, False], score.COSTLY_REMAT_COST
        elif instruction.origin >= 0 and not instruction.flags & mi.IMPLICIT_DEF:
            is_cheap = instruction.flags & mi.CHEAP
            weight = score.CHEAP_REMAT_COST if is_cheap else score.COSTLY_REMAT_COST
            yield "remat", next(filter(None, map(self._value, named)), 0), weight

    def _place(self, operand: Operand) -> tuple[int, int, int]:
        function, reg = self.function, operand.reg
        physical = function.assignment[~reg] if reg < 0 else reg
        if physical:
            return operand.kind, function.registers.subregister(physical, operand.sub), 0
        return (operand.kind, reg, operand.sub) if reg else (operand.kind, operand.value, 0)

    def _value(self, operand: Operand) -> int:
        function, reg = self.function, operand.reg
        if operand.kind == mi.SLOT:
            reg = function.slot_owners[operand.value]
        elif operand.kind == mi.CONSTANT and operand.value < len(function.snapshot_operands):
            reg = min((each.reg for each in function.snapshot_operands[operand.value]), default=0)
        return function.original(reg) if reg < 0 else 0
