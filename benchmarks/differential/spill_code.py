"""Writes programs that test what is believed of spill code: that a fold keeps an instruction's
meaning, that a slot outlasts a long jump, that LLVM's later passes keep a reload, and that a call
preserves the registers of its mask.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from benchmarks.differential.machines import Machine
from benchmarks.differential.pressure import PRELUDE, main_calling
from benchmarks.differential.program import RandomProgram

_CONVERSIONS = (
    *(f"(word)(__INT{bits}_TYPE__){{0}}" for bits in (8, 16, 32, 32, 32)),
    *(f"(word)(u{bits}){{0}}" for bits in (8, 16, 32)),
    "(word)(int)((u32){0} + (u32){1})",
    "(word)((u32){0} >> 3)",
    "(word)(u8)({0} >> 8)",
    "(word)((int){0} < (int){1})",
)


def _program(parts: Sequence[str], is_hosted: bool = False, *flags: str) -> RandomProgram:
    text = "\n".join([PRELUDE, *parts, main_calling(["f"])])
    return RandomProgram(text, is_hosted, flags, needs_reference=True)


def _digest(names: Sequence[str]) -> str:
    sums = (f"seed = seed * 33 + (u32){x} + (u32)((u64){x} >> 32);" for x in names)
    return " ".join([*sums, "return seed;"])


def fold_program(chance: Random, machine: Machine) -> RandomProgram:
    """Values with all their bits set are narrowed and extended, while most of them are spilled."""
    names = [f"x{at}" for at in range(chance.randint(12, 40))]
    lines = [f"word {x} = wide(seed + {at});" for at, x in enumerate(names)]
    lines.append("for (u32 n = (seed & 1) + 1; n--;) {")
    for x in names:
        lines.append(f"{x} = {chance.choice(_CONVERSIONS).format(x, chance.choice(names))};")
        lines.append(chance.choice(("", "stir(n);")))
    for x in chance.sample(names, len(names)):
        lines.append(f"cell = {x}; {x} += wide(n) ^ cell;")
    lines += ["}", _digest(names)]
    parts = [
        "static volatile word cell;",
        "APART word wide(u32 x) { return (word)((u64)stir(x) << 32 | stir(~x)) ^ cell; }",
        "APART u32 f(u32 seed) {",
        *lines,
        "}",
    ]
    return _program(parts)


# The reference leaves the loop by a return value.
_JUMPS = """\
#ifdef REFERENCE
#define LEAVE return 1
#define NOT_LEFT 1
#define VALIDATE if (validate()) break
#else
#define LEAVE {leave}
#define NOT_LEFT !{set}
#define VALIDATE validate()
#endif
static volatile u32 rounds;
APART int validate(void) {{ if (!rounds--) LEAVE; return 0; }}
"""
_BUILTIN_JUMPS = "static void *place[5];\n" + _JUMPS.format(
    leave="__builtin_longjmp(place, 1)", set="__builtin_setjmp(place)"
)
_LIBRARY_JUMPS = "#include <setjmp.h>\nstatic jmp_buf place;\n" + _JUMPS.format(
    leave="longjmp(place, 1)", set="setjmp(place)"
)


def long_jump_program(chance: Random, machine: Machine) -> RandomProgram | None:
    """Each round of a loop computes new values, and takes them only if no jump comes first.

    So no variable that is read after the jump changes between the `setjmp` and the jump.
    """
    ways = [_LIBRARY_JUMPS] * machine.has_libraries + [_BUILTIN_JUMPS] * machine.has_builtin_setjmp
    if not ways:
        return None
    way, names = chance.choice(ways), [f"x{at}" for at in range(chance.randint(2, 30))]
    forms = ("stir({0})", "stir({0})", "{0} + stir({1})", "{0} * 3 + {1}", "{0} + 7")
    lines = [f"word {x} = stir(seed + {at});" for at, x in enumerate(names)]
    loops = chance.randint(1, 2)
    for _ in range(1 if machine.merges_setjmps and way is _BUILTIN_JUMPS else loops):
        changed = chance.sample(names, chance.randint(1, len(names)))
        lines.append(f"rounds = {chance.choice(('1', '2', 'seed & 3'))}; while (NOT_LEFT) {{")
        for x in changed:
            lines.append(f"word next_{x} = {chance.choice(forms).format(x, chance.choice(names))};")
        lines += ["VALIDATE;", *(f"{x} = next_{x};" for x in changed), "}"]
    parts = [way, "APART u32 f(u32 seed) {", *lines, _digest(names), "}"]
    return _program(parts, way is _LIBRARY_JUMPS)


def fake_use_program(chance: Random, machine: Machine) -> RandomProgram | None:
    """Variables are kept alive for a debugger, where wide vectors make LLVM add VZEROUPPER."""
    if not machine.has_floats:
        return None
    names = [f"x{at}" for at in range(chance.randint(1, 5))]
    lines = [f"double {x} = {chance.choice(('0', '1', 'count'))};" for x in names]
    wide = chance.choice(("*room = (v8){0};", "*room += 1;"))
    lines.insert(chance.randint(0, len(lines)), wide)
    lines.append("for (u32 n = 0; n < count; n++) {")
    lines += [f"{x} += weigh({chance.choice(('n', *names))});" for x in names]
    lines += [chance.choice(("weigh(n);", f"weigh(n); {wide}")), "}"]
    result = chance.choice(names)
    lines.append(f"return {chance.choice((result, result, f'weigh({result})'))};")
    parts = [
        "APART double weigh(double x) { return (int)(stir((int)x) & 63); }",
        "__attribute__((weak)) double g(v8 *room, u32 count) {",
        *lines,
        "}",
        "static v8 room;",
        "APART u32 f(u32 seed) { return (int)g(&room, seed & 1) * 33 + (int)g(&room, 2); }",
    ]
    level = chance.choice((("-Og",), ("-Og",), ("-O2", "-fextend-variable-liveness")))
    return _program(parts, False, *level, *machine.wide_vectors.split())


def convention_program(chance: Random, machine: Machine) -> RandomProgram | None:
    """Values live across calls of each convention, whose callees use every register."""
    if not machine.conventions:
        return None
    kinds = chance.choices(("word", "word", "v4", "v2"), k=chance.randint(6, 40))
    crowd = range(36)
    parts = []
    for at, convention in enumerate(machine.conventions.split()):
        parts.append(f"__attribute__((weak, {convention})) u32 callee{at}(u32 x) {{")
        parts += [f"word w{n} = table[{n % 16}]; v4 q{n} = (v4){{0}} + table[1];" for n in crowd]
        parts += [f"table[x & 15] += w{n}; q0 ^= q{n} + table[2];" for n in crowd]
        parts.append("return q0[1] + x; }")
    parts.append("APART u32 f(u32 seed) {")
    parts += [
        f"{kind} x{at} = ({kind}){{{at}}} + table[{at % 16}];" for at, kind in enumerate(kinds)
    ]
    for _ in range(chance.randint(1, 5)):
        parts.append(f"seed += callee{chance.randrange(len(machine.conventions.split()))}(seed);")
        parts += [f"x{at} += seed;" for at in range(len(kinds)) if chance.random() < 0.3]
    names = [f"x{at}" if kind == "word" else f"x{at}[1]" for at, kind in enumerate(kinds)]
    return _program([*parts, _digest(names), "}"])
