"""Passes that reorder and commute, inside LLVM."""

import re
import subprocess
from collections import Counter

import pytest

import passmgr
from passmgr.check.rearrangements import check_rearrangements
from tests.support.command import EXAMPLES, X86
from tests.support.mutated_orders import orders_that_break_one, without_asking
from tests.support.tools import REPOSITORY, require_llvm, require_llvm_tool

SCHEDULER = ("--plugin", EXAMPLES / "list_scheduler.py", "-p", EXAMPLES / "list_scheduler.yaml")
# The stores cannot alias the loads only because of `restrict`, and the code is the same without it.
COPIES = """
    void copy(int *RESTRICT to, volatile int *port, int *from, int a, int b) {
      to[0] = a * b; to[2] = a - b;
      *port = from[0] * from[5];
    }
"""
KINDS = """
    int mix(int *p, int *q, int *restrict own, volatile int *port, int n) {
      int a = p[0] + n, b = q[1] * n;
      own[0] = a; q[2] = b; *port = a < b ? a : n;
      a += p[3]; own[1] = a ^ *port;
      __asm__ volatile("" ::: "memory");
      return a + b + __atomic_fetch_add(p, b, __ATOMIC_SEQ_CST);
    }
"""


def randomly(shell, extends="x86_64"):
    shell.write(
        "random.yaml", f"extends: {extends}\ninsert: [{{before: greedy, pass: random-order}}]"
    )
    return "--plugin", REPOSITORY / "benchmarks" / "unruly_passes.py", "-p", "random.yaml"


def kinds_in(path):
    with passmgr.open_log(path) as log:
        return Counter(event.kind for function in log for event in function.events())


def from_pack(shell, source, *flags):
    shell.passmgr("export", "x.pmlog", "-o", "pack")
    words = [require_llvm_tool("clang", 22), "-O2", "-fPIC", "@pack/flags", *flags, "-c", source]
    return subprocess.run([*words, "-o", "y.o"], cwd=shell.folder, capture_output=True, text=True)


def test_the_example_reorders_and_its_log_is_proved_and_replays(shell):
    shell.passmgr("run", "hello.c", *X86, "-o", "plain.o")
    shell.passmgr("run", "hello.c", *X86, *SCHEDULER, "-o", "x.o", "--record", "x.pmlog")
    assert kinds_in(shell / "x.pmlog")["reorder"]
    assert shell.output_of("x.o") == shell.output_of("plain.o")
    assert shell.passmgr("check", "x.pmlog").stdout == "x.pmlog: 3 functions proved\n"
    shell.passmgr("replay", "x.pmlog", "-o", "y.o")
    assert shell.same("x.o", "y.o")


def test_a_log_is_scheduled_again_without_llvm(shell):
    shell.passmgr("run", "hello.c", *X86, *SCHEDULER, "--record", "x.pmlog")
    shell.passmgr("run", "x.pmlog", *randomly(shell), "--record", "y.pmlog", PATH="")
    assert kinds_in(shell / "y.pmlog")["commute"]


def test_a_pass_that_finds_no_dependences_in_a_log_does_not_pass_in_silence(shell):
    said = shell.passmgr("run", EXAMPLES / "hello.pmlog", *SCHEDULER).stderr
    assert said.count("lacks the dependences that pass 'list-scheduler' reads") == 1


@pytest.mark.parametrize("flags", [(), ("-g",)])
def test_a_random_order_runs_right_and_ships(shell, flags):
    require_llvm(22)
    verified = (*flags, "-mllvm", "-verify-machineinstrs")
    shell.passmgr("run", "hello.c", *X86, "-o", "plain.o")
    outputs = ("-o", "x.o", "--record", "x.pmlog")
    shell.passmgr("run", "hello.c", *X86, *randomly(shell), *outputs, "--", *verified)
    assert shell.output_of("x.o") == shell.output_of("plain.o")
    assert from_pack(shell, "hello.c", *verified).stderr == ""
    assert shell.same("x.o", "y.o")


def test_a_pack_gives_an_order_only_to_code_with_the_same_dependences(shell):
    require_llvm(22)
    source = shell.write("copy.c", COPIES)
    flags = ("-mllvm", "-enable-misched=false")
    outputs = ("-o", "x.o", "--record", "x.pmlog")
    shell.passmgr(
        "run", source, *X86, *randomly(shell), *outputs, "--", "-DRESTRICT=restrict", *flags
    )
    assert from_pack(shell, source, "-DRESTRICT=restrict", *flags).stderr == ""
    assert "no recorded allocation" in from_pack(shell, source, "-DRESTRICT=", *flags).stderr
    shell.passmgr("run", source, *X86, *outputs, "--", "-DRESTRICT=restrict", *flags)
    assert from_pack(shell, source, "-DRESTRICT=", *flags).stderr == ""


@pytest.mark.parametrize("target", ["x86_64", "aarch64"])
def test_the_checker_rejects_each_broken_dependence_of_real_code(shell, target):
    source = shell.write("mix.c", KINDS)
    triple = f"--target={target}-linux-gnu"
    shell.passmgr("run", source, triple, *randomly(shell, target), "--record", "x.pmlog")
    with passmgr.open_log(shell / "x.pmlog") as log:
        function = log.function("mix").at(-1)
    broken = set()
    for block in function.blocks:
        for dependence, order in orders_that_break_one(function, block):
            with pytest.raises(passmgr.CheckError):
                check_rearrangements(without_asking(function, block.id, order))
            broken.add(dependence.kind)
    assert broken >= {"data", "memory", "order", "barrier"}


def test_only_blocks_of_the_size_that_a_pass_names_come_with_dependences(shell):
    shell.write("few.c", "int few(int a) { return a; }")
    shell.write("plain.yaml", "extends: x86_64\nremove: [regalloc-scheduler]")
    shell.passmgr("run", "few.c", *X86, *SCHEDULER, "--record", "x.pmlog")
    shell.passmgr("run", "hello.c", *X86, "-p", "plain.yaml", "--record", "y.pmlog")
    for name in ("x.pmlog", "y.pmlog"):
        with passmgr.open_log(shell / name) as log:
            assert {function.at(-1).dependences for function in log} == {None}


NAMES = """
    import sys, passmgr
    from passmgr_advisors import DefaultAdvisor

    class Names(DefaultAdvisor):
        name = "names"

        def priority(self, interval, usual):
            print(*interval.variables, interval.source_line, file=sys.stderr)
            return usual

    @passmgr.hookimpl
    def passmgr_advisors():
        return [Names]
"""


@pytest.mark.parametrize("allocator", ["passmgr", "llvm"])
def test_an_advisor_sees_a_values_variable_and_line(shell, allocator):
    require_llvm(22)
    shell.write(
        "f.c", "int g(int);\nint f(int a) {\n  int kept = a * a;\n  return g(a) + g(kept);\n}"
    )
    advisor = ("--plugin", shell.write("names.py", NAMES), "--advisor", "names")
    said = shell.passmgr("run", "f.c", *X86, *advisor, "--allocator", allocator, "--", "-g").stderr
    assert re.search(r"(?m)^kept \('.*f\.c', 3\)$", said)


CROWDED_LOOP = """
    typedef unsigned long word;
    word stir(const word *input, long count) {
      word s[16] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16}, sum = 0;
      for (long n = 0; n < count; n++)
        _Pragma("unroll") for (int i = 0; i < 16; i++)
          s[i] = (s[i] << 7 | s[i] >> 57) + (s[(i + 5) & 15] ^ input[n]);
      _Pragma("unroll") for (int i = 0; i < 16; i++) sum = sum * 3 + s[i];
      return sum;
    }
"""


def score_of(shell, *options):
    said = shell.passmgr("run", "loop.c", *X86, "--record", "x.pmlog", *options).stdout
    return float(re.search(r"score ([\d.]+);", said)[1])


def test_a_crowded_loop_is_no_worse_than_with_llvm_and_explain_says_why_it_spills(shell):
    require_llvm(22)
    shell.write("loop.c", CROWDED_LOOP)
    of_llvm = score_of(shell, "--allocator", "llvm")
    with_one_register_fewer = score_of(shell, "--", "-fno-omit-frame-pointer")
    assert score_of(shell) <= min(of_llvm, with_one_register_fewer)
    said = shell.passmgr("explain", "x.pmlog", "-f", "stir").stdout
    assert "spill it because of the distance to its next use" in said


def vector_rounds(lanes=20):
    """Each statement is a dependence chain, and the lanes outnumber the registers."""
    names = [f"v{n}" for n in range(lanes)]
    steps = [
        f"{a} += ({b} << 7 | {b} >> 25) ^ ({b} << 13 | {b} >> 19); {a} ^= {a} >> 3;"
        for a, b in zip(names, names[7:] + names[:7], strict=True)
    ]
    return f"""
        #include <stdio.h>
        typedef unsigned V __attribute__((vector_size(16)));
        __attribute__((noinline)) V stir(V seed, int count) {{
          V {", ".join(f"{each} = seed + {n}" for n, each in enumerate(names))};
          while (count--) {{ {" ".join(steps)} }}
          return {" ^ ".join(names)};
        }}
        int main(int count, char **words) {{
          printf("%u\\n", stir((V){{count, 2, 3, 4}}, 100 * count)[1]);
        }}
    """


def test_crowded_vector_code_is_spread_out_and_runs_as_before(shell):
    source, reasons = shell.write("stir.c", vector_rounds()), {}
    for name, options in {"x": (), "y": ("--set=regalloc-scheduler.latency-allowance=0",)}.items():
        shell.passmgr("run", source, *X86, *options, "-o", f"{name}.o", "--record", "x.pmlog")
        with passmgr.open_log(shell / "x.pmlog") as log:
            events = log.function("stir").events()
            reasons[name] = {each.reason for each in events if each.kind == "reorder"}
    assert "latency" in reasons["x"] - reasons["y"]
    assert shell.output_of("x.o") == shell.output_of("y.o")
