"""What LLVM's greedy makes of an advisor's answers."""

import json
import re
import textwrap

import pytest

from tests.support.command import X86
from tests.support.steering import (
    CROWDED,
    ECHO,
    GPU,
    IN_LLVM,
    KERNEL,
    PROGRAMS,
    advisor_of,
    steer,
    stock,
    unruly,
)
from tests.support.tools import REPOSITORY, require_llvm

VERIFIED = ("-mllvm", "-verify-machineinstrs")
MODULES = {
    "x86-64": (CROWDED, X86, ()),
    "aarch64": (CROWDED, ("--target", "aarch64-linux-gnu"), ()),
    "riscv64": ("sums.c", ("--target", "riscv64-linux-gnu"), ()),  # its registers differ in cost
    "gfx90a": ("blend.cl", GPU, ("-nogpulib",)),
}


@pytest.fixture(autouse=True)
def sources(shell):
    require_llvm(22)
    shell.write("blend.cl", KERNEL)
    hash_alone = (shell / "hello.c").read_text().partition("int main")[0]
    shell.write("sums.c", hash_alone.replace("#include <stdio.h>", "").replace("= 20", "= 40"))


@pytest.mark.parametrize("module", MODULES)
def test_the_defaults_answers_give_stock_bytes_whoever_gives_them(shell, module):
    source, target, flags = MODULES[module]
    flags = (*flags, "-ffreestanding") if source == "sums.c" else flags
    stock(shell, "stock", *flags, source=source, target=target)
    for name, advisor in (("default", ("--advisor", "default")), ("echo", ECHO)):
        steer(shell, name, *advisor, source=source, target=target, flags=flags)
        assert shell.same(f"{name}.o", "stock.o"), name
    asked = shell.passmgr("log", "dump", "echo.pmlog", "--kind", "question").stdout
    assert "evict" in asked


@pytest.mark.parametrize("module", MODULES)
def test_random_answers_pass_the_verifier_and_replay_without_their_advisor(shell, module):
    source, target, flags = MODULES[module]
    flags = (*flags, "-ffreestanding") if source == "sums.c" else flags
    steer(shell, "x", *unruly("llvm-random"), source=source, target=target, flags=flags + VERIFIED)
    stock(shell, "stock", *flags, source=source, target=target)
    assert "the same bytes" in shell.passmgr("replay", "x.pmlog", "-o", "again.o").stdout
    assert shell.same("x.o", "again.o")
    assert not shell.same("x.o", "stock.o")


@pytest.mark.parametrize("advisor", ["llvm-random", "llvm-worst", "llvm-spill-all"])
@pytest.mark.parametrize("program", ["asm_operands.c", "stack_arguments.c"])
def test_an_unruly_advisor_makes_no_wrong_code(shell, advisor, program):
    steer(shell, "x", *unruly(advisor), source=PROGRAMS / program, target=(), flags=VERIFIED)
    stock(shell, "stock", source=PROGRAMS / program, target=())
    assert shell.output_of("x.o") == shell.output_of("stock.o")


def test_the_manuals_example_steers_both_allocators(shell):
    page = (REPOSITORY / "docs" / "advisors.md").read_text()
    shell.write("policy.py", re.findall(r"(?s)```python\n(.*?)```", page)[0])
    stock(shell, "stock", source=CROWDED, target=())
    for allocator in ("passmgr", "llvm"):
        run = ("run", CROWDED, "--allocator", allocator, "--plugin", "policy.py")
        shell.passmgr(*run, "-o", "default.o")
        shell.passmgr(*run, "-o", "x.o", "--advisor", "by-frequency")
        assert not shell.same("x.o", "default.o")
        assert shell.output_of("x.o") == shell.output_of("stock.o")


def test_a_pipeline_and_a_build_choose_the_allocator_as_the_option_does(shell, passmgr_command):
    steer(shell, "option", "--advisor", "release", target=())
    shell.write("p.yaml", "allocator: llvm\nadvisor: release\n")
    shell.passmgr("run", "hello.c", "-p", "p.yaml", "-o", "key.o")
    build = ("env", "PASSMGR_ALLOCATOR=llvm", "PASSMGR_ADVISOR=release", f"{passmgr_command}-cc")
    shell.execute(*build, "-O2", "-fPIC", "-c", "hello.c", "-o", "variable.o")
    assert shell.same("key.o", "option.o")
    assert shell.same("variable.o", "option.o")

    shell.execute(*build, "-c", "hello.c", "-o", "probe.o")  # as configure does, at -O0
    shell.tool("clang", "-c", "hello.c", "-o", "stock.o")
    assert shell.same("probe.o", "stock.o")


def test_debug_info_changes_no_answer(shell):
    for name, flags in (("plain", ()), ("debug", ("-g",))):
        steer(shell, name, "--advisor", "release", source=CROWDED, flags=flags)
        shell.tool("llvm-objcopy", "-O", "binary", "-j", ".text", f"{name}.o", f"{name}.bin")
    assert shell.same("plain.bin", "debug.bin")


def test_a_machine_function_is_steered_too(shell):
    shell.passmgr("run", "hello.c", *X86, "--stop-before", "greedy", "-o", "x.mir")
    for name in ("llvm-random", "llvm-worst"):
        steer(shell, name, "--allow-mir", *unruly(name), source="x.mir")
    assert not shell.same("llvm-random.o", "llvm-worst.o")
    shell.passmgr("replay", "llvm-worst.pmlog", "--allow-mir", "-o", "again.o")
    assert shell.same("llvm-worst.o", "again.o")


def test_the_cost_of_a_save_is_each_functions_own_and_is_replayed(shell):
    keeping = "int {}(int kept, int *p) {{ void call(void); if (*p) call(); return kept * 3; }}"
    shell.write("calls.c", "".join(map(keeping.format, ("cheap", "dear", "same"))))
    costs = "def llvm_save_cost(self): return 100 * (self.function.name == 'dear')"
    steer(shell, "x", *advisor_of(shell, costs), source="calls.c")
    scores = json.loads(shell.passmgr("score", "x.pmlog", "--json").stdout)["functions"]
    assert {each["name"]: each["callee_saves"] for each in scores} == {
        "cheap": 1,
        "dear": 0,
        "same": 1,
    }
    assert "the same bytes" in shell.passmgr("replay", "x.pmlog", "-o", "again.o").stdout


def test_the_views_show_real_registers_and_every_legal_move(shell):
    spy = """
        def try_find_eviction_candidate(self, interval, order, limit, fixed):
            assert isinstance(interval, passmgr.IntervalView) and interval.register is None
            assert isinstance(self.function, passmgr.FunctionView) and self.allocator == "llvm"
            rows = self.function.features(interval, order)
            assert [len(row) for row in rows] == [len(passmgr.FEATURE_NAMES)] * (len(order) + 1)
            assert [row[0] for row in rows] == [0] * len(order) + [1]
            for each in order:
                assert isinstance(each, passmgr.Candidate)
                assert all(victim.register and victim.size > 0 for victim in each.interferences)
            with open("seen", "a") as seen:
                print(json.dumps([each.register for each in order]), file=seen)
            return super().try_find_eviction_candidate(interval, order, limit, fixed)
    """
    wide = KERNEL.replace("(24)", "(48)").replace("float4", "float")
    shell.write("wide.cl", wide.replace("16", "128").replace("15", "127"))
    steer(shell, "x", *advisor_of(shell, spy), source="wide.cl", target=GPU, flags=["-nogpulib"])
    steer(shell, "x", *advisor_of(shell, spy))
    orders = list(map(json.loads, (shell / "seen").read_text().splitlines()))
    assert max(map(len, orders)) > 32  # which is all that LLVM's own ML advisor sees
    names = {name for order in orders for name in order}
    assert {"rbx", "r15"} <= names
    assert any(re.fullmatch(r"vgpr\d+(_vgpr\d+)*", name) for name in names)


@pytest.mark.parametrize(
    ("methods", "asked"),
    [
        ("", set()),
        ("def priority(self, interval, default): return default", {"priority"}),
        ("def should_evict(self, *_): return False", {"evict", "cheaper", "hint"}),
    ],
)
def test_only_what_is_overridden_is_asked(shell, methods, asked):
    spy = """
        from passmgr.driver.steering.guide import QUESTIONS, Guide

        def reply(self, inquiry, reply=Guide.reply):
            print("asked", QUESTIONS[inquiry.topic].topic or "priority")
            return reply(self, inquiry)

        Guide.reply = reply
    """
    options = advisor_of(shell, methods)
    shell.write("mine.py", (shell / "mine.py").read_text() + textwrap.dedent(spy))
    seen = set(re.findall(r"asked (\w+)", steer(shell, "x", *options).stderr))
    assert seen <= asked
    assert bool(seen) == bool(asked)
    shell.passmgr("run", "x.pmlog", *IN_LLVM, *options, "-o", "again.o")
    assert shell.same("x.o", "again.o")
