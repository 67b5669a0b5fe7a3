"""Optimal spilling under register pressure, after Appel and George, as a linear programme.

It keeps of allocation only that at no point more values are in registers than fit. Which register
a value has is left out, and with it all copies. Each allocation is a solution that costs no more
than its score, so the optimum is a lower bound.

A value's life in a block is cut into gaps at the instructions that read or write it. `held` is 1 if
it is in a register throughout a gap; if not, the next read pays a reload. `stored` is 1 if it has
been spilled since it was last written, and one of the two must hold. Each has a variable for the
end of the block too, which limits what the successors start with.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from passmgr.analysis.available import Availability
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals, LiveRange
from passmgr.cost.prices import USUAL_PRICES, is_cheap
from passmgr.machine import instruction as mi
from passmgr.machine.function import Block, MachineFunction
from passmgr.machine.instruction import Instruction
from passmgr.optimize.capacity import Capacity
from passmgr.optimize.linear import LinearProgram, Solution
from passmgr.regalloc.state.portions import lanes_read, lanes_written

_FOLDS = mi.FOLDS_SLOT | mi.FOLDS_CONSTANT


class _Repeat(NamedTuple):
    """A definition that can stand in for a reload."""

    price: float
    availability: Availability
    inputs: list[LiveRange]


@dataclass(eq=False)
class _Value:
    """A virtual register, or a part of one whose lanes live apart."""

    reg: int
    class_id: int
    live: LiveRange
    bank: int
    width: int
    is_whole: bool
    reload: float
    store: float
    repeats: list[_Repeat]
    price: float = 0.0  # of getting it back after the present gap
    held: int = -1  # the variables of the present gap
    stored: int = -1
    ends: dict[int, tuple[int, int]] = field(default_factory=dict)  # those, by block
    reads: list[tuple[int, float]] = field(default_factory=list)  # `held`, and the frequency


class Relaxation:
    """Of a function as it enters allocation."""

    def __init__(self, function: MachineFunction) -> None:
        self._function = function
        self._liveness = LiveIntervals(SlotIndexes(function))
        self._capacity = Capacity(function, {function.classes[~r] for r in self._liveness.mentions})
        self._program = LinearProgram()
        self._saves: dict[int, int] = {}  # by bank, the variable that counts its saved places
        self._shapes: dict[tuple[int, int], tuple[int, int]] = {}
        self._values = {reg: list(self._values_of(reg)) for reg in self._liveness.mentions}
        self._live: dict[int, dict[_Value, None]] = {}  # by bank
        self._rows: set[object] = set()
        entering: list[list[_Value]] = [[] for _ in function.blocks]
        for value in (each for values in self._values.values() for each in values):
            for number in value.live.live_in:
                entering[number].append(value)
        for block in function.blocks if function.allocates else ():
            self._add_block(block, entering[block.id])

    def solve(self, seconds: float) -> Solution:
        return self._program.solve(seconds)

    def shares_in_registers(self, solution: Solution) -> dict[int, float]:
        """By register, the share of its reads, by frequency, that need no reload."""
        shares = {}
        for reg, values in self._values.items() if solution.values else ():
            reads = [read for value in values for read in value.reads]
            if solution.values and (total := sum(frequency for _, frequency in reads)):
                shares[reg] = sum(solution.values[held] * often for held, often in reads) / total
        return shares

    def _values_of(self, reg: int) -> Iterator[_Value]:
        """None for a register that may be undefined, since that may be anywhere."""
        function, liveness = self._function, self._liveness
        instructions, class_id = liveness.mentions[reg], function.classes[~reg]
        definitions = [each for each in instructions if each.defines(reg)]
        if any(map(_is_undefined, definitions)):
            return
        parts = liveness.by_lanes(instructions, reg) or [liveness.of_register(reg)]
        largest = function.convention.largest[class_id]
        costs = [function.constraints.costs_of(each) for each in (class_id, largest)]
        repeats = [self._repeat(each, len(parts)) for each in definitions if _is_repeatable(each)]
        reload = USUAL_PRICES.reload * min(each.reload for each in costs) / len(parts)
        store = USUAL_PRICES.spill * min(e.spill for e in costs) / len(parts)
        for part in parts:
            if (class_id, part.lanes) not in self._shapes:
                shape = self._capacity.bank_of(class_id), self._capacity.width(class_id, part.lanes)
                self._shapes[class_id, part.lanes] = shape
            bank, width = self._shapes[class_id, part.lanes]
            is_lost = len(parts) > 1 and any(_discards(e, reg, part, function) for e in definitions)
            if width and bank >= 0 and 0 not in part.live_in and not is_lost:
                is_whole = len(parts) == 1
                yield _Value(reg, class_id, part, bank, width, is_whole, reload, store, repeats)

    def _repeat(self, origin: Instruction, parts: int) -> _Repeat:
        liveness = self._liveness
        price = USUAL_PRICES.cheap_remat if is_cheap(origin) else USUAL_PRICES.costly_remat
        regs = [each.reg for each in origin.operands if each.reg < 0]
        definitions = [each for reg in regs for each in liveness.mentions[reg] if each.defines(reg)]
        availability = Availability(liveness.indexes, origin, definitions)
        return _Repeat(price / parts, availability, [liveness.of_register(e) for e in regs[1:]])

    def _add_block(self, block: Block, entering: list[_Value]) -> None:
        program, self._live = self._program, {}
        start = self._liveness.indexes.block_starts[block.id]
        for value in entering:
            self._open_gap(value, program.variable(), block, start)
            if block.kind == mi.PLAIN:
                self._enter(value, block)
        if block.entry_mask >= 0:
            self._limit_across(self._function.masks[block.entry_mask])
        self._limit({})
        for instruction in block.instructions():
            if not instruction.flags & mi.DEBUG:
                self._add_instruction(block, instruction)
        for value in (each for bank in self._live.values() for each in bank):
            held, stored = self._end_of(value, block.id)
            self._pay(value.price, [held], [value.held])
            program.at_most([(stored, 1), (value.stored, -1)], 0)

    def _enter(self, value: _Value, block: Block) -> None:
        ends = [self._end_of(value, source) for source in block.predecessors]
        for held, _ in ends:
            self._program.at_most([(value.held, 1), (held, -1)], 0)
        self._pay(value.store * block.frequency, [value.stored], [stored for _, stored in ends])

    def _end_of(self, value: _Value, block: int) -> tuple[int, int]:
        if block not in value.ends:
            value.ends[block] = self._program.variable(), self._program.variable()
        return value.ends[block]

    def _add_instruction(self, block: Block, instruction: Instruction) -> None:
        registers, program = self._function.registers, self._program
        after = self._liveness.indexes.after(instruction)
        read: list[_Value] = []
        written: list[_Value] = []
        for reg in dict.fromkeys(each.reg for each in instruction.operands if each.reg < 0):
            for value in self._values[reg]:
                lanes = value.live.lanes
                reads = lanes_read(registers, instruction, reg) & lanes
                if (instruction.reads(reg) if value.is_whole else reads) and self._is_live(value):
                    read.append(value)
                if lanes_written(registers, instruction, reg) & lanes:
                    written.append(value)
        # One price may cover any number of slots there, and a copy within a slot has none.
        is_between_values = instruction.flags & mi.COPY and all(
            each.reg < 0 for each in instruction.operands[:2]
        )
        is_free = is_between_values or instruction.flags & mi.FOLDS_MANY
        is_plain_copy = is_between_values and len(read) == len(written) == 1 and read != written
        before = [(each.held, each.price) for each in read]

        self._limit(dict.fromkeys(_unfolded(instruction, read)))
        for value in read:
            if not is_free:
                program.offset += value.price
                program.costs[value.held] -= value.price
                value.reads.append((value.held, block.frequency))
            if not value.live.covers(after):
                del self._live[value.bank][value]
            elif value not in written:
                self._open_gap(value, value.stored, block, after)
        for value in written:
            self._live.get(value.bank, {}).pop(value, None)
        for operand in instruction.operands:
            if operand.kind == mi.MASK:
                self._limit_across(self._function.masks[operand.value])
        for value in written:
            if value.live.covers(after):
                store = 0.0 if is_free else value.store * block.frequency
                self._open_gap(value, program.variable(store), block, after)
        if is_plain_copy and read[0].is_whole and written[0].is_whole:
            self._add_copy(block, read[0], written[0], *before[0])
        self._limit(dict.fromkeys(_unfolded(instruction, written)))

    def _add_copy(
        self, block: Block, source: _Value, target: _Value, was_held: int, price: float
    ) -> None:
        """It is free if the two are in one register, or in one slot."""
        self._pay(
            price, [each.held for each in (source, target) if self._is_live(each)], [was_held]
        )
        if self._is_live(target) and not source.repeats:
            self._pay(target.store * block.frequency, [target.stored], [source.stored])

    def _is_live(self, value: _Value) -> bool:
        return value in self._live.get(value.bank, {})

    def _open_gap(self, value: _Value, stored: int, block: Block, position: int) -> None:
        value.held, value.stored = self._program.variable(), stored
        self._live.setdefault(value.bank, {})[value] = None
        prices = [
            each.price
            for each in value.repeats
            if all(live.covers(position) for live in each.inputs)
            and each.availability.reaches(block.id, position)
        ]
        value.price = min([value.reload, *prices]) * block.frequency
        if not prices:
            self._program.at_most([(value.held, -1), (stored, -1)], -1)

    def _pay(self, price: float, wanted: list[int], had: list[int]) -> None:
        """For as much as the most of `wanted` exceeds the least of `had`."""
        if price and had:
            move = self._program.variable(price)
            for more, less in product(wanted, had):
                self._program.at_most([(more, 1), (less, -1), (move, -1)], 0)

    def _limit(self, needed: dict[_Value, None]) -> None:
        """The `needed` values are in registers here, and the other live ones if they are held."""
        for bank in dict.fromkeys([*self._live, *(each.bank for each in needed)]):
            taken = sum(each.width for each in needed if each.bank == bank)
            others = [each for each in self._live.get(bank, ()) if each not in needed]
            self._add_limit(bank, others, taken, None)

    def _limit_across(self, mask: bytes) -> None:
        for bank, live in self._live.items():
            # A part may survive where the whole does not.
            kept = [each for each in live if each.is_whole]
            for value in kept:
                if not self._capacity.survives(value.class_id, mask):
                    self._program.at_most([(value.held, 1)], 0)
            self._add_limit(bank, kept, 0, mask)

    def _add_limit(self, bank: int, values: list[_Value], taken: int, mask: bytes | None) -> None:
        room = self._capacity.room(bank, mask)
        if taken + sum(each.width for each in values) <= room.free:
            return
        terms = [(each.held, float(each.width)) for each in values]
        ceiling = max(room.free - taken, -room.saved)
        if (row := (*terms, ceiling, room.saved)) in self._rows:
            return
        self._rows.add(row)
        most = self._capacity.room(bank).saved
        if bank not in self._saves:
            self._saves[bank] = self._program.variable(self._capacity.save_price, most)
        self._program.at_most([*terms, (self._saves[bank], -1)], ceiling)
        if room.saved < most:
            self._program.at_most(terms, ceiling + room.saved)


def _unfolded(instruction: Instruction, values: list[_Value]) -> Iterator[_Value]:
    """Those that the instruction cannot have in memory."""
    for value in () if instruction.flags & mi.COPY or _is_repeatable(instruction) else values:
        if not any(e.reg == value.reg and e.flags & _FOLDS for e in instruction.operands):
            yield value


def _is_repeatable(definition: Instruction) -> bool:
    return definition.flags & (mi.REMATERIALIZABLE | mi.RECOMPUTABLE) != 0


def _is_undefined(definition: Instruction) -> bool:
    if definition.flags & mi.COPY:
        return not definition.operands[1].reads
    return definition.flags & mi.IMPLICIT_DEF != 0


def _discards(
    definition: Instruction, reg: int, part: LiveRange, function: MachineFunction
) -> bool:
    registers = function.registers
    lost = lanes_written(registers, definition, reg, True)
    return lost & ~lanes_written(registers, definition, reg) & part.lanes != 0
