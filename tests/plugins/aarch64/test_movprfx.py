SVE = ("--target", "aarch64-linux-gnu", "--", "-march=armv8.2-a+sve")

# Lower registers than the sources' are free at each step, so only a hint picks a source's.
CHAINS = """
    #include <arm_sve.h>
    #define UNUSED svint32_t a, svint32_t b, svint32_t c
    void two(svbool_t p, UNUSED, svint32_t x, svint32_t y, int *out) {
      svst1(p, out, svmax_x(p, svdiv_x(p, x, y), y));
    }
    void three(svbool_t p, UNUSED, svint32_t x, svint32_t y, svint32_t z, int *out) {
      svst1(p, out, svmla_x(p, x, y, z));
    }
    void one(svbool_t p, UNUSED, svint32_t x, int *out) { svst1(p, out, svabs_x(p, x)); }
    void immediate(svbool_t p, UNUSED, svfloat32_t x, float *out) {
      svst1(p, out, svmul_x(p, x, 0.5f));
    }
"""


def prefixes(shell, source, *options):
    shell.passmgr("run", shell.write("sve.c", source), "-o", "sve.s", *options, *SVE)
    return (shell / "sve.s").read_text().count("movprfx")


def test_result_overwrites_a_source_that_dies(shell):
    shell.write("plain.yaml", "extends: aarch64\nremove: [aarch64-movprfx-hints]")
    assert prefixes(shell, CHAINS, "-p", "plain.yaml") >= 4
    assert prefixes(shell, CHAINS, "--record", "sve.pmlog") == 0
    assert "the same bytes" in shell.passmgr("replay", "sve.pmlog", "-o", "again.s").stdout


def test_sources_that_live_on_are_not_overwritten(shell):
    source = """
        #include <arm_sve.h>
        void f(svbool_t p, svint32_t x, svint32_t y, int *out) {
          svst1(p, out, svadd_x(p, svadd_x(p, svdiv_x(p, x, y), x), y));
        }
    """
    assert prefixes(shell, source) == 1
