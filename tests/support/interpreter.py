"""Runs a toy function, before or after allocation: an oracle that shares nothing with the checker.

A register holds one word a unit. Each result is a word that no other execution of any instruction
gives, so two runs along one path agree exactly when every instruction reads the same words.
"""

import random
from collections import Counter

from passmgr.machine import instruction as mi
from passmgr.machine.instruction import LANDING_PAD, PLAIN
from passmgr.machine.target import preserves
from tests.support import toy

UNDEFINED = None
_WIDTHS = {toy.GPR: 2, toy.LOW: 2, toy.HALF: 1, toy.PAIR: 4, toy.STATUS: 1}
_WORDS = {toy.LO: [0], toy.HI: [1], toy.FIRST: [0, 1], toy.SECOND: [2, 3]}
_UNOBSERVED = mi.COPY | mi.REMATERIALIZABLE | mi.IMPLICIT_DEF


def run(function, path, block_limit=40):
    """What the instructions read, as (instruction, operand, word), along the path of this seed."""
    return _Machine(function, path).run(block_limit)


def first_difference(before, after, paths=8):
    """The first read of a defined word that allocation has changed, or None."""
    for path in range(paths):
        for expected, found in zip(run(before, path), run(after, path), strict=True):
            if expected[2] is not UNDEFINED and expected != found:
                return expected, found
    return None


class _Machine:
    def __init__(self, function, path):
        self.function = function
        self.registers = function.registers
        self.choices = random.Random(path)
        self.words = {}  # by unit, or by virtual register or slot and offset
        self.executions = Counter()
        self.reads = []

    def run(self, block_limit):
        block = self.function.blocks[0]
        for visit in range(block_limit):
            self.enter(block, visit)
            successor = self.run_block(block)
            if successor is None:
                break
            block = self.function.blocks[successor]
        return self.reads

    def enter(self, block, visit):
        listed = set()
        live_ins = block.live_ins + block.fixed_live_ins
        for reg, lanes in zip(live_ins[::2], live_ins[1::2], strict=True):
            pairs = zip(self.registers.units[reg], self.registers.unit_lanes[reg], strict=True)
            listed.update(unit for unit, unit_lanes in pairs if unit_lanes & (lanes or -1))
        for unit in set(range(self.registers.unit_count)) - listed:
            self.words[unit] = UNDEFINED
        if block.entry_mask >= 0:
            self.clobber(block.entry_mask)
        if visit == 0 or block.kind == LANDING_PAD:
            for reg in block.fixed_live_ins[::2]:
                for unit in self.registers.units[reg]:
                    self.words[unit] = ("incoming", visit, unit)

    def run_block(self, block):
        side_exit = self.function.side_exit(block)
        sideways = [id for id in block.successors if self.function.blocks[id].kind != PLAIN]
        onward = [id for id in block.successors if not side_exit or id not in sideways]
        for instruction in block.instructions():
            if instruction.flags & mi.DEBUG:
                continue
            self.execute(instruction)
            if instruction is side_exit and self.choices.random() < 0.4:
                return self.choices.choice(sideways)
            if instruction.flags & mi.TERMINATOR:
                onward += [each.value for each in instruction.operands if each.kind == mi.BLOCK]
        return self.choices.choice(onward) if onward else None

    def execute(self, instruction):
        source = instruction.id if instruction.origin < 0 else instruction.origin
        operands = instruction.operands
        originals = self.function.snapshot_operands
        known = originals[source] if source < len(originals) else operands
        is_derived = instruction.opcode == "DERIVE"
        if instruction.origin >= 0 and not is_derived:
            known = (known[0], *operands[1:])
        results = [index for index, operand in enumerate(operands) if operand.is_def]

        for index in results:
            if operands[index].flags & (mi.EARLY_CLOBBER | mi.TIED) == mi.EARLY_CLOBBER:
                self.write(known[index], operands[index], lambda _: UNDEFINED)
        inputs = {
            index: self.read(known[index], operand)
            for index, operand in enumerate(operands)
            if known[index].reads and not operand.is_def
        }
        if source < len(originals) and not instruction.flags & _UNOBSERVED and not is_derived:
            self.reads += [(source, index, word) for index in inputs for word in inputs[index]]
        for operand in operands:
            if operand.kind == mi.MASK:
                self.clobber(operand.value)

        self.executions[source] += 1
        time = 0 if instruction.flags & mi.REMATERIALIZABLE else self.executions[source]
        for index in results:
            if instruction.flags & mi.COPY:
                self.copy(known, operands, inputs.get(1, []))
            elif is_derived:
                self.write(known[index], operands[index], _derived(source, inputs))
            elif instruction.flags & mi.IMPLICIT_DEF:
                self.write(known[index], operands[index], lambda _: UNDEFINED)
            else:
                self.write(known[index], operands[index], _result(source, index, time))

    def copy(self, known, operands, words):
        if self.cells(known[0], operands[0]) != self.cells(known[1], operands[1]):
            self.write(known[0], operands[0], dict(enumerate(words)).get)

    def read(self, known, operand):
        cells = self.cells(known, operand)
        if operand.kind == mi.CONSTANT:
            return [_result(operand.value, 0, 0)(offset) for _, _, offset in cells]
        return [self.words.get(cell) if operand.reads else UNDEFINED for cell in cells]

    def write(self, known, operand, word_at):
        if known.reg < 0 and operand.sub and operand.flags & mi.UNDEF:
            # An atomic register is extended with zeros. The other half of a pair is forgotten, but
            # its physical register is not touched.
            is_pair = self.function.classes[~known.reg] == toy.PAIR
            if not is_pair or operand.reg < 0:
                for cell in self.cells(known, operand, whole=True):
                    self.words[cell] = UNDEFINED if is_pair else 0
        for offset, cell in enumerate(self.cells(known, operand)):
            self.words[cell] = word_at(offset)

    def cells(self, known, operand, whole=False):
        if operand.kind == mi.SLOT and operand.flags & mi.PORTION:
            return [(mi.SLOT, operand.value, n) for n in range(len(_WORDS[operand.sub]))]
        if operand.reg > 0:
            cells = self.registers.units[operand.reg]
        else:
            width = _WIDTHS[self.function.classes[~known.reg]] if known.reg < 0 else 4
            cells = [(operand.kind, operand.reg or operand.value, n) for n in range(width)]
        return [cells[n] for n in _WORDS[operand.sub]] if operand.sub and not whole else cells

    def clobber(self, mask):
        for reg, units in enumerate(self.registers.units):
            if len(units) == 1 and not preserves(self.function.masks[mask], reg):
                self.words[units[0]] = UNDEFINED


def _derived(instruction, inputs):
    words = tuple(word for each in inputs.values() for word in each)
    return lambda offset: UNDEFINED if UNDEFINED in words else (instruction, hash(words), offset)


def _result(instruction, operand, time):
    return lambda offset: (instruction, operand, time, offset)
