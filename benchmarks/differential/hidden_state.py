"""Writes programs in which a value depends on state that a call then changes.

Each computes many values from a few others and the state, uses them, changes the state, and uses
them again. There are too few registers, so it would pay to rematerialise them, and be wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from random import Random

from benchmarks.differential.machines import Machine
from benchmarks.differential.pressure import PRELUDE, main_calling
from benchmarks.differential.program import RandomProgram

# Weak, so that the optimiser cannot tell what a callee leaves alone.
_OPAQUE = """\
#define OPAQUE __attribute__((weak, noinline))
static volatile u32 total, zero;
static volatile word origin;
OPAQUE void take(word a, word b) { total = total * 33 + (u32)a + (u32)(b - origin) * 3; }
"""


def _across_a_change(chance: Random, kind: str, inputs: Sequence[str], forms: Sequence[str]) -> str:
    """The function `f`. Its callees `take` a value and what was derived from it, and `change`."""
    names = [f"x{at}" for at in range(chance.randint(3, 14))]
    lines = [f"{kind} {x} = {chance.choice(inputs).format(at)};" for at, x in enumerate(names)]
    lines += [
        f"{kind} d{x} = {chance.choice(forms).format(x, chance.choice(names))};" for x in names
    ]
    # Were it passed as it is, LLVM's own coalescer would compute it again at each call.
    uses = [f"take({x}, d{x} + zero);" for x in names]
    lines += uses
    for _ in range(chance.randint(1, 3)):
        step = f"change(); {' '.join(chance.sample(uses, chance.randint(2, len(uses))))}"
        lines.append(chance.choice(("{}", "if (total & 3) {{ {} }}", _LOOP)).format(step))
    lines += [f"take({x}, origin);" for x in names]
    body = "\n  ".join(lines)
    return f"OPAQUE u32 f(u32 seed) {{\n  {body}\n  return total;\n}}\n"


_LOOP = "for (u32 n = (seed & 1) + 1; n--;) {{ {} }}"
_WORDS = ("stir(seed + {}) + 1000",)


def global_register_program(chance: Random, machine: Machine) -> RandomProgram | None:
    if not machine.fixed_registers:
        return None
    name = chance.choice(machine.fixed_registers.split())
    forms = [f"{{0}} {each} epoch" for each in ("+", "-", "^", "|", ">>", "<<")]
    parts = [
        f'register word epoch asm("{name}");',
        "OPAQUE void change(void) { epoch = (epoch + 1) & 7; }",
        "OPAQUE void begin(void) { epoch = 3; }",
        _across_a_change(chance, "word", _WORDS, [*forms, "epoch + 77", "~epoch & {0}"]),
    ]
    return _program(parts, flags=(f"-ffixed-{name}",))


def thread_program(chance: Random, machine: Machine) -> RandomProgram | None:
    """As when a coroutine resumes on another thread. A thread's block starts with its address."""
    if not machine.set_thread:
        return None
    parts = [
        "static word blocks[64]; static u32 turn;",
        "OPAQUE void change(void) {",
        "  word *block = &blocks[++turn & 63]; *block = (word)block;",
        f"  {machine.set_thread};\n}}",
        "OPAQUE void begin(void) { change(); origin = (word)blocks; }",
        "#define THREAD ((word)__builtin_thread_pointer())",
        _across_a_change(chance, "word", _WORDS, ("{0} + THREAD", "THREAD - {0}", "THREAD + 40")),
    ]
    return _program(parts)


def rounding_program(chance: Random, machine: Machine) -> RandomProgram | None:
    if not machine.set_rounding:
        return None
    kind, bits = chance.choice((("float", "u32"), ("double", "u64")))
    forms = ("{0} + {1} * 0.375f", "{0} * {1}", "{0} - 0.1f", "{0} + 1e5f", "(float){0}", "-{0}")
    parts = [
        "static u32 mode;",
        f"OPAQUE void change(void) {{ mode = (mode + 1) & 3; {machine.set_rounding}; }}",
        "OPAQUE void begin(void) {}",
        f"OPAQUE void take_real({kind} a, {kind} b) {{",
        f"  union {{ {kind} real; {bits} bits; }} both = {{b}}; take(0, (u32)both.bits);\n}}",
        "#define take take_real",
        _across_a_change(chance, kind, (f"({kind})(int)(stir(seed + {{}}) >> 9) / 7",), forms),
    ]
    return _program(parts, flags=chance.choice(((), ("-ffp-model=strict", "-ffp-contract=off"))))


def vector_type_program(chance: Random, machine: Machine) -> RandomProgram | None:
    """RISC-V's vector length and element width, which a call leaves undefined."""
    if "gcv" not in machine.flags:
        return None
    forms = ["__riscv_vsetvl_e32m1({0} & 7)", "__riscv_vsetvlmax_e16m2() + {0}"]
    for width in (8, 16, 32, 64):
        splat = f"__riscv_vmv_v_x_u{width}m1({{0}}, 2)"
        forms.append(f"__riscv_vmv_x(__riscv_vadd({splat}, (u{width}){{1}}, 2))")
        forms.append(f"__riscv_vcpop(__riscv_vmsltu({splat}, (u{width}){{1}}, 2), 2)")
    parts = [
        "#include <riscv_vector.h>",
        'OPAQUE void change(void) { asm volatile("vsetivli zero, 1, e8, m8, ta, ma"); }',
        "OPAQUE void begin(void) {}",
        _across_a_change(chance, "word", _WORDS, forms),
    ]
    return _program(parts)


def _program(parts: Sequence[str], flags: tuple[str, ...] = ()) -> RandomProgram:
    text = "\n".join([PRELUDE, _OPAQUE, *parts, main_calling(["f"], "begin();")])
    return RandomProgram(text, flags=flags, needs_reference=True)


# The reference has no modes. The runtime is all that code with modes and ZA calls.
_STREAMING = r"""
#ifdef REFERENCE
#define STREAMING
#define COMPATIBLE
#define LOCALLY
#else
#define STREAMING __arm_streaming
#define COMPATIBLE __arm_streaming_compatible
#define LOCALLY __arm_locally_streaming
#endif
asm(".arch armv9-a+sme\n.globl __arm_get_current_vg, __arm_sme_state\n"
    "__arm_get_current_vg: mov x0, 2\n ret\n"
    "__arm_sme_state: mrs x0, svcr\n mov x1, 0\n ret");
#define CALLEE(name, mode) OPAQUE v4 name(v4 a, v4 b, double c, v4 d, double e) mode { \
  total = total * 33 + a[0] + b[1] * 3 + d[2] * 5 + (u32)c + (u32)e * 7; return b; }
CALLEE(plain, ) CALLEE(streaming, STREAMING) CALLEE(compatible, COMPATIBLE)
"""
_MODES = ("{} ", "{} ", "{} STREAMING", "{} COMPATIBLE", "LOCALLY {}")


def streaming_program(chance: Random, machine: Machine) -> RandomProgram | None:
    """NEON is illegal in SME's streaming mode."""
    if machine.emulator != "qemu-aarch64":
        return None
    vectors, reals = ["a", "b", "(v4){0}", "(v4){1, 1, 1, 1}"], ["c", "0.0", "2.5"]
    lines = []
    for at in range(chance.randint(2, 8)):
        form = chance.choice(("-{0}", "{0} + {1}", "{0} ^ {1}", "~{0}", "{0} >> 3"))
        lines.append(f"v4 d{at} = {form.format(*chance.choices(('a', 'b'), k=2))};")
        vectors.append(f"d{at}")
    for _ in range(chance.randint(1, 5)):
        u, v, w = chance.choices(vectors, k=3)
        callee = chance.choice(("plain", "streaming", "streaming", "compatible"))
        call = f"{callee}({u}, {v}, {chance.choice(reals)}, {w}, {chance.choice(reals)});"
        step = chance.choice((call, call, f"b += {call}"))
        lines.append(chance.choice(("{}", "{}", "if (total & 1) {}", _LOOP)).format(step))
    head = chance.choice(_MODES).format("OPAQUE v4 g(v4 a, v4 b, double c, u32 seed)")
    parts = [
        _STREAMING,
        f"{head} {{ {' '.join(lines)} return {chance.choice(vectors)}; }}",
        "OPAQUE u32 f(u32 seed) {",
        "  v4 a = (v4){1, 2, 3, 4} + seed, b = a * a;",
        "  return g(a, b, seed & 255, seed)[1] + total;\n}",
    ]
    return RandomProgram(
        "\n".join([PRELUDE, _OPAQUE, *parts, main_calling(["f"])]),
        flags=("-march=armv9-a+sme+nosve",),
        emulator_flags=("-cpu", "max,sme_fa64=off"),
        needs_reference=True,
    )


_ZA = r"""
#include <arm_sme.h>
asm(".globl __arm_get_current_vg, __arm_tpidr2_save\n"
    "__arm_get_current_vg: mov x0, 2\n__arm_tpidr2_save: ret");
OPAQUE void change(void) __arm_streaming __arm_inout("za") {
  svwrite_hor_za32_m(0, 0, svptrue_b32(), svdup_u32(total));
}
OPAQUE void take_in_mode(word a, word b) __arm_streaming __arm_preserves("za") {
  total = total * 33 + (u32)a + (u32)b * 3;
}
#define take take_in_mode
#define ROW svlastb(svptrue_b32(), svread_hor_za32_m(svdup_u32(0), svptrue_b32(), 0, 0))
#define f(...) shares_za(u32 seed) __arm_streaming __arm_inout("za")
"""
_OWNS_ZA = """
#undef f
__arm_new("za") __arm_locally_streaming OPAQUE u32 f(u32 seed) { change(); return shares_za(seed); }
"""


def za_program(chance: Random, machine: Machine) -> RandomProgram | None:
    if machine.emulator != "qemu-aarch64":
        return None
    body = _across_a_change(
        chance, "word", ("total + seed * {}",), ("ROW + {0}", "svcntsw() + {0}")
    )
    return RandomProgram(
        "\n".join([PRELUDE, _OPAQUE, _ZA, body, _OWNS_ZA, main_calling(["f"])]),
        flags=("-march=armv9-a+sme",),
        emulator_flags=("-cpu", "max,sme_fa64=off"),
        needs_reference=True,
    )
