"""Runs a function of `pre_ra_toy` thread by thread, on a wave of four."""

import random
from operator import and_, or_, xor

from passmgr.machine import instruction as mi

THREADS = range(4)
FULL = 15
BLOCK_LIMIT = 40

_LOGIC = {"AND": and_, "OR": or_, "XOR": xor, "ANDN2": lambda first, second: first & ~second}


def behaves_like(original, rewritten, runs):
    """Whether each value that the original shows is shown by the other. None is undefined."""
    for seed in range(runs):
        expected, found = _Wave(original, seed).run(), _Wave(rewritten, seed).run()
        if len(expected) != len(found):
            return False
        if any(old is not None and old != new for old, new in zip(expected, found, strict=True)):
            return False
    return True


class _Wave:
    def __init__(self, function, seed):
        self.function = function
        self.random = random.Random(seed)
        self.exec = self.random.choice([FULL, FULL, 7, 13])
        self.words = {}  # by register and number: a scalar, or a value for each thread
        self.shown = []

    def run(self):
        block = 0
        for _ in range(BLOCK_LIMIT):
            following = block + 1
            for instruction in self.function.blocks[block].instructions():
                if instruction.opcode.startswith("S_CBRANCH"):
                    if self.takes(instruction.opcode):
                        following = instruction.operands[0].value
                else:
                    self.execute(instruction.opcode.removesuffix("_term"), instruction.operands)
            if following == len(self.function.blocks):
                break
            block = following
        return self.shown

    def takes(self, opcode):
        if "EXEC" in opcode:
            return (self.exec == 0) == opcode.endswith("EXECZ")
        return self.random.random() < 0.5

    def execute(self, opcode, operands):
        if opcode in ("S_NOP", "S_ENDPGM"):
            for operand in operands[1:]:
                for word in self.read(operand):
                    self.shown += word if isinstance(word, list) else [word]
            return
        target, *inputs = (each for each in operands if not each.flags & mi.IMPLICIT)
        if opcode in ("COPY", "V_ACCVGPR_WRITE_B32_e64", "S_MOV_B32") or "S_MOV_B64" in opcode:
            self.write(target, self.read(inputs[0]))
        elif opcode.startswith("V_CMP"):
            self.write(target, [self.random.getrandbits(4) & self.exec, 0])
        elif opcode.startswith("S_"):
            logic = _LOGIC[opcode.split("_")[1]]
            masks = [self.read(each)[0] for each in inputs]
            if "SAVEEXEC" in opcode:
                result, self.exec = self.exec, logic(masks[0], self.exec) & FULL
            else:
                result = logic(*masks)
            self.write(target, [result, 0])
        else:
            rows = [[self.random.getrandbits(32) for _ in THREADS] for _ in self.numbers(target)]
            self.write(target, rows)

    def class_of(self, operand):
        return self.function.registers.classes[self.function.classes[~operand.reg]]

    def numbers(self, operand):
        lanes = self.function.registers.index_lanes[operand.sub]
        return [n for n in range(self.class_of(operand).spill_size // 4) if lanes >> 2 * n & 3]

    def read(self, operand):
        if operand.kind == mi.IMMEDIATE:
            return [operand.value & 0xFFFF_FFFF, operand.value >> 32 & 0xFFFF_FFFF]
        if operand.reg > 0:
            return [self.exec, 0]
        nothing = None if self.class_of(operand).name.startswith("s") else [None for _ in THREADS]
        words = self.words if operand.reads else {}
        return [words.get((operand.reg, n), nothing) for n in self.numbers(operand)]

    def write(self, operand, values):
        if operand.reg > 0:
            low_half_only = self.function.registers.names[operand.reg] == "exec_lo"
            self.exec = self.exec & 12 | values[0] & 3 if low_half_only else values[0] & FULL
            return
        written = dict.fromkeys(range(4)) if operand.flags & mi.UNDEF else {}
        written.update(zip(self.numbers(operand), values, strict=False))
        for number, value in written.items():
            if not self.class_of(operand).name.startswith("s"):
                new = value if isinstance(value, list) else [value for _ in THREADS]
                old = self.words.get((operand.reg, number), [None for _ in THREADS])
                value = [new[t] if self.exec >> t & 1 else old[t] for t in THREADS]
            self.words[operand.reg, number] = value
