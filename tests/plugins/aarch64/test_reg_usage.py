import json
from pathlib import Path

import pytest

REDUCTIONS = Path(__file__).with_name("or_reductions.ll")


def loops_of(shell, *words):
    loops = json.loads(shell.passmgr("reg-usage", "--json", *words).stdout)["loops"]
    return {loop["function"]: loop for loop in loops}


def at(loop, lanes, scalable=False):
    [found] = [f for f in loop["factors"] if (f["vf"], f["scalable"]) == (lanes, scalable)]
    return found


def live_types(factor):
    return sorted(value["type"] for value in factor["peak"]["live"])


def test_wide_vectors_of_booleans_take_general_registers(shell):
    loops = loops_of(shell, REDUCTIONS)
    neon, sve = at(loops["neon"], 32), at(loops["sve"], 64)

    assert neon["peak"]["classes"] == {"general": 64, "vector": 8}
    assert sve["peak"]["classes"] == {"general": 128, "vector": 8, "predicate": 0}
    assert (neon["peak"]["registers"], sve["peak"]["registers"]) == (72, 136)
    assert [value["value"] for value in neon["peak"]["live"]] == ["%index", "%found", "%equal"]
    assert neon["classes"]["general"] == {"peak": 64, "invariant": 2, "available": 31}
    assert neon["classes"]["vector"]["peak"] == 16  # earlier, at the comparison
    assert (loops["neon"]["widest_fitting_vf"], loops["sve"]["widest_fitting_vf"]) == (16, 32)
    assert at(loops["sve"], 16, scalable=True)["classes"]["predicate"]["peak"] == 2


def test_option_counts_everything_as_scalar(shell):
    loops = loops_of(shell, REDUCTIONS, "--set", "all-scalar=true")
    for name, lanes, expected in [("neon", 32, 72), ("sve", 64, 136)]:
        classes = at(loops[name], lanes)["classes"]
        assert (classes["general"]["peak"], classes["vector"]["peak"]) == (expected, 0)


def test_text_gives_the_table_and_the_peak(shell):
    text = " ".join(shell.passmgr("reg-usage", REDUCTIONS, "--vf", 32).stdout.split())
    assert (
        "32 64+2/31 16+0/32 no at factor 32 the peak is 72 registers (64 general, 8 vector)" in text
    )
    assert "widest factor that fits: 16" in text


def test_only_what_needs_lanes_is_widened(shell):
    source = """\
        #define LOOP for (long i = 0; i < n; i++)
        void copy(int *restrict out, int *in, int k, long n) { LOOP out[i] = in[2 * i] + k; }
        void gather(char *restrict out, char *in, char *where, long n) {
          LOOP out[i] = in[where[i]];
        }
        void column(char *restrict out, char *in, long n) { LOOP out[i] = in[100 * i]; }
        void uniform(int *out, int *k, long n) { LOOP out[i] += *k; }
        void masked(int *restrict out, int *in, long n) { LOOP if (in[i]) out[i] = 7; }
        void nested(int out[][999], long n) { for (long j = 0; j < n; j++) LOOP out[j][i] *= 3; }
        typedef int four __attribute__((vector_size(16)));
        void by_hand(four *out, long n) { LOOP out[i] *= out[i]; }
    """
    loops = loops_of(shell, shell.write("loops.c", source), "--vf", 16)

    assert len(loops) == 7 and loops["nested"]["loop"] == 1
    assert loops["copy"]["location"] == "loops.c:2"
    vector = {name: loop["factors"][0]["classes"]["vector"] for name, loop in loops.items()}
    assert vector["copy"] == {"peak": 4, "invariant": 1, "available": 32}
    assert live_types(at(loops["column"], 16)) == ["<16 x i64>", "<16 x ptr>"]
    assert live_types(at(loops["gather"], 16)) == ["<16 x ptr>", "i64"]
    assert live_types(at(loops["uniform"], 16)) == ["<16 x i32>", "i32", "i64", "ptr"]
    assert vector["masked"]["peak"] == 4
    assert [factor["vf"] for factor in loops["by_hand"]["factors"]] == [1]


def test_loop_of_sve_intrinsics_is_shown_as_it_stands(shell):
    source = """
        #include <arm_sve.h>
        void f(float *x, long n) {
          for (long i = 0; i < n; i++) {
            svbool_t p = svwhilelt_b32(i, n);
            svfloat32x2_t both = svld2_vnum(p, x, i);
            svst1_vnum(p, x, i, svadd_m(p, svget2(both, 0), svget2(both, 1)));
          }
        }
    """
    loop = loops_of(shell, shell.write("f.c", source), "--mcpu", "neoverse-v1")["f"]
    peaks = {name: each["peak"] for name, each in at(loop, 1)["classes"].items()}
    assert (loop["has_vectors"], peaks["predicate"]) == (True, 1)
    assert peaks["vector"] == 3  # the pair, and the member that is read first


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("absent.c", 1, "cannot read absent.c"),
        ("hello.c --target x86_64-linux-gnu", 1, "It is known for: aarch64."),
        ("odd.ll --mcpu a64fx", 2, "IR is read as it stands"),
        ("odd.ll", 1, "no register type for 'x86_fp80'"),
    ],
)
def test_bad_input_gives_one_error(shell, words, status, message):
    shell.write(
        "odd.ll",
        REDUCTIONS.read_text().replace(
            "  %next =",
            "  %odd = load x86_fp80, ptr %data\n  store x86_fp80 %odd, ptr %data\n  %next =",
        ),
    )
    assert message in shell.error("reg-usage", *words.split(), status=status)
