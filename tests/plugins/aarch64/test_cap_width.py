import re

from benchmarks.register_usage import KEEP_NAMES, vector_loop_spills
from benchmarks.support.toolchain import AARCH64
from passmgr.log.reader import LogReader
from tests.support.tools import require_compilers, require_llvm

# Twenty coefficients leave too few registers for sixteen lanes of doubles.
SOURCE = f"""
    #include <stdio.h>
    #define LOOP(result) \\
      for (long i = 0; i < n; i++) {{ \\
        double x = in[i], y = x; \\
        {" ".join(f"y = y * x + c[{k}];" for k in range(20))} \\
        result; \\
      }}
    #define FUNCTION(name) __attribute__((noinline)) \\
      void name(double *restrict out, const unsigned char *in, const double *c, long n)
    FUNCTION(plain) {{ LOOP(out[i] = y) }}
    FUNCTION(pragma) {{ _Pragma("clang loop vectorize_width(16)") LOOP(out[i] = y) }}
    FUNCTION(sum) {{ double total = 0; LOOP(total += y) *out = total; }}
    FUNCTION(light) {{ for (long i = 0; i < n; i++) out[i] = in[i]; }}
    int main(void) {{
      unsigned char in[100];
      double c[20], out[100];
      for (volatile int i = 0; i < 100; i++) in[i] = i * 37, c[i % 20] = 1.0 / (i + 1);
      plain(out, in, c, 100), sum(out, in, c, 100);
      for (int i = 0; i < 100; i++) printf("%a\\n", out[i]);
    }}
"""


def test_cap_removes_spills_and_keeps_results_and_pragmas(shell):
    _, passmgr = require_compilers(AARCH64, require_llvm(22))
    source = shell / shell.write("loops.c", SOURCE)
    spills, outputs = {}, {}
    for pipeline in ("aarch64", "aarch64-cap-width"):
        assembly = shell / f"{pipeline}.s"
        compiler = passmgr.with_options("-p", pipeline)
        shell.execute(*compiler.command(source, assembly, [KEEP_NAMES]))
        spills[pipeline] = vector_loop_spills(assembly.read_text())
        outputs[pipeline] = shell.execute(*AARCH64.command(passmgr.link([assembly])))

    before, after = spills.values()
    assert before["plain"] > 0 and after["plain"] == 0
    assert before["pragma"] == after["pragma"] > 0
    assert outputs["aarch64"] == outputs["aarch64-cap-width"]
    with LogReader(shell / "aarch64-cap-width.pmlog") as log:
        notes = {note.function: note.text for note in log.notes()}
    assert notes.keys() == {"plain", "pragma", "sum"}
    assert re.fullmatch(
        r"capped loop 1 at factor 8: at factor 16 .* vector registers", notes["plain"]
    )
    assert "a pragma" in notes["pragma"] and "reorder" in notes["sum"]
    replayed = shell.passmgr("replay", log.path, "-o", "again.s", "--trust-log")
    assert "the same bytes" in replayed.stdout
