"""Runs a real function of the stage `vgpr` on a wave of four lanes, as it was and as it is.

It knows nothing of bypasses or of the checker. Masks are computed as the code computes them, from
random comparisons; each other result is a word that nothing else gives.
"""

import random
from operator import and_, or_, xor

from passmgr.machine import instruction as mi
from passmgr.machine.target import preserves

LANES = range(4)
FULL = 15
BLOCK_LIMIT = 300
_LOGIC = {
    "AND": and_,
    "OR": or_,
    "XOR": xor,
    "ANDN2": lambda first, second: first & ~second,
    "ORN2": lambda first, second: (first | ~second) & FULL,
}


def first_wrong_read(function, runs):
    """The first instruction at which an active lane reads another word than before allocation."""
    return next(filter(None, (_Wave(function, seed).run() for seed in range(runs))), None)


class _Wave:
    def __init__(self, function, seed):
        self.function, self.registers = function, function.registers
        self.baseline = function.baseline
        self.random = random.Random(seed)
        self.exec_unit = self.registers.units[self.registers.named("exec_lo")][0]
        self.scalars = {self.exec_unit: FULL}  # by the first unit of a register
        self.before, self.after = {}, {}  # words, by cell and lane
        self.time = 0
        self.before_whole_wave = None  # the lanes whose values count while all are on

    @property
    def active(self):
        return [lane for lane in LANES if self.scalars[self.exec_unit] >> lane & 1]

    def run(self):
        block = self.function.blocks[0]
        for _ in range(BLOCK_LIMIT):
            for step in self.steps(block):
                if self.execute(step) is False:
                    return step
            successor = self.successor(block)
            if successor is None:
                break
            block = self.function.blocks[successor]
        return None

    def steps(self, block):
        """Its instructions, and the erased ones where they stood."""
        waiting = [self.function.instructions[id] for id in self.baseline.order[block.id]]
        for step in block.instructions():
            while waiting and waiting[0].block < 0:
                yield waiting.pop(0)
            if waiting and waiting[0] is step:
                waiting.pop(0)
            yield step
        yield from waiting

    def successor(self, block):
        for step in block.instructions():
            targets = [each.value for each in step.operands if each.kind == mi.BLOCK]
            if not targets:
                continue
            if step.opcode.endswith(("EXECZ", "EXECNZ", "WATERFALL_LOOP")):
                is_taken = step.opcode.endswith("EXECZ") != bool(self.active)
            else:
                is_taken = step.opcode == "S_BRANCH" or self.random.random() < 0.5
            if is_taken:
                return targets[0]
        return block.id + 1 if block.id + 1 in block.successors else None

    def execute(self, step):
        if step.flags & mi.DEBUG:
            return True
        self.time += 1
        is_original = step.id < len(self.baseline.operands)
        old = self.baseline.operands[step.id] if is_original else ()
        new = step.operands if step.block >= 0 else ()
        if is_original and new and not step.flags & mi.COPY and not self.reads_agree(old, new):
            return False
        self.move_or_define(step, old, self.before)
        self.move_or_define(step, new, self.after)
        if is_original:
            self.execute_scalar(step.opcode.removesuffix("_term"), old)
        return True

    def reads_agree(self, old, new):
        for was, now in zip(old, new, strict=True):
            if was.reg < 0 and was.reads and not was.is_def:
                for first, second in zip(self.cells(was), self.cells(now), strict=True):
                    for lane in (
                        self.active if self.before_whole_wave is None else self.before_whole_wave
                    ):
                        word = self.before.get((first, lane))
                        if word is not None and word != self.after.get((second, lane)):
                            return False
        return True

    def move_or_define(self, step, operands, words):
        if step.flags & mi.COPY and operands:
            sources = self.cells(operands[1], like=operands[0])
            targets = self.cells(operands[0], like=operands[1])
            moved = {
                (target, lane): self.read(words, operands[1], source, lane)
                for target, source in zip(targets, sources, strict=False)
                for lane in self.active
            }
            self.discard(operands[0], words)
            words.update(moved)
            return
        source = step.origin if step.origin >= 0 else step.id
        time = 0 if step.flags & mi.REMATERIALIZABLE else self.time
        for operand in operands:
            if operand.kind == mi.MASK:
                self.clobber(self.function.masks[operand.value], words)
        for index, operand in enumerate(operands):
            if (
                operand.is_def
                and operand.reg
                and not (step.flags & mi.IMPLICIT_DEF and words is self.after)
            ):
                self.discard(operand, words)
                for offset, cell in enumerate(self.cells(operand)):
                    for lane in self.active:
                        is_defined = not step.flags & mi.IMPLICIT_DEF
                        words[cell, lane] = (source, index, time, offset) if is_defined else None

    def read(self, words, operand, cell, lane):
        if operand.reg > 0 and self.registers.names[operand.reg][:4] not in ("vgpr", "agpr"):
            return ("scalar", self.time, cell)
        return words.get((cell, lane)) if operand.reads else None

    def discard(self, definition, words):
        if definition.reg < 0 and definition.flags & mi.UNDEF:
            for cell in self.cells(mi.Operand.register(definition.reg)):
                for lane in self.active:
                    words[cell, lane] = None

    def clobber(self, mask, words):
        bank = [*self.registers.class_named("av_32").members]
        lost = {u for reg in bank if not preserves(mask, reg) for u in self.registers.units[reg]}
        for cell, lane in [key for key in words if key[0] in lost and key[1] in self.active]:
            words[cell, lane] = None

    def cells(self, operand, like=None):
        """One for each 16 bits."""
        if operand.kind == mi.SLOT:
            count = len(self.cells(like)) if like.kind != mi.SLOT else 64
            return [("slot", operand.value, offset) for offset in range(count)]
        if operand.reg > 0:
            return self.registers.units[self.registers.subregister(operand.reg, operand.sub)]
        member = min(self.registers.classes[self.baseline.classes[~operand.reg]].members)
        whole = self.registers.units[member]
        part = self.registers.units[self.registers.subregister(member, operand.sub)]
        return [(operand.reg, whole.index(unit)) for unit in part]

    def execute_scalar(self, opcode, operands):
        results = [self.units(each) for each in operands if each.is_def and each.reg > 0]
        inputs = [each for each in operands if not each.is_def]
        mask, words = self.scalars[self.exec_unit], opcode.split("_")
        if opcode.startswith("SI_SPILL_S32_TO_VGPR"):
            self.scalars[operands[0].reg, inputs[1].value] = self.scalar(inputs[0])
        elif opcode.startswith("SI_RESTORE_S32_FROM_VGPR"):
            self.scalars[results[0][0]] = self.scalars.get((inputs[0].reg, inputs[1].value), 0)
        elif opcode == "COPY" and operands[0].reg > 0 and inputs[0].reg > 0:
            values = [self.scalars.get(unit, 0) for unit in self.units(inputs[0])]
            self.scalars.update(zip(results[0], values, strict=False))
        elif opcode.startswith(("S_MOV_B", "EXIT_STRICT")):
            self.scalars[results[0][0]] = self.scalar(inputs[0])
            if opcode.startswith("EXIT"):
                self.before_whole_wave = None
        elif opcode.startswith("ENTER_STRICT"):
            self.before_whole_wave = self.active
            self.scalars.update({results[0][0]: mask, self.exec_unit: FULL})
        elif words[0] == "S" and words[1] in _LOGIC and "SAVEEXEC" in words:
            result = _LOGIC[words[1]](self.scalar(inputs[0]), mask)
            self.scalars.update({results[0][0]: mask, self.exec_unit: result})
        elif words[0] == "S" and words[1] in _LOGIC:
            self.scalars[results[0][0]] = _LOGIC[words[1]](*map(self.scalar, inputs[:2]))
        elif opcode not in ("COPY", "KILL"):
            for units in results:
                self.scalars[units[0]] = self.random.randrange(16) & (
                    mask if words[0] == "V" else FULL
                )

    def scalar(self, operand):
        if operand.reg > 0:
            return self.scalars.get(self.units(operand)[0], 0)
        return operand.value & FULL

    def units(self, operand):
        return self.registers.units[self.registers.subregister(operand.reg, operand.sub)]
