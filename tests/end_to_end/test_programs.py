"""Small programs that hold more values than there are registers across one construct each."""

import json

import pytest

from benchmarks.support.commands import run
from benchmarks.support.compilers import log_of
from benchmarks.support.toolchain import LLVM_VERSIONS, TARGETS
from tests.support.programs import cpu_features_of, flags_of, programs_for, stock_flags_of
from tests.support.tools import require_compilers, require_cpu_feature

TIME_LIMIT = 300

# Name: further flags, LLVM version, and the programs that are also built that way.
VARIANTS = {
    "O0": (["-O0"], None, {"asm_goto", "atomics", "landing_pads", "long_double", "varargs"}),
    "g": (["-g"], None, {"computed_goto", "landing_pads", "neon_tuples", "high_bytes", "asm_goto"}),
    "oldest-llvm": (
        [],
        LLVM_VERSIONS[-1],
        {"asm_operands", "debug_merged_slots", "landing_pads", "neon_tuples", "stack_arguments"},
    ),
}


def builds():
    for target in TARGETS.values():
        for program in programs_for(target):
            name = f"{program.stem}-{target.name}"
            yield pytest.param(program, target, [], None, id=name)
            for variant, (flags, llvm, chosen) in VARIANTS.items():
                if program.stem in chosen:
                    yield pytest.param(program, target, flags, llvm, id=f"{name}-{variant}")


@pytest.mark.parametrize(("program", "target", "variant_flags", "llvm"), list(builds()))
def test_program_runs_as_under_stock_clang_and_replays(
    program, target, variant_flags, llvm, tmp_path
):
    stock, passmgr = require_compilers(target, llvm)
    for feature in cpu_features_of(program):
        require_cpu_feature(feature)
    flags = [*flags_of(program, target), *variant_flags]

    def output_of(objects):
        return run(target.command(stock.link(objects)), time_limit=TIME_LIMIT).stdout

    stock_flags = [*flags, *stock_flags_of(program)]
    expected = output_of(stock.compile([program], stock_flags, tmp_path / "stock"))
    objects = passmgr.compile([program], flags, tmp_path / "passmgr", TIME_LIMIT)

    assert expected.startswith("ok ")
    assert output_of(objects) == expected
    passmgr.require_same_replay(objects, TIME_LIMIT)
    if "-O0" not in flags:  # there, variables live in memory anyway
        score = json.loads(run([passmgr.executable, "score", log_of(objects[0]), "--json"]).stdout)
        spilling = {function["name"] for function in score["functions"] if function["spilled"]}
        assert {name for name in spilling if "trample" not in name}, "the program has no pressure"
