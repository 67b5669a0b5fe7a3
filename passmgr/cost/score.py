"""What an allocation costs: the code that it added, at the usual prices, by block frequency.

Saving a callee-saved register is charged too, or an allocation could hide its spills in the
prologue.
"""

from __future__ import annotations

from typing import Final

from passmgr.cost.prices import USUAL_PRICES
from passmgr.machine.events import Assigned, Edit, Tallied, tally_in
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import (
    CHEAP,
    CONSTANT,
    COPY,
    DEBUG,
    IMPLICIT_DEF,
    SLOT,
    Instruction,
    Operand,
)


class Score:
    """Counts, each weighted by the frequency of its block, and what they cost."""

    def __init__(self) -> None:
        self.reloads = 0.0
        self.spills = 0.0
        self.copies = 0.0
        self.cheap_remats = 0.0
        self.costly_remats = 0.0
        self.callee_saves = 0.0
        self.save_frequency = 1.0  # of the prologue; only `score_for_search` works it out
        self.spilled = False  # whether any instruction accesses a slot, however rarely
        self.surcharge = 0.0  # for the moves that cost other than the usual
        self.traffic = 0.0  # the part of the total that takes values out of their bank and back
        # If asked for: an instruction, its operand, "reload", "spill", "copy" or "remat", a price.
        self.items: list[tuple[Instruction, int, str, float]] | None = None

    def add_tally(self, counts: list[int], frequency: float) -> None:
        """What LLVM has counted in one block."""
        reloads, spills, copies, cheap, costly = counts[:5]
        self.reloads += reloads * frequency
        self.spills += spills * frequency
        self.copies += copies * frequency
        self.cheap_remats += cheap * frequency
        self.costly_remats += costly * frequency
        self.spilled = self.spilled or reloads + spills > 0

    @property
    def remats(self) -> float:
        return self.cheap_remats + self.costly_remats

    @property
    def total(self) -> float:
        return (
            USUAL_PRICES.reload * (self.reloads + self.callee_saves)
            + USUAL_PRICES.spill * (self.spills + self.callee_saves)
            + USUAL_PRICES.copy * self.copies
            + USUAL_PRICES.cheap_remat * self.cheap_remats
            + USUAL_PRICES.costly_remat * self.costly_remats
            + self.surcharge
        )

    @property
    def objective(self) -> float:
        """What a search or training lowers: the total, with each save as often as it runs."""
        return self.total - USUAL_PRICES.save * (self.callee_saves * (1.0 - self.save_frequency))


def score_function(function: MachineFunction, itemized: bool = False) -> Score:
    """The score before or after rewriting, or of LLVM's own allocator if the journal tells it."""
    score = Score()
    score.items = [] if itemized else None
    tally = tally_in(function.journal)
    if tally is not None:
        _count_tally(function, tally, score)
    else:
        _Counter(function, score).run()
    return score


class RunningCost:
    """What an allocation in progress has spent so far, but for copies, which may yet vanish."""

    def __init__(self, function: MachineFunction) -> None:
        self._function: Final = function
        self._score: Final = Score()
        self._counter: Final = _Counter(function, self._score)
        self._charged: Final[dict[int, float]] = {}  # by instruction
        self._saved: Final[set[int]] = set()
        self._seen = 0
        self._total = 0.0

    def total(self) -> float:
        function = self._function
        for event in function.journal[self._seen :]:
            if isinstance(event, Assigned):
                self._saved.update(function.convention.saved_for(event.physical))
            elif isinstance(event, Edit) and hasattr(event, "instruction"):
                price = self._price(function.instructions[event.instruction])
                self._total += price - self._charged.get(event.instruction, 0.0)
                self._charged[event.instruction] = price
        self._seen = len(function.journal)
        return self._total + USUAL_PRICES.save * len(self._saved)

    def _price(self, instruction: Instruction) -> float:
        if instruction.block < 0 or instruction.flags & DEBUG:
            return 0.0
        frequency = self._function.blocks[instruction.block].frequency
        self._score.items = []
        self._counter.count(instruction, frequency)
        return frequency * sum([item[3] for item in self._score.items if item[2] != "copy"], 0.0)


class _Counter:
    def __init__(self, function: MachineFunction, score: Score) -> None:
        self._function: Final = function
        self._score: Final = score
        self._written: Final = [False] * len(function.registers.names)
        self._own_slots: Final = _own_slots(function)
        registers, constraints = function.registers, function.constraints
        # Where parts of tuples move alone, a move is priced for each of the narrowest parts.
        sizes = [registers.classes[each].spill_size for each in constraints.subreg_classes]
        self._part_size: Final = min(sizes) if sizes else 0
        limited = sorted(constraints.budgets[0].limits) if constraints.budgets else []
        members = [registers.classes[each].members for each in limited]
        self._banks: Final = registers.banks(members)  # those that budgets limit
        self._units_in_register: Final = len(registers.units[min(members[0])]) if members else 1

    def run(self) -> None:
        function = self._function
        is_one_of_several = len(function.facts) > 0
        for block in function.blocks:
            instruction = block.first
            while instruction is not None:
                if not instruction.flags & DEBUG and (
                    not is_one_of_several or _is_of_this_stage(function, instruction)
                ):
                    self.count(instruction, block.frequency)
                instruction = instruction.next
        saved: set[int] = set()
        for reg in range(1, len(self._written)):
            if self._written[reg]:
                saved.update(function.convention.saved_for(reg))
        self._score.callee_saves = float(len(saved))
        self._score.traffic += USUAL_PRICES.save * len(saved)

    def count(self, instruction: Instruction, frequency: float) -> None:
        function, score, operands = self._function, self._score, instruction.operands
        loaded = stored = constant = -1  # each the index of an operand
        for index in range(len(operands)):
            operand = operands[index]
            if operand.kind == SLOT:
                if operand.value in self._own_slots and not instruction.flags & COPY:
                    continue
                if operand.is_def:
                    stored = index
                else:
                    loaded = index
            elif operand.kind == CONSTANT:
                constant = index
            elif operand.is_def:
                self._written[_physical(function, operand)] = True
        if instruction.flags & COPY:
            if _is_identity(function, operands[0], operands[1]):
                return
            if max(loaded, stored, constant) < 0:
                score.copies += frequency
                self._count_copy(instruction, frequency)
        if loaded >= 0:
            score.reloads += frequency
            self._count_access(instruction, loaded, frequency)
        if stored >= 0:
            score.spills += frequency
            self._count_access(instruction, stored, frequency)
        if constant >= 0 or (instruction.origin >= 0 and not instruction.flags & IMPLICIT_DEF):
            if constant < 0 and instruction.flags & CHEAP:
                score.cheap_remats += frequency
                self._note(instruction, 0, "remat", USUAL_PRICES.cheap_remat)
            else:
                score.costly_remats += frequency
                self._note(instruction, max(constant, 0), "remat", USUAL_PRICES.costly_remat)

    def _count_access(self, instruction: Instruction, index: int, frequency: float) -> None:
        function, slot = self._function, instruction.operands[index]
        moved = slot.constraint  # a slot can be shared with a wider class
        if moved < 0 and instruction.flags & COPY:
            moved = instruction.operands[1 - index].constraint
        if moved < 0 or slot.sub:
            moved = function.slot_classes[slot.value]
        costs = function.constraints.costs_of(moved)
        usual = USUAL_PRICES.spill if slot.is_def else USUAL_PRICES.reload
        price = usual * (costs.spill if slot.is_def else costs.reload)
        if self._part_size:
            price *= function.registers.classes[moved].spill_size / self._part_size
        self._score.spilled = True
        self._score.surcharge += (price - usual) * frequency
        self._score.traffic += price * frequency
        self._note(instruction, index, "spill" if slot.is_def else "reload", price)

    def _count_copy(self, copy: Instruction, frequency: float) -> None:
        function, target, source = self._function, copy.operands[0], copy.operands[1]
        moved = target.constraint if target.constraint >= 0 else source.constraint
        price = USUAL_PRICES.copy * function.constraints.costs_of(moved).copy
        if self._banks:  # a copy to another bank is a spill there
            registers = function.registers
            written = registers.units[_physical(function, target)]
            read = registers.units[_physical(function, source)]
            into, out_of = self._bank_of(written), self._bank_of(read)
            if into != out_of and min(into, out_of) >= 0:
                price = USUAL_PRICES.spill * len(written) / self._units_in_register
                self._score.traffic += price * frequency
        self._score.surcharge += (price - USUAL_PRICES.copy) * frequency
        self._note(copy, 0, "copy", price)

    def _bank_of(self, units: list[int]) -> int:
        for at in range(len(self._banks) if units else 0):
            if units[0] in self._banks[at]:
                return at
        return -1

    def _note(self, instruction: Instruction, index: int, kind: str, price: float) -> None:
        if self._score.items is not None:
            self._score.items.append((instruction, index, kind, price))


def _is_of_this_stage(function: MachineFunction, instruction: Instruction) -> bool:
    """What an earlier stage has allocated is in that stage's score, and a later one's in its."""
    if instruction.id >= len(function.snapshot_operands):
        return function.allocates
    operands = function.snapshot_operands[instruction.id]
    return function.allocates and any(operand.reg < 0 for operand in operands)


def _own_slots(function: MachineFunction) -> set[int]:
    """Those that a pass gave an instruction before allocation. They are no cost of allocating."""
    slots: set[int] = set()
    baseline = function.baseline
    if baseline is not None and baseline.slot_count:
        for index, operands in enumerate(baseline.operands):
            if not baseline.flags[index] & COPY:
                slots.update([operand.value for operand in operands if operand.kind == SLOT])
    return slots


def _physical(function: MachineFunction, operand: Operand) -> int:
    """The register that the operand touches, or 0 while it has none."""
    reg = operand.reg if operand.reg >= 0 else function.assignment[~operand.reg]
    return function.registers.subregister(reg, operand.sub)


def _is_identity(function: MachineFunction, target: Operand, source: Operand) -> bool:
    if target.kind == SLOT or source.kind == SLOT:
        return target.kind == source.kind and target.value == source.value
    if target.reg == source.reg and target.sub == source.sub:
        return True
    reg = _physical(function, target)
    return reg != 0 and reg == _physical(function, source)


def _count_tally(function: MachineFunction, tally: Tallied, score: Score) -> None:
    for block, counts in zip(function.blocks, tally.blocks, strict=True):
        score.add_tally(counts, block.frequency)
    score.callee_saves = float(len(tally.callee_saved))
