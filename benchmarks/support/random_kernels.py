"""Random OpenCL kernels, by seed: divergent, with tuples, and short of registers."""

from __future__ import annotations

import random

_TYPES = ("float", "float", "float2", "float4", "float4", "double", "double2", "float8")
_VGPR_BUDGETS = (24, 32, 48, 64, 0, 0)
_SGPR_BUDGETS = (32, 48, 0, 0)
_PRELUDE = """
#define ID ((int)__builtin_amdgcn_workitem_id_x())
__attribute__((noinline)) static float called(float x, global float *p) { return x * p[ID] + p[3]; }
"""


def source(seeds: range, with_matrices: bool) -> str:
    return _PRELUDE + "".join(_Kernel(seed, with_matrices).text() for seed in seeds)


class _Kernel:
    def __init__(self, seed: int, with_matrices: bool) -> None:
        self._seed = seed
        chance = self._chance = random.Random(seed)
        self._types = [chance.choice(_TYPES) for _ in range(chance.randint(3, 18))]
        self._uniforms = chance.choice((2, 6, 24))
        self._has_calls = chance.random() < 0.15
        self._has_matrices = with_matrices and chance.random() < 0.4
        self._counters = 0

    def text(self) -> str:
        chance = self._chance
        budgets = {"vgpr": chance.choice(_VGPR_BUDGETS), "sgpr": chance.choice(_SGPR_BUDGETS)}
        attributes = [
            f"__attribute__((amdgpu_num_{file}({n})))" for file, n in budgets.items() if n
        ]
        values = list(enumerate(self._types))
        lines = [
            f"kernel {' '.join([] if self._has_calls else attributes)} void random_{self._seed}(",
            "global float *p, global int *q, constant int *c, int n) {",
            *(f"{kind} v{at} = ((global {kind} *)p)[ID + {64 * at}];" for at, kind in values),
            *(f"int u{at} = c[{at}];" for at in range(self._uniforms)),
            *self._block(3, in_loop=False),
            *(f"((global {kind} *)p)[ID + {64 * at}] = v{at};" for at, kind in values),
            *(f"q[{at}] = u{at};" for at in range(self._uniforms)),
            "}\n",
        ]
        return "\n".join(lines)

    def _block(self, depth: int, in_loop: bool) -> list[str]:
        count = self._chance.randint(2, 4)
        return [line for _ in range(count) for line in self._statement(depth, in_loop)]

    def _statement(self, depth: int, in_loop: bool) -> list[str]:
        chance = self._chance
        roll = chance.random()
        if depth and roll < 0.25:
            lines = [f"if ({self._condition()}) {{", *self._block(depth - 1, in_loop), "}"]
            has_else = chance.random() < 0.5
            return lines + (["else {", *self._block(depth - 1, in_loop), "}"] if has_else else [])
        if depth and roll < 0.42:
            self._counters += 1
            counter, trips = f"i{self._counters}", chance.choice(("n", "q[ID]", self._uniform()))
            head = f"for (int {counter} = {trips}; {counter} > 0; {counter}--) {{"
            step = f"{self._element()} += p[{counter} + ID];"
            return ["#pragma nounroll", head, step, *self._block(depth - 1, True), "}"]
        if in_loop and roll > 0.93:
            return [f"if ({self._condition()}) {chance.choice(('break', 'continue'))};"]
        return [self._assignment()]

    def _assignment(self) -> str:
        chance = self._chance
        at = chance.randrange(len(self._types))
        kind, element = self._types[at], self._element
        choices = [
            f"v{at} = v{at} * ({kind})({element()}) + ({kind})({element()});",
            f"v{at} += ((global {kind} *)p)[q[ID + {chance.randrange(9)}]];",
            f"((global {kind} *)p)[{self._uniform()} + ID] = v{at};",
            f"{element()} = {element()} * {element()} + {self._uniform()};",
            f"{element()} = {chance.randrange(1000)}.5f;",
            f"{self._uniform()} += c[{self._uniform()} & 255] ^ {self._uniform()};",
            f"{element()} += __sync_fetch_and_add(q, (int){element()});",
        ]
        if self._has_calls:
            choices.append(f"{element()} = called({element()}, p);")
        if self._has_matrices and kind == "float4":
            product = (
                f"__builtin_amdgcn_mfma_f32_16x16x4f32({element()}, {element()}, v{at}, 0, 0, 0)"
            )
            choices += [f"v{at} = {product};"] * 8
        return chance.choice(choices)

    def _condition(self) -> str:
        divergent = f"{self._element()} > {self._element()}"
        return self._chance.choice((divergent, divergent, f"{self._uniform()} > n"))

    def _element(self) -> str:
        at = self._chance.randrange(len(self._types))
        width = self._types[at][-1]
        return f"v{at}.s{self._chance.randrange(int(width))}" if width.isdigit() else f"v{at}"

    def _uniform(self) -> str:
        return f"u{self._chance.randrange(self._uniforms)}"
