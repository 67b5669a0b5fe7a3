"""Plans which values wait in memory, in a loop or a block that needs more registers than there are.

Within a block the next use of each value is known, so Belady's rule applies: where registers run
out, the value that is needed last leaves. A *gap* is the stretch between two accesses to a value.
With two registers:

    %0   D-----------U
    %1     D---U             at %2's definition %0's gap has furthest to go, and is put in memory
    %2       D---U

A gap's length is weighed against its price, so a constant or a value that is spilled already goes
sooner. All of a value's gaps that touch the ends of blocks are one gap, since no code can stand on
an edge. In a loop that is the gap which runs round the back edge.

Instruction N has two points: 2N, where it reads, and 2N + 1, where it writes.
"""

from __future__ import annotations

from typing import Final

from passmgr.analysis.pressure import RegisterBanks
from passmgr.cost.prices import CrowdedPrices
from passmgr.machine.instruction import (
    FOLDS_CONSTANT,
    FOLDS_SLOT,
    MASK,
    TERMINATOR,
    Instruction,
)

_NEVER: Final = 1e30  # as a price: the value cannot be in memory


class Value:
    def __init__(self, reg: int, bank: int, width: int, reload: float, store: float) -> None:
        self.reg: Final = reg
        self.bank: Final = bank
        self.width: Final = width  # in registers
        self.reload: Final = reload  # the price, each time that it runs
        self.store: Final = store


def value_of(
    banks: RegisterBanks,
    reg: int,
    class_id: int,
    constant: Instruction | None,
    prices: CrowdedPrices | None,
    bias: float = 1.0,
) -> Value | None:
    """None if its class has no bank. Without prices it cannot be spilled."""
    bank, width = banks.of_class[class_id]
    if bank < 0:
        return None
    if prices is None:
        return Value(reg, bank, width, _NEVER * 1e9, 0.0)
    if constant is None:
        return Value(reg, bank, width, bias * prices.reload, bias * prices.spill)
    return Value(reg, bank, width, bias * prices.remat(constant), 0.0)


class Stretch:
    """A block, in the order that is to be judged and without its debug instructions."""

    def __init__(self, instructions: list[Instruction], frequency: float, live_out: set[int]):
        self.instructions: Final = instructions
        self.frequency: Final = frequency
        self.live_out: Final = live_out


class _Store:
    """After one definition. It serves all gaps up to the next."""

    def __init__(self, price: float) -> None:
        self.price: Final = price
        self.users = 0


class _Gap:
    def __init__(self, value: Value, reader: int) -> None:
        self.value: Final = value
        self.reader: Final = reader  # the id of the instruction at its end; -1 for the outer gap
        self.ranges: Final[list[int]] = []  # start, end, start, ...
        self.reloads = 0.0  # their price
        self.stores: Final[list[_Store]] = []
        self.is_in_memory = False
        self.folds: Final[list[_Fold]] = []

    def price(self) -> float:
        """What it adds, or has added, to the plan."""
        price, own = self.reloads, int(self.is_in_memory)
        for store in self.stores:
            if store.users == own:
                price += store.price
        return price

    def set_in_memory(self, is_in_memory: bool) -> None:
        self.is_in_memory = is_in_memory
        for store in self.stores:
            store.users += 1 if is_in_memory else -1


class _Fold:
    """An access that needs no register if the gaps around it are in memory."""

    def __init__(self, before: _Gap, start: int, end: int) -> None:
        self.before: Final = before
        self.after: _Gap | None = None
        self.start: Final = start
        self.end: Final = end
        self.is_made = False


class _Bank:
    def __init__(self, size: int, length: int) -> None:
        self.excess: Final = [-size] + [0] * length  # at first its changes from point to point
        self.gaps: Final[list[_Gap]] = []
        self.folds: Final[dict[int, list[_Fold]]] = {}  # by point

    def need(self, start: int, end: int, width: int) -> None:
        self.excess[start] += width
        self.excess[end] -= width


class NextUsePlan:
    """`crossing` is how often control enters the stretches. Other registers are left out."""

    def __init__(
        self,
        banks: RegisterBanks,
        values: dict[int, Value],
        stretches: list[Stretch],
        crossing: float,
    ) -> None:
        self.cost = 0.0
        self.crowded_banks: Final[set[int]] = set()
        self.in_memory_before: Final[set[tuple[int, int]]] = set()  # register and instruction
        self.in_memory_outside: Final[set[int]] = set()  # the registers whose outer gap is
        self._tables: Final = banks
        self._values: Final = values
        self._crossing: Final = crossing
        self._length: Final = 2 * sum([len(each.instructions) for each in stretches])
        self._banks: Final[dict[int, _Bank]] = {}
        self._outer: Final[dict[int, _Gap]] = {}
        self._last_stores: Final[dict[int, _Store]] = {}
        self._carried: Final[list[_Gap]] = []  # those whose definition is in an earlier block
        start = 0
        for stretch in stretches:
            self._add_values(stretch, start)
            start += 2 * len(stretch.instructions)
        for gap in self._carried:
            if gap.value.reg in self._last_stores:
                gap.stores.append(self._last_stores[gap.value.reg])
        start = 0
        for stretch in stretches:
            self._add_fixed_registers(stretch, start)
            start += 2 * len(stretch.instructions)
        for number, bank in self._banks.items():
            self._plan(number, bank)

    def _bank_of(self, value: Value) -> _Bank:
        bank = self._banks.get(value.bank)
        if bank is None:
            bank = self._banks[value.bank] = _Bank(self._tables.sizes[value.bank], self._length)
        return bank

    def _outer_gap(self, value: Value) -> _Gap:
        gap = self._outer.get(value.reg)
        if gap is None:
            gap = self._outer[value.reg] = _Gap(value, -1)
            gap.reloads = 0.5 * (value.reload + value.store) * self._crossing
            self._bank_of(value).gaps.append(gap)
        return gap

    def _add_values(self, stretch: Stretch, first: int) -> None:
        free_from: dict[int, int] = {}  # by register, the point after its last access
        stores: dict[int, _Store] = {}
        open_folds: dict[int, _Fold] = {}
        point = first
        for instruction in stretch.instructions:
            seen: list[int] = []
            for operand in instruction.operands:
                value = self._values.get(operand.reg)
                if value is None or value.reg in seen:
                    continue
                reg, bank = value.reg, self._bank_of(value)
                seen.append(reg)
                reads, writes = instruction.reads(reg), instruction.defines(reg)
                if not reads and not writes:
                    continue
                start, end = point if reads else point + 1, point + 2 if writes else point + 1
                bank.need(start, end, value.width)
                fold = open_folds.pop(reg, None)
                if reads:
                    if reg in free_from:
                        gap = _Gap(value, instruction.id)
                        bank.gaps.append(gap)
                        if reg in stores:
                            gap.stores.append(stores[reg])
                        else:
                            self._carried.append(gap)
                    else:
                        gap = self._outer_gap(value)
                    self._extend(gap, free_from.get(reg, first), point, fold)
                    is_fixed = instruction.flags & TERMINATOR != 0
                    gap.reloads += _NEVER if is_fixed else value.reload * stretch.frequency
                    if operand.flags & (FOLDS_SLOT | FOLDS_CONSTANT):
                        open_folds[reg] = _Fold(gap, start, end)
                        gap.folds.append(open_folds[reg])
                        bank.folds.setdefault(point, []).append(open_folds[reg])
                if instruction.flags & TERMINATOR:
                    self._outer_gap(value).reloads += _NEVER
                if writes:
                    stores[reg] = self._last_stores[reg] = _Store(value.store * stretch.frequency)
                free_from[reg] = end
            point += 2
        for reg in sorted(stretch.live_out):
            if reg in self._values:
                gap = self._outer_gap(self._values[reg])
                self._extend(gap, free_from.get(reg, first), point, open_folds.get(reg))
                if reg in stores:
                    gap.stores.append(stores[reg])

    def _extend(self, gap: _Gap, start: int, end: int, fold_before: _Fold | None) -> None:
        if start < end:
            gap.ranges.extend([start, end])
            self._bank_of(gap.value).need(start, end, gap.value.width)
        if fold_before is not None:
            fold_before.after = gap
            gap.folds.append(fold_before)

    def _add_fixed_registers(self, stretch: Stretch, first: int) -> None:
        tables = self._tables
        read_at: dict[int, int] = {}  # by plain register, the point after its last read
        point = first + 2 * len(stretch.instructions)
        for instruction in reversed(stretch.instructions):
            point -= 2
            written: set[int] = set()
            for operand in instruction.operands:
                if operand.kind == MASK:
                    written.update(tables.clobbered_by(operand.value))
                elif operand.reg > 0 and operand.is_def:
                    written.update(tables.plain_under(operand.reg))
            for plain in written:
                self._need_fixed(plain, point + 1, read_at.pop(plain, point + 2))
            for operand in instruction.operands:
                if operand.reg > 0 and operand.reads:
                    for plain in tables.plain_under(operand.reg):
                        read_at.setdefault(plain, point + 1)
        for plain, end in read_at.items():
            self._need_fixed(plain, first, end)

    def _need_fixed(self, plain: int, start: int, end: int) -> None:
        bank = self._banks.get(self._tables.bank_of_plain[plain])
        if bank is not None:
            bank.need(start, end, 1)

    def _plan(self, number: int, bank: _Bank) -> None:
        excess = bank.excess
        for point in range(1, len(excess)):
            excess[point] += excess[point - 1]
        if max(excess) <= 0:
            return
        self.crowded_banks.add(number)
        _choose_gaps(bank)
        _restore_needless(bank)
        for gap in bank.gaps:
            if gap.is_in_memory:
                self.cost += gap.price()
                gap.set_in_memory(False)  # so that a shared store is counted once, with the last
                if gap.reader < 0:
                    self.in_memory_outside.add(gap.value.reg)
                else:
                    self.in_memory_before.add((gap.value.reg, gap.reader))


def _choose_gaps(bank: _Bank) -> None:
    """From the first point to the last, until the rest fits."""
    excess = bank.excess
    crowded_before = [0]  # by point, how many of the earlier ones lack registers
    for lacking in excess:
        crowded_before.append(crowded_before[-1] + int(lacking > 0))
    starting: dict[int, list[_Gap]] = {}
    for gap in bank.gaps:
        for at in range(0, len(gap.ranges) if gap.reloads < _NEVER else 0, 2):
            starting.setdefault(gap.ranges[at], []).append(gap)
    open_gaps: list[_Gap] = []
    for point in range(len(excess)):
        open_gaps.extend(starting.get(point, []))
        if excess[point] <= 0:
            continue
        open_gaps = [each for each in open_gaps if not each.is_in_memory and _covers(each, point)]
        folds = bank.folds.get(point, [])
        while excess[point] > 0:
            if _try_fold(excess, folds):
                folds = []  # an instruction takes one memory operand
                continue
            choices = open_gaps + [
                each.after for each in folds if each.before.is_in_memory and each.after is not None
            ]
            best, best_merit = None, 0.0
            for gap in choices:
                if not gap.is_in_memory and gap.reloads < _NEVER:
                    merit = _relief(gap, point, crowded_before) / (gap.price() + 1e-9)
                    if best is None or merit > best_merit:
                        best, best_merit = gap, merit
            if best is None:
                break
            best.set_in_memory(True)
            _shift(excess, best.ranges, -best.value.width)


def _covers(gap: _Gap, point: int) -> bool:
    for at in range(0, len(gap.ranges), 2):
        if gap.ranges[at] <= point < gap.ranges[at + 1]:
            return True
    return False


def _relief(gap: _Gap, point: int, crowded_before: list[int]) -> float:
    """How many crowded points from here on it frees a register for. Length decides a tie."""
    relief = 0.0
    for at in range(0, len(gap.ranges), 2):
        start, end = max(gap.ranges[at], point), gap.ranges[at + 1]
        if start < end:
            relief += crowded_before[end] - crowded_before[start] + 1e-4 * (end - start)
    return relief


def _try_fold(excess: list[int], folds: list[_Fold]) -> bool:
    for fold in folds:
        if fold.before.is_in_memory and (fold.after is None or fold.after.is_in_memory):
            fold.is_made = True
            _shift(excess, [fold.start, fold.end], -fold.before.value.width)
            return True
    return False


def _restore_needless(bank: _Bank) -> None:
    """A later choice may have made room for an earlier one. The most expensive come back first."""
    chosen = [(-gap.price(), at) for at, gap in enumerate(bank.gaps) if gap.is_in_memory]
    for _, at in sorted(chosen):
        gap = bank.gaps[at]
        folds = [each for each in gap.folds if each.is_made]
        ranges = list(gap.ranges)
        for fold in folds:
            ranges.extend([fold.start, fold.end])
        if _fits(bank.excess, ranges, gap.value.width):
            gap.set_in_memory(False)
            _shift(bank.excess, ranges, gap.value.width)
            for fold in folds:
                fold.is_made = False


def _fits(excess: list[int], ranges: list[int], width: int) -> bool:
    for at in range(0, len(ranges), 2):
        for point in range(ranges[at], ranges[at + 1]):
            if excess[point] + width > 0:
                return False
    return True


def _shift(excess: list[int], ranges: list[int], change: int) -> None:
    for at in range(0, len(ranges), 2):
        for point in range(ranges[at], ranges[at + 1]):
            excess[point] += change
