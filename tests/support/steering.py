"""Compiles with an advisor inside LLVM's own greedy."""

import textwrap

from tests.support.command import X86, Shell
from tests.support.tools import REPOSITORY

IN_LLVM = ("--allocator", "llvm", "--llvm", "22")
PROGRAMS = REPOSITORY / "tests" / "programs"
CROWDED = PROGRAMS / "floating_point_across_calls.c"
ECHO = ("--plugin", REPOSITORY / "benchmarks" / "echo_advisor.py", "--advisor", "echo")
GPU = ("--target", "amdgcn-amd-amdhsa", "--mcpu", "gfx90a")
KERNEL = """
    kernel __attribute__((amdgpu_num_vgpr(24))) void blend(global float4 *data, int rounds) {
      float4 sums[16];
      data += __builtin_amdgcn_workitem_id_x();
      _Pragma("unroll") for (int i = 0; i < 16; i++) sums[i] = data[i];
      while (rounds--)
        _Pragma("unroll") for (int i = 0; i < 16; i++) sums[i] += sums[15 - i] * data[rounds + i];
      _Pragma("unroll") for (int i = 0; i < 16; i++) data[i] = sums[i];
    }
"""


def unruly(name: str) -> tuple[str, ...]:
    return "--plugin", str(REPOSITORY / "benchmarks" / "unruly_advisors.py"), "--advisor", name


def advisor_of(shell: Shell, methods: str) -> tuple[str, ...]:
    """The options for a default advisor with these methods."""
    head = """\
import dataclasses, json, os, passmgr
from passmgr_advisors import DefaultAdvisor

@passmgr.hookimpl
def passmgr_advisors():
    return [Mine]

class Mine(DefaultAdvisor):
    name = "mine"
"""
    shell.write("mine.py", head + textwrap.indent(textwrap.dedent(methods), " " * 4))
    return "--plugin", "mine.py", "--advisor", "mine"


def steer(shell: Shell, name: str, *options, source="hello.c", target=X86, flags=()):
    """Writes NAME.o and NAME.pmlog."""
    outputs = ("-o", f"{name}.o", "--record", f"{name}.pmlog")
    return shell.passmgr("run", source, *IN_LLVM, *target, *outputs, *options, "--", *flags)


def stock(shell: Shell, name: str, *flags, source="hello.c", target=X86) -> None:
    spelt = [
        f"{option}={value}".replace("--mcpu", "-mcpu")
        for option, value in zip(target[::2], target[1::2], strict=True)
    ]
    shell.execute("clang-22", "-O2", "-fPIC", *spelt, *flags, "-c", source, "-o", f"{name}.o")
