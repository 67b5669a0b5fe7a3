import os

import pytest

from benchmarks import unruly_advisors
from passmgr.log.reader import LogReader
from tests.support.command import EXAMPLES, X86, Shell
from tests.support.events import rows
from tests.support.tiles import FLAGS, ROUNDS, SOURCES, Kernels, Outcome, random_kernels
from tests.support.tools import REPOSITORY, require_llvm

SEEDS = int(os.environ.get("PASSMGR_TILE_SEEDS", "0"))
SAMPLES = REPOSITORY / "tests" / "samples"


def kernels_in(shell, name):
    return Kernels(shell, (SOURCES / name).read_text())


def wrong(outcomes):
    return [name for name, outcome in outcomes.items() if not outcome.agrees]


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """The hard kernels, with a log, and how they ran."""
    require_llvm()
    kernels = kernels_in(Shell(tmp_path_factory.mktemp("hard")), "hard_kernels.c")
    return kernels, kernels.with_passmgr("-O2", "--record", "x.pmlog")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_kernels_are_right_and_never_cost_more_than_under_clang(shell, level):
    kernels = kernels_in(shell, "kernels.c")
    ours, stock = kernels.with_passmgr(level), kernels.with_clang(level)
    assert list(ours) == kernels.names
    assert wrong(ours) == []
    if not stock["int8_product"].configurations:
        pytest.skip("the processor's own tile unit counts nothing")
    for name, outcome in ours.items():
        assert outcome.releases == ROUNDS, name
        assert all(own <= other for own, other in zip(outcome[1:], stock[name][1:], strict=True))
    if level == "-O2":
        assert ours["ten_accumulators"].loads < stock["ten_accumulators"].loads
        assert ours["early_exit"].configurations < stock["early_exit"].configurations
        unrolled = "copy_in_an_unrolled_loop"
        assert ours[unrolled].stores < stock[unrolled].stores


def test_kernels_that_clang_cannot_compile_are_right(hard):
    kernels, outcomes = hard
    assert list(outcomes) == kernels.names
    assert wrong(outcomes) == []


def test_kernels_that_clang_cannot_compile_are_right_unoptimised(shell):
    assert wrong(kernels_in(shell, "hard_kernels.c").with_passmgr("-O0")) == []


def test_run_time_shapes_are_configured_once_outside_their_loop(hard):
    outcome = hard[1]["run_time_shapes_in_a_loop"]
    if not outcome.loads:
        pytest.skip("the processor's own tile unit counts nothing")
    assert outcome == (1, ROUNDS, 2 * (5 + 1 + 0 + 3), ROUNDS, ROUNDS)


def test_a_log_with_tiles_replays_and_is_proved_again(hard):
    shell = hard[0].shell
    shell.passmgr("replay", "x.pmlog", "-o", "again.o")
    assert shell.same("ours.o", "again.o")
    shell.passmgr("check", "x.pmlog")


def test_the_log_says_why_each_configuration_stands_where_it_does(hard):
    with LogReader(hard[0].shell / "x.pmlog") as log:
        reasons = {
            each.name: [e[-1] for e in rows(each) if e[0] == "insert" and e[2] == "LDTILECFG"]
            for each in log.functions()
        }
    assert reasons["late_shape"] == ["first-use", "late-shape"]
    assert reasons["nine_shapes"] == ["first-use", "too-many-shapes", "too-many-shapes"]
    assert reasons["call_with_run_time_shapes"] == ["first-use", "after-call"]


@pytest.mark.parametrize(("level", "count"), [("-O0", 2), ("-O2", 25)])
def test_random_kernels_are_right(shell, level, count):
    seeds, outcomes = range(SEEDS or count), {}
    for start in seeds[::25]:  # one command for all of them would hit the time limit
        outcomes |= Kernels(shell, random_kernels(seeds[start : start + 25])).with_passmgr(level)
    assert len(outcomes) == (SEEDS or count)
    assert wrong(outcomes) == []


def test_random_kernels_cost_less_than_under_clang(shell):
    seeds = range(SEEDS or 12)
    kernels = Kernels(shell, random_kernels(seeds))
    pairs = []
    for seed, (name, ours) in zip(seeds, kernels.with_passmgr("-O2").items(), strict=True):
        if stock := kernels.alone_with_clang(name, random_kernels(range(seed, seed + 1))):
            pairs.append((ours, stock))
            assert ours.configurations <= stock.configurations, name
            assert ours.loads + ours.stores <= stock.loads + stock.stores, name
            if ours.loads > stock.loads or ours.stores > stock.stores:
                print(f"{name} moves more: {ours}, clang {stock}")
    ours, stock = (Outcome(*map(sum, zip(*side, strict=True))) for side in zip(*pairs, strict=True))
    print(f"in all: {ours}, clang {stock}")
    if not stock.loads:
        pytest.skip("the processor's own tile unit counts nothing")
    assert ours.loads < stock.loads
    assert ours.stores < stock.stores


@pytest.mark.parametrize("advisor", ["random", "worst"])
def test_no_advisor_makes_tile_code_wrong(shell, advisor):
    text = (SOURCES / "hard_kernels.c").read_text()
    text += random_kernels(range(SEEDS or 8)).partition("\n")[2]
    options = ("--plugin", unruly_advisors.__file__, "--advisor", advisor)
    assert wrong(Kernels(shell, text).with_passmgr("-O2", *options)) == []


def test_a_pipeline_without_x86_tile_config_is_told_to_add_it_only_where_there_are_tiles(hard):
    kernels, _ = hard
    options = ("-p", SAMPLES / "pipeline-v1-x86.yaml", *X86, "--", "-O2", *FLAGS)
    assert "need the pass x86-tile-config" in kernels.shell.error(
        "run", "kernels.c", "-o", "listed.o", *options
    )
    kernels.shell.passmgr("run", EXAMPLES / "hello.c", "-o", "plain.o", *options)


def test_a_log_from_before_x86_tile_config_replays_and_is_proved(shell):
    assert "replayed 5 functions" in shell.passmgr("replay", SAMPLES / "log-v1-tiles.pmlog").stdout
    assert "5 functions is right" in shell.passmgr("check", SAMPLES / "log-v1-tiles.pmlog").stdout


def test_a_function_that_names_all_its_tiles_is_left_alone(shell):
    shell.write("x.c", "void f(void) { __builtin_ia32_tilezero(3); }")
    shell.passmgr("run", "x.c", "-o", "x.s", *X86, "--", *FLAGS)
    words = (shell / "x.s").read_text().split()
    assert [word for word in words if "tile" in word or "tmm" in word] == ["tilezero", "%tmm3"]


@pytest.mark.parametrize(
    ("statement", "problem"),
    [
        ("_tile_zero(3);", "names a tile register, but other tiles there are"),
        ('_tile_loadconfig(d); __asm__("tilezero %tmm1");', "may run under the program's"),
    ],
)
def test_tiles_with_two_owners_are_refused(shell, statement, problem):
    body = f"ZEROED(t, 1, 4); {statement} __tile_stored(d, 64, t);"
    shell.write("x.c", f'#include "tiles.h"\nKERNEL(mixed) {{ {body} }}')
    message = shell.error("run", "x.c", *X86, "--", *FLAGS)
    assert message.startswith("in function 'mixed'")
    assert problem in message


def test_a_pipeline_without_the_tile_passes_emits_no_tiles(shell):
    shell.write("plain.yaml", "passes: [greedy, virtregrewriter]")
    words = (SOURCES / "kernels.c", "-o", "x.o", "-p", "plain.yaml", *X86, "--", *FLAGS)
    assert "class tile, which need the pass x86-pre-tile-config" in shell.error("run", *words)


def test_a_stride_register_is_saved_when_none_is_free(hard):
    with LogReader(hard[0].shell / "x.pmlog") as log:
        [journal] = [rows(each) for each in log.functions() if each.name == "no_free_register"]
    lowered = [event[2] for event in journal if event[0] == "insert" and event[-1] == "reload"]
    assert lowered[:4] == ["COPY", "MOV64ri32", "TILELOADD", "COPY"]


def test_a_module_without_tiles_loads_none_of_their_passes(shell):
    imports = shell.passmgr(
        "run", "hello.c", *X86, "--", *FLAGS, PYTHONPROFILEIMPORTTIME="1"
    ).stderr
    assert "passmgr_x86_amx.passes" in imports
    for module in (
        "passmgr.llvm.ir",
        "passmgr_x86_amx.ir",
        "passmgr_x86_amx.machine",
        "passmgr_x86_amx.proof",
    ):
        assert module not in imports
