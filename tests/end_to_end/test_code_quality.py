"""Kinds of code that an allocator easily does worse on, each beside stock clang."""

import re

import pytest
from passmgr_advisors import SAMPLE_LOGS

from tests.support.tools import require_llvm

AARCH64, GPU = "aarch64-linux-gnu", "amdgcn-amd-amdhsa"


def each(count, text):
    return " ".join(text.replace("#", str(number)) for number in range(count))


CARRIED_SUMS = f"""
    void f(float *restrict out, const float *restrict in, int n) {{
      {each(22, "float s# = out[2 * #], w# = in[3 * #];")}
      while (n--) {{ float x = in[n]; {each(22, "s# = (s# * w# + x) * w# - x; x += s# * w#;")} }}
      {each(22, "out[2 * #] = s#;")}
    }}
"""
RARE_LOOP = f"""
    long f(const long *p, long n) {{
      if (__builtin_expect(n < 3, 1)) return n;
      {each(22, "long s# = p[# * n];")}
      do {{ {each(22, "s# = s# * p[#] + (s# >> 7);")} p += 30; }} while (--n);
      return {each(22, "s# ^")} 0;
    }}
"""
FIELD_ADDRESSES = f"""
    void g(long *);
    void f(long *p, int n) {{ while (n--) {{ {each(9, "g(p + 1 + #);")} *p += n; }} }}
"""
FLOAT4S = f"""
    __attribute__((amdgpu_num_vgpr(32))) kernel void f(global float4 *p, int n) {{
      p += __builtin_amdgcn_workitem_id_x();
      {each(12, "float4 v# = p[70 * #];")}
      while (n--) {{ float4 x = p[n]; {each(12, "x = v# = v# * x.wxyz + x;")} }}
      {each(12, "p[70 * #] = v#;")}
    }}
"""
TRANSPOSED = """
    #include <arm_sme.h>
    void f(const signed char *p, long n, svint8_t w) __arm_streaming __arm_inout("za") {
      for (svcount_t all = svptrue_c8(); n--; p += 512) {
        svint8x2_t x = svld1_x2(all, p), y = svld1_x2(all, p + 256);
        svdot_lane_za32_s8_vg1x2(0, svcreate2(svget2(x, 0), svget2(y, 0)), w, 1);
        svdot_lane_za32_s8_vg1x2(2, svcreate2(svget2(x, 1), svget2(y, 1)), w, 1);
      }
    }
"""
ONE_TILE = """
    #include <immintrin.h>
    void f(void *p, short rows, short bytes) {
      __tile1024i tile = {rows, bytes};
      __tile_zero(&tile);
      __tile_stored(p, 64, tile);
    }
"""
SME2 = ("-march=armv9-a+sme2", "-mllvm", "-enable-subreg-liveness")
INSTRUCTION = r"(?m)^\t[a-z]"


def in_loops(assembly):
    return "".join(re.findall(r"(?s)Inner Loop Header.*?\n\t(?:b\.|cbn?z|j)\w*\s[^\n]*", assembly))


@pytest.mark.parametrize(
    ("name", "source", "triple", "flags", "part", "counted"),
    [
        ("sums.c", CARRIED_SUMS, AARCH64, (), in_loops, "Spill"),
        ("rare.c", RARE_LOOP, AARCH64, (), in_loops, "Spill|Reload"),
        ("fields.c", FIELD_ADDRESSES, "x86_64-linux-gnu", (), in_loops, "Reload"),
        ("tuples.c", TRANSPOSED, AARCH64, SME2, in_loops, r"\tmov\tz"),
        ("tile.c", ONE_TILE, "x86_64-linux-gnu", ("-march=sapphirerapids",), str, INSTRUCTION),
    ],
    ids=lambda value: value if isinstance(value, str) and re.fullmatch(r"\w+\.cl?", value) else "",
)
def test_it_is_no_worse_than_stock(shell, name, source, triple, flags, part, counted):
    require_llvm(22)
    shell.write(name, source)
    shell.tool("clang", "-O2", "-fPIC", f"--target={triple}", *flags, "-S", name, "-o", "stock.s")
    verified = (*flags, "-mllvm", "-verify-machineinstrs")
    shell.passmgr("run", name, "--target", triple, "-o", "ours.s", "--", *verified)
    ours, stock = (part((shell / each).read_text()) for each in ("ours.s", "stock.s"))
    assert ours
    assert len(re.findall(counted, ours)) <= len(re.findall(counted, stock))


def test_tuples_that_are_used_together_are_spilled_128_bits_at_a_time(shell):
    require_llvm(22)
    shell.write("wide.cl", FLOAT4S)
    shell.passmgr("run", "wide.cl", "--target", GPU, "--mcpu", "gfx1100", "-o", "ours.s")
    widths = [*map(int, re.findall(r"\tscratch_\w+_b(\d+)", (shell / "ours.s").read_text()))]
    assert sum(widths) / len(widths) > 100


def test_risc_v_gets_more_compressed_instructions_with_its_hints(shell):
    for pipeline in ("generic", "riscv64"):
        target = ("--target", "riscv64-linux-gnu", "-p", pipeline)
        shell.passmgr("run", SAMPLE_LOGS / "pressure.c", *target, "-o", f"{pipeline}.o")
    assert (shell / "riscv64.o").stat().st_size < (shell / "generic.o").stat().st_size
