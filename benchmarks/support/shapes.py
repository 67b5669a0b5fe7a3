"""Writes programs of the shapes that generated code has, at any size. Each prints a checksum."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from benchmarks.support.generated import PRELUDE, VALUES, generate_program, statements

_FEW_VALUES = VALUES[:8]


@dataclass(frozen=True)
class Shape:
    name: str
    usual_size: int
    write: Callable[[int], str]
    suffix: str = ".c"
    flags: tuple[str, ...] = ()


def _program(body: str, before: str = "") -> str:
    """One function, which has the body between the birth and the last use of all values."""
    births = [f"word {value} = table[{at}] ^ (seed + {at});" for at, value in enumerate(VALUES)]
    lines = [PRELUDE, before, "__attribute__((noinline)) word f(word seed) {", *births, body]
    lines += [f"return {' ^ '.join(VALUES)};", "}", 'int main(void) { printf("%lx\\n", f(1)); }']
    return "\n".join([*lines, ""])


def _straight_line(size: int) -> str:
    """A schedule of words, of which all stay alive until the way back."""
    chance = Random(0)
    lines = [f"word w{at} = table[{at}] + seed;" for at in range(8)]
    for at in range(8, size):
        lines.append(f"word w{at} = (w{at - 1} >> 3 | w{at - 3} << 61) + w{at - 8} * v{at % 4};")
        lines.append(f"v{at % 4} += w{at} ^ v{chance.randrange(4)} >> 5;")
    lines += [f"v{at % 4} = (v{at % 4} ^ w{at}) + v{(at + 1) % 4};" for at in range(size)[::-1]]
    return _program("\n".join(lines))


def _branchy(size: int) -> str:
    chance = Random(0)
    lines = []
    for at in range(size):
        a, b, c = chance.sample(VALUES, 3)
        lines.append(f"if ({a} % 1024 < {at % 1024}) {b} += remember({c}); else {c} ^= {a} + {b};")
    return _program("\n".join(lines))


def _switch(size: int) -> str:
    chance = Random(0)
    cases = [f"case {at}: {statements(chance, 2)} {_call(chance, at)} break;" for at in range(size)]
    head = f"for (word n = 0; n < 1000; n++) switch ((v0 + n) % {size}) {{"
    return _program("\n".join([head, *cases, "}"]))


def _computed_goto(size: int) -> str:
    chance = Random(0)
    labels = ", ".join(f"&&op{at}" for at in range(size))
    go_on = f"if (!--n) goto done; goto *ops[(v0 + n) % {size}];"
    ops = [f"op{at}: {statements(chance, 2)} {_call(chance, at)} {go_on}" for at in range(size)]
    head = f"static void *const ops[] = {{{labels}}}; word n = 1000;"
    return _program("\n".join([head, *ops, "done:"]))


_THROWING = """\
struct Guard { word x; ~Guard() { remember(x); } };
__attribute__((noinline)) word risky(word x) { if (x % 7 == 0) throw x; return remember(x); }
"""


def _exceptions(size: int) -> str:
    chance = Random(0)
    lines = []
    for _ in range(size):
        a, b, c = chance.sample(VALUES, 3)
        attempt = f"Guard g{{{a}}}; {b} += risky({c}); {statements(chance, 1)} {a} ^= risky({b});"
        lines.append(f"try {{ {attempt} }} catch (word x) {{ {c} += x; }}")
    return _program("\n".join(lines), _THROWING)


def _deep_nests(size: int) -> str:
    """The nests are as deep as the root of the size, and so many."""
    chance = Random(0)
    depth = round(size**0.5)
    lines = []
    for _ in range(size // depth):
        for level in range(depth):
            rounds = f"1 + ({chance.choice(VALUES)} % 64 == 0)"
            lines.append(f"for (word n{level} = {rounds}; n{level}--;) {{ {statements(chance, 1)}")
        lines += [f"{statements(chance, 1)} {_call(chance, level)} }}" for level in range(depth)]
    return _program("\n".join(lines))


def _sanitized(size: int) -> str:
    chance = Random(0)
    lines = []
    for _ in range(size):
        a, b, c = chance.sample(VALUES, 3)
        lines.append(f"{a} += table[{b} % 64] >> ({c} & 31); table[{c} % 64] ^= {a} / ({b} | 1);")
    return _program("\n".join(lines))


def _many_live_values(size: int) -> str:
    lines = [f"word w{at} = remember(v{at % 4} + {at}); {_retry(at)}" for at in range(size)]
    lines += [f"v{at % 4} = v{at % 4} * 3 + w{at};" for at in range(size)]
    return _program("\n".join(lines))


def _retry(at: int) -> str:
    return f"if (w{at} & 1) w{at} = remember({at});"


def _tiny_functions(size: int) -> str:
    lines = [
        f"word tiny{at}(word a, word b) {{ return a < {at} ? remember(b) + a : a * {at} - b; }}"
        for at in range(size)
    ]
    return _program("v0 += tiny0(v1, v2);", "\n".join(lines))


def _interpreter(size: int) -> str:
    """Each case gives one of a few values a new definition, which could be rematerialised."""
    chance = Random(0)
    cases = []
    for at in range(size):
        a, b, c = chance.sample(_FEW_VALUES, 3)
        call = f"{b} = remember({a});" if at % 8 == 0 else ""
        cases.append(f"case {at}: {a} = {b} {chance.choice('+-^*')} ({c} + {at}); {call} break;")
    head = "for (const word *next = table + seed;;) switch (*next++) {"
    ending = f"default: return {' ^ '.join(_FEW_VALUES)}; }}"
    return _program("\n".join([f"table[9] = {size};", head, *cases, ending]))


def _map_initializer(size: int) -> str:
    """The address of each temporary lives through a chain of landing pads."""
    entries = ", ".join(f'{{"name {at}", {{"{at}", "{at + 1}"}}}}' for at in range(size))
    headers = "#include <map>\n#include <string>\n#include <vector>\n"
    table = f"std::map<std::string, std::vector<std::string>> names = {{{entries}}};"
    return _program("v0 += names.size();", headers + table)


def _state_machine(size: int) -> str:
    """Jumps between any two states make one irreducible loop."""
    chance = Random(0)
    states = []
    for at in range(size):
        a, b, c = chance.sample(_FEW_VALUES, 3)
        jump = f"if ({c} & 2) goto s{chance.randrange(size)};"
        states.append(f"s{at}: if (!--n) goto done; {a} += remember({b}); {jump}")
    ending = f"done: return {' ^ '.join(_FEW_VALUES)};"
    return _program("\n".join(["word n = 1000;", *states, ending]))


def _constants(size: int) -> str:
    """A loop from which more constants are hoisted than there are registers."""
    chance = Random(0)
    lines = []
    for at in range(size):
        a, b = chance.sample(VALUES, 2)
        constant = f"{chance.getrandbits(60)}ul"
        lines.append(f"{a} = ({a} ^ {constant}) + ({b} & {constant}); {_call(chance, at)}")
    return _program("\n".join(["for (word n = 0; n < seed + 2; n++) {", *lines, "}"]))


def _long_jumps(size: int) -> str:
    """Each guarded section of a loop changes values that live across all the others' `setjmp`."""
    chance = Random(0)
    lines = []
    for _ in range(size):
        steps = [chance.sample(_FEW_VALUES, 3) for _ in range(8)]
        work = " ".join(f"if ({a} & 8) {b} += remember({c}); else {c} ^= {b};" for a, b, c in steps)
        lines.append(f"if (!setjmp(place)) {{ {work} }}")
    body = "\n".join(["for (word n = 0; n < seed + 2; n++) {", *lines, "}"])
    return _program(body, "#include <setjmp.h>\nstatic jmp_buf place;")


def _call(chance: Random, number: int) -> str:
    """In every fourth place."""
    a, b = chance.sample(VALUES, 2)
    return "" if number % 4 else f"{a} += remember({b});"


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("straight-line", 100, _straight_line),
        Shape("debug-info", 100, _straight_line, flags=("-g",)),
        Shape("branchy", 150, _branchy),
        Shape("switch", 50, _switch),
        Shape("computed-goto", 40, _computed_goto),
        Shape("exceptions", 60, _exceptions, ".cpp"),
        Shape("deep-nests", 25, _deep_nests),
        Shape("sanitizers", 50, _sanitized, flags=("-fsanitize=address,undefined",)),
        Shape("many-live-values", 100, _many_live_values),
        Shape("loops-and-calls", 30, lambda size: generate_program(1, size)),
        Shape("tiny-functions", 200, _tiny_functions),
        Shape("interpreter", 150, _interpreter),
        Shape("map-initializer", 30, _map_initializer, ".cpp"),
        Shape("state-machine", 30, _state_machine),
        Shape("constants", 200, _constants),
        Shape("long-jumps", 30, _long_jumps),
    )
}
