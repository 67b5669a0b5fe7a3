"""Random functions for `pre_ra_toy`: few registers, written often, under changing masks."""

import random

VGPRS = {0: "vgpr_32", 1: "vgpr_32", 2: "vreg_64", 3: "vreg_128"}
AGPRS = {4: "agpr_32", 5: "agpr_32", 6: "areg_64", 7: "areg_128"}
MASKS = ["%8", "%9"]

_PARTS = {
    ("32", 1): [""],
    ("64", 1): [".sub0", ".sub1"],
    ("64", 2): [""],
    ("128", 1): [".sub0", ".sub1", ".sub2", ".sub3"],
    ("128", 2): [".sub0_sub1", ".sub1_sub2", ".sub2_sub3"],
    ("128", 4): [""],
}
_HALVES = [0, 1, -1, 2**31, -(2**31), 2**32 - 1, 0x12345678]
_SCC = "implicit-def $scc"


def random_function(seed):
    return _Writer(seed).text()


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.blocks = [[]]
        self.jumps = {}
        self.next_register = 10

    def text(self):
        for number, name in (VGPRS | AGPRS).items():
            self.emit(f"%{number}:{name} = V_ANY implicit $exec")
        for mask in MASKS:
            self.emit(f"{mask}:sreg_64 = S_MOV_B64 {self.random.choice([0, 5, 15])}")
        for _ in range(4):
            self.write()
        self.statements(9, depth=0)
        shown = [*AGPRS, *self.random.sample(list(VGPRS), 2)]
        self.emit("S_ENDPGM 0, " + ", ".join(f"implicit %{number}" for number in shown))
        lines = []
        for number, block in enumerate(self.blocks):
            following = {number + 1, self.jumps.get(number, number + 1)} - {len(self.blocks)}
            lines += [f"bb.{number}: -> {' '.join(map(str, sorted(following)))}", *block]
        return "\n".join(lines)

    def emit(self, line):
        self.blocks[-1].append(line)

    def new_block(self):
        self.blocks.append([])
        return len(self.blocks) - 1

    def branch(self, block, kind, target):
        self.jumps[block] = target
        reads = "$exec" if "EXEC" in kind else "undef $scc"
        self.blocks[block].append(f"S_CBRANCH_{kind} %bb.{target}, implicit {reads}")

    def scalar(self, definition, part=""):
        self.next_register += 1
        name = f"%{self.next_register}"
        self.emit(f"{'undef ' if part else ''}{name}{part}:sreg_64 = {definition}")
        return name

    def comparison(self):
        return self.scalar("V_CMP_EQ_U32_e64 %0, %1, implicit $exec")

    def part(self, bank, width):
        choices = [
            f"%{number}{part}"
            for number, name in bank.items()
            for part in _PARTS.get((name.split("_")[1], width), [])
        ]
        return self.random.choice(choices)

    def target(self, bank, width):
        part = self.part(bank, width)
        return f"undef {part}" if "." in part and self.random.random() < 0.1 else part

    def width(self):
        return self.random.choice([1, 1, 1, 2, 2, 4])

    def statements(self, count, depth):
        kinds = {self.write: 4, self.copy: 8, self.redefine: 2, self.change_mask: 3}
        kinds[self.constant] = 1
        for _ in range(count):
            if depth < 3 and self.random.random() < 0.2:
                self.random.choice([self.skip, self.loop, self.divergent_if, self.divergent_loop])(
                    lambda: self.statements(self.random.randint(1, 3), depth + 1)
                )
            else:
                self.random.choices(list(kinds), list(kinds.values()))[0]()

    def write(self):
        if self.random.random() < 0.5:
            width = self.width()
            self.emit(f"{self.target(AGPRS, width)} = COPY {self.part(VGPRS, width)}")
        else:
            source = self.part(VGPRS, 1) if self.random.random() < 0.9 else 7
            self.emit(f"{self.target(AGPRS, 1)} = V_ACCVGPR_WRITE_B32_e64 {source}, implicit $exec")

    def copy(self):
        width = self.width()
        target = self.target(AGPRS, width)
        self.emit(f"{target} = COPY {self.part(AGPRS, width)}")
        self.emit(f"S_NOP 0, implicit {target.split()[-1].split('.')[0]}")

    def redefine(self):
        bank = self.random.choice([VGPRS, VGPRS, AGPRS])
        self.emit(f"{self.target(bank, self.width())} = V_ANY implicit $exec")

    def change_mask(self):
        pick = self.random.choice
        target, first, second = (pick([*MASKS, "$exec"]) for _ in range(3))
        logic = pick(["AND", "OR", "XOR", "ANDN2"])
        forms = [
            f"{target} = S_MOV_B64 {pick([0, 3, 6, 15, first])}",
            f"{target} = COPY {first}",
            f"{target} = S_{logic}_B64 {first}, {second}, {_SCC}",
            f"$exec = S_{logic}_B64 $exec, {second}, {_SCC}",
            f"{pick(MASKS)} = S_{logic}_SAVEEXEC_B64 {pick(MASKS)}, implicit-def $exec, {_SCC},"
            " implicit $exec",
            f"{pick(MASKS)} = V_CMP_EQ_U32_e64 %0, %1, implicit $exec",
            f"{pick(MASKS)}.sub0 = S_MOV_B32 {pick([0, 15])}",
            f"$exec_lo = COPY {pick(MASKS)}.sub0",
        ]
        self.emit(pick(forms))

    def constant(self):
        pick = self.random.choice
        first, second = self.random.sample([".sub0", ".sub1"], 2)
        name = self.scalar(f"S_MOV_B32 {pick(_HALVES)}", first)
        if self.random.random() < 0.3:
            self.emit(f"S_NOP 0, implicit {name}{first}")
        self.emit(f"{name}{second} = S_MOV_B32 {pick(_HALVES)}")
        if self.random.random() < 0.3:
            self.emit(f"{name}{first} = {pick([f'COPY {name}{second}', 'S_MOV_B32 9'])}")
        self.emit(f"S_NOP 0, implicit {name}")

    def skip(self, body, kind="SCC1"):
        head = self.new_block() - 1
        body()
        self.branch(head, kind, self.new_block())

    def loop(self, body, kind="SCC1"):
        head = self.new_block()
        body()
        self.branch(self.new_block() - 1, kind, head)

    def divergent_if(self, body):
        condition = self.comparison()
        saved = self.scalar("COPY $exec, implicit-def $exec")
        taken = self.scalar(f"S_AND_B64 {saved}, {condition}, {_SCC}")
        others = self.scalar(f"S_XOR_B64 {taken}, {saved}, {_SCC}")
        self.emit(f"$exec = S_MOV_B64_term {taken}")
        self.skip(body, "EXECZ")
        if self.random.random() < 0.5:
            implicit = f"implicit-def $exec, {_SCC}, implicit $exec"
            others = self.scalar(f"S_OR_SAVEEXEC_B64 {others}, {implicit}")
            self.emit(f"$exec = S_XOR_B64_term $exec, {others}, {_SCC}")
            self.skip(body, "EXECZ")
        self.emit(f"$exec = S_OR_B64 $exec, {others}, {_SCC}")

    def divergent_loop(self, body):
        done = self.scalar("S_MOV_B64 0")

        def body_and_exit():
            body()
            self.emit(f"{done} = S_OR_B64 {self.comparison()}, {done}, {_SCC}")
            self.emit(f"$exec = S_ANDN2_B64_term $exec, {done}, {_SCC}")

        self.loop(body_and_exit, "EXECNZ")
        self.emit(f"$exec = S_OR_B64 $exec, {done}, {_SCC}")
