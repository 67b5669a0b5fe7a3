"""Writes programs that keep more values alive than there are registers, across all that troubles
an allocator: vectors, inline assembly, atomics, long jumps and exceptions.

A program has no undefined behaviour, and prints a checksum of all its values.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

from benchmarks.differential.machines import Machine
from benchmarks.differential.program import RandomProgram

PRELUDE = """\
#include "runtime.h"
typedef __UINT8_TYPE__ u8; typedef __UINT16_TYPE__ u16; typedef __UINT32_TYPE__ u32;
typedef __UINT64_TYPE__ u64; typedef __UINTPTR_TYPE__ word;
typedef u32 v4 __attribute__((vector_size(16))); typedef u8 v16 __attribute__((vector_size(16)));
typedef u64 v2 __attribute__((vector_size(16))); typedef u32 v8 __attribute__((vector_size(32)));
#define APART __attribute__((noinline)) static
static volatile u32 table[16];
static u8 shared8; static u32 shared32; static u64 shared64;
APART u32 stir(u32 x) { return table[x & 15] += x >> 3 ^ 0x9e3779b9; }
APART u32 peek(volatile u32 *cell) { return *cell += 5; }
APART u32 many(u32 a, u64 b, u8 c, u32 d, u64 e, u16 f, u32 g, u32 h, u64 i, u32 j) {
  return stir(a + (u32)b + c + d + (u32)(e >> 32) + f + (g ^ h) + (u32)i - j);
}
"""
_BUILTIN_JUMP = """\
static void *landing[5];
#ifdef REFERENCE
#define LEAVE return 0
#define UNLESS_LEFT(call) if (call) {}
#else
#define LEAVE __builtin_longjmp(landing, 1)
#define UNLESS_LEFT(call) if (!__builtin_setjmp(landing)) call;
#endif
APART int leap(u32 x, u32 y) {
  u32 a = stir(x), b = stir(y), c = stir(a + b);
  table[1] = a ^ b ^ c;
  if (x & 1) LEAVE;
  return 1;
}
"""
_LIBRARY = """\
#include <setjmp.h>
static jmp_buf place;
APART void jump(u32 x) { if (stir(x) & 1) longjmp(place, 1); }
APART u32 risk(u32 x) { if (stir(x) & 2) throw x + 1; return x >> 1; }
struct Guard { u32 kept; ~Guard() { stir(kept); } };
"""
_INTEGERS = ("u8", "u16", "u32", "u32", "u64", "u64", "word", "word")
_LANES = {"v4": 4, "v2": 2, "v16": 16, "v8": 8}
_ATOMICS = ("fetch_add", "fetch_nand", "fetch_max", "fetch_xor", "exchange_n")
_ORDERS = ("__ATOMIC_RELAXED", "__ATOMIC_ACQUIRE", "__ATOMIC_RELEASE", "__ATOMIC_SEQ_CST")


def pressure_program(seed: int, machine: Machine) -> RandomProgram:
    chance = random.Random(seed)
    is_hosted = machine.has_libraries and chance.random() < 0.4
    names = [f"f{index}" for index in range(chance.choice((1, 1, 2)))]
    parts = [PRELUDE, _BUILTIN_JUMP * machine.has_builtin_setjmp, _LIBRARY * is_hosted]
    parts += [_Function(chance, machine, is_hosted).text(name) for name in names]
    return RandomProgram("".join([*parts, main_calling(names)]), is_hosted)


def main_calling(names: Sequence[str], first: str = "") -> str:
    calls = "".join(f"    report(sum = {name}(sum + round));\n" for name in names)
    start = f"int main(void) {{\n  u32 sum = 1; {first}\n"
    return f"{start}  for (u32 round = 0; round < 6; round++) {{\n{calls}  }}\n  return 0;\n}}\n"


class _Function:
    def __init__(self, chance: random.Random, machine: Machine, is_hosted: bool) -> None:
        self._chance, self._machine = chance, machine
        self._labels = 0
        types = [*chance.choices(_INTEGERS, k=chance.randint(4, 34)), *["word"] * 4, "u32"]
        if machine.has_floats:
            types += chance.choices(("float", "double"), k=chance.choice((0, 4, 20, 36)))
        if "vectors" not in machine.lacks:
            count = chance.choice((0, 2, 18, 34) if machine.vector_constraint else (0, 0, 2))
            types += chance.choices(list(_LANES), (6, 2, 1, 1), k=count)
        self._types = {f"x{index}": each for index, each in enumerate(types)}
        kinds: dict[str, tuple[Callable[[int], str], bool]] = {
            "call": (self._call, True),
            "arguments": (self._many_arguments, True),
            "branch": (self._branch, True),
            "loop": (self._loop, True),
            "switch": (self._switch, True),
            "goto": (self._computed_goto, not is_hosted),
            "frame": (self._frame, True),
            "operands": (self._assembly_operands, True),
            "moves": (self._assembly_moves, bool(machine.move)),
            "clobbers": (self._assembly_clobbers, bool(machine.move)),
            "asm-goto": (self._assembly_goto, not is_hosted),
            "atomic": (self._atomic, machine.atomic_bits > 0),
            "exchange": (self._compare_and_exchange, machine.atomic_bits > 0),
            "builtin-setjmp": (self._builtin_setjmp, machine.has_builtin_setjmp),
            "setjmp": (self._setjmp, is_hosted),
            "try": (self._try, is_hosted),
        }
        usable = [kind for name, (kind, can) in kinds.items() if can and name not in machine.lacks]
        self._kinds = [self._loop, self._branch, *chance.sample(usable, min(len(usable), 5))]
        if self._builtin_setjmp in self._kinds and not machine.jumps_past_alloca:
            self._kinds = [each for each in self._kinds if each != self._frame]

    def text(self, name: str) -> str:
        starts = [self._declaration(each, at) for at, each in enumerate(self._types)]
        body = [self._statement(2) for _ in range(self._chance.randint(6, 16))]
        sums = [f"seed = (seed << 1 | seed >> 31) + {self._digest(each)};" for each in self._types]
        lines = "\n  ".join([*starts, *body, *sums, "return seed;"])
        return f"APART u32 {name}(u32 seed) {{\n  {lines}\n}}\n"

    def _declaration(self, name: str, at: int) -> str:
        kind, start = self._types[name], f"(table[{at % 16}] + seed + {at * 977})"
        if kind in _LANES:
            lanes = ", ".join(str(at + lane) for lane in range(_LANES[kind]))
            return f"{kind} {name} = ({kind}){{{lanes}}} + (u8){start};"
        if kind in ("float", "double"):
            return f"{kind} {name} = (int)({start} & 1023);"
        if self._chance.random() < 0.15:  # for rematerialisation
            constant = self._chance.getrandbits(self._chance.choice((6, 62)))
            return f"{kind} {name} = ({kind}){constant}ull;"
        return f"{kind} {name} = {start};"

    def _digest(self, name: str) -> str:
        kind = self._types[name]
        if kind in _LANES:
            lanes = range(0, _LANES[kind], max(_LANES[kind] // 4, 1))
            return "(u32)(" + " ^ ".join(f"{name}[{lane}]" for lane in lanes) + ")"
        if kind in ("float", "double"):
            return f"(u32)(int)({name} * 64)"
        return f"(u32)({name} ^ {name} >> 32)" if kind == "u64" else f"(u32){name}"

    def _of(self, *kinds: str, count: int = 1) -> list[str]:
        names = [name for name, kind in self._types.items() if kind in kinds]
        return self._chance.sample(names, min(count, len(names)))

    def _integer(self) -> str:
        return self._of(*_INTEGERS)[0]

    def _statement(self, depth: int) -> str:
        if depth and self._chance.random() < 0.6:
            return self._chance.choice(self._kinds)(depth - 1)
        return " ".join(self._arithmetic() for _ in range(self._chance.randint(1, 4)))

    def _block(self, depth: int) -> str:
        statements = [self._statement(depth) for _ in range(self._chance.randint(1, 3))]
        return "{ " + " ".join(statements) + " }"

    def _arithmetic(self) -> str:
        chance = self._chance
        name = chance.choice(list(self._types))
        kind, other, small = self._types[name], self._integer(), chance.randint(1, 7)
        [twin] = self._of(kind)
        if kind in _LANES:
            lane = chance.randrange(_LANES[kind])
            forms = [f"{name} += {twin} >> {small};", f"{name}[{lane}] ^= {other};"]
            return chance.choice([*forms, f"{name} ^= ~{twin} + 1;", f"{other} += {name}[{lane}];"])
        if kind in ("float", "double"):  # it stays below 2048
            addend = chance.choice([twin, *self._of("float"), f"(int)({other} & 1023)"])
            return f"{name} = {name} * 0.25f + {addend} * 0.5f + {small}.125f;"
        wide, third = f"(u32){other}" if kind != "u64" else f"(u64){other}", self._integer()
        operand = chance.choice(
            [
                *(f"{wide} >> {small}", f"{wide} * {third}", f"{wide} << ({third} & 15)"),
                *(f"{wide} / ({third} | 1)", f"{other} < {third} ? {wide} : {twin}"),
                f"{wide} ^ {chance.getrandbits(chance.choice((8, 32, 63)))}ull",
                self._digest(chance.choice(list(self._types))),
            ]
        )
        return f"{name} {chance.choice('+-^')}= {operand};"

    def _call(self, _depth: int) -> str:
        return f"{self._integer()} += stir({self._integer()});"

    def _many_arguments(self, _depth: int) -> str:
        arguments = [self._chance.choice((self._integer(), "10")) for _ in range(10)]
        return f"{self._integer()} ^= many({', '.join(arguments)});"

    def _branch(self, depth: int) -> str:
        condition = self._chance.choice(("{} & 4", "__builtin_expect({} % 4 == 1, 0)"))
        return (
            f"if ({condition.format(self._integer())}) {self._block(depth)} else {self._block(0)}"
        )

    def _loop(self, depth: int) -> str:
        return f"for (u32 n = ({self._integer()} & 3) + 1; n--;) {self._block(depth)}"

    def _switch(self, depth: int) -> str:
        cases = " ".join(
            f"case {case}: {self._block(depth if case < 2 else 0)}{' break;' * (case % 3 > 0)}"
            for case in range(6)
        )
        return f"switch ({self._integer()} & 7) {{ {cases} }}"

    def _label(self) -> str:
        self._labels += 1
        return f"label{self._labels}"

    def _computed_goto(self, _depth: int) -> str:
        first, second = self._label(), self._label()
        return (
            f"{{ static void *volatile places[] = {{&&{first}, &&{second}}};"
            f" goto *places[{self._integer()} & 1]; }}"
            f" {first}: {self._block(0)} {second}: {self._block(0)}"
        )

    def _frame(self, _depth: int) -> str:
        """A size at run time and a large alignment together need a base pointer."""
        cell = f"(volatile u32 *)__builtin_alloca(4 + 4 * ({self._integer()} & 3))"
        return (
            f"{{ volatile u32 *cell = {cell}; volatile u32 wide __attribute__((aligned(64))) = 3;"
            f" *cell = {self._integer()}; {self._integer()} += peek(cell) + peek(&wide); }}"
        )

    def _assembly_operands(self, _depth: int) -> str:
        [fixed] = self._chance.sample(self._machine.constraints.split(), 1)
        words = self._of("word", count=self._chance.randint(1, 3))
        operands = [f'"+{fixed if not at else "r"}"({name})' for at, name in enumerate(words)]
        if constraint := self._machine.vector_constraint:
            operands += [f'"+{constraint}"({name})' for name in self._of("v4", count=3)]
        return f'asm volatile("" : {", ".join(operands)});'

    def _assembly_moves(self, _depth: int) -> str:
        """The first result is written before the second input is read."""
        first, second = self._of("word", count=2)
        moves = [self._machine.move.format(to=f"%{to}", of=f"%{to + 2}") for to in (0, 1)]
        inputs = ", ".join(f'"r"({name})' for name in self._of("word", count=2))
        text = "\\n".join(moves)
        return (
            f'asm volatile("{text}" : "=&r"({first}), "=r"({second}) : {inputs}); {first} += seed;'
        )

    def _assembly_clobbers(self, _depth: int) -> str:
        known = self._machine.clobbers.split()
        lost = self._chance.sample(known, self._chance.randint(1, len(known) - 1))
        text = "\\n".join(self._machine.move.format(to=each, of="%0") for each in lost)
        names = ", ".join(f'"{each.removeprefix("%%")}"' for each in lost)
        return f'asm volatile("{text}" :: "r"({self._of("word")[0]}) : {names});'

    def _assembly_goto(self, _depth: int) -> str:
        label = self._label()
        jump = f'asm goto("" :: "r"({self._of("word")[0]}) :: {label});'
        return f"{jump} {self._block(0)} {label}: {self._block(0)}"

    def _shared(self) -> tuple[str, str]:
        bits = self._chance.choice(
            [each for each in (8, 32, 64) if each <= self._machine.atomic_bits]
        )
        return f"u{bits}", f"&shared{bits}"

    def _atomic(self, _depth: int) -> str:
        kind, cell = self._shared()
        operation, order = self._chance.choice(_ATOMICS), self._chance.choice(_ORDERS)
        value = self._chance.choice((self._integer(), "77"))
        return f"{self._integer()} += __atomic_{operation}({cell}, ({kind}){value}, {order});"

    def _compare_and_exchange(self, depth: int) -> str:
        kind, cell = self._shared()
        order, result = self._chance.choice(_ORDERS), self._integer()
        return (
            f"{{ {kind} seen = *{cell} + ({self._integer()} & 1);"
            f" if (__atomic_compare_exchange_n({cell}, &seen, {self._integer()}, 0, {order}, 0))"
            f" {self._block(depth)} {result} += seen; }}"
        )

    def _builtin_setjmp(self, _depth: int) -> str:
        return f"UNLESS_LEFT(leap({self._integer()}, {self._integer()})) else {self._block(0)}"

    def _setjmp(self, _depth: int) -> str:
        """Nothing that outlives the jump changes before it."""
        values = self._of(*_INTEGERS, count=12)
        loads = " ".join(f"u32 t{at} = stir({name});" for at, name in enumerate(values))
        total = " + ".join(f"t{at}" for at in range(len(values)))
        return f"if (!setjmp(place)) {{ {loads} jump({total}); }} else {self._block(0)}"

    def _try(self, _depth: int) -> str:
        risks = " ".join(
            f"{self._block(0)} {self._integer()} += risk({self._integer()});" for _ in range(2)
        )
        return (
            f"try {{ Guard guard{{(u32){self._integer()}}}; {risks} }}"
            f" catch (u32 thrown) {{ {self._integer()} ^= thrown; {self._block(0)} }}"
        )
