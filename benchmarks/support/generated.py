"""Writes C programs of any size, with more live values than registers, branches, loops, calls."""

from __future__ import annotations

import random

VALUES = [f"v{index}" for index in range(24)]

PRELUDE = """\
#include <stdio.h>
typedef unsigned long word;
word table[64];
__attribute__((noinline)) word remember(word x) { return table[x & 63] += x >> 7; }
"""


def generate_program(functions: int, sections: int) -> str:
    """Each function has that many sections; the program prints a checksum."""
    chance = random.Random(0)
    bodies = [_function(f"f{index}", sections, chance) for index in range(functions)]
    calls = "".join(f"  sum = f{index}(sum);\n" for index in range(functions))
    main = f'int main(void) {{\n  word sum = 1;\n{calls}  printf("%lx\\n", sum);\n}}\n'
    return "\n".join([PRELUDE, *bodies, main])


def _function(name: str, sections: int, chance: random.Random) -> str:
    lines = [
        *(
            f"word {value} = table[{index}] ^ (seed + {index});"
            for index, value in enumerate(VALUES)
        ),
        *(_section(chance) for _ in range(sections)),
        f"return {' ^ '.join(VALUES)};",
    ]
    body = "\n  ".join(lines)
    return f"__attribute__((noinline)) word {name}(word seed) {{\n  {body}\n}}\n"


def _section(chance: random.Random) -> str:
    condition, argument = chance.sample(VALUES, 2)
    call = f"{argument} += remember({condition});"
    taken, other = statements(chance, 2), statements(chance, 2)
    branch = f"if ({condition} & 8) {{ {taken} {call} }} else {{ {other} }}"
    if chance.random() < 0.5:
        return f"{statements(chance, 3)} {branch}"
    return f"for (word n = {argument} % 5; n--;) {{ {statements(chance, 3)} {branch} }}"


def statements(chance: random.Random, count: int) -> str:
    return " ".join(_statement(chance) for _ in range(count))


def _statement(chance: random.Random) -> str:
    result, left, right = chance.sample(VALUES, 3)
    operator = chance.choice("+-^*")
    return f"{result} += {left} {operator} ({right} >> {chance.randrange(1, 32)});"
