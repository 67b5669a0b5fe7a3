import csv
import re
from dataclasses import astuple
from pathlib import Path

import pytest
from passmgr_aarch64.register_types import RegisterTypes

from passmgr import PassmgrError
from tests.support.tools import REPOSITORY

CASES = REPOSITORY.parent / "shared/cases/aarch64-register-usage.csv"
SCALARS = ["i1", "i7", "i8", "i16", "i24", "i32", "i48", "i64", "ptr"]
SCALARS += ["half", "bfloat", "float", "double"]
WIDE_SCALARS = ["i65", "i128", "i129", "i256", "fp128"]
LANES = [*range(1, 18), 24, 32, 48, 64, 100, 128, 256, 512]


def answer(ir_type, **unit):
    try:
        return tuple(map(str, astuple(RegisterTypes.registers_for(ir_type, **unit))))
    except PassmgrError as error:
        assert f"'{ir_type}'" in str(error)
        return ("none",)


def test_rule_agrees_with_every_recorded_case():
    if not CASES.exists():
        pytest.skip(f"there is no {CASES}")
    rows = list(csv.reader(CASES.read_text().splitlines()))[1:]
    assert len(rows) == 1008
    for config, element, lanes, scalable, *expected in rows:
        ir_type = f"<{'vscale x ' * int(scalable)}{lanes} x {element}>"
        unit = {"sve": config != "neon", "min_vscale": int(config.partition("vscale")[2] or 1)}
        expected = tuple(expected) if any(expected) else ("none",)
        assert answer(ir_type, **unit) == expected, (config, ir_type)


def test_rule_agrees_with_the_installed_llvm(shell):
    fixed = [f"<{lanes} x {each}>" for each in SCALARS + WIDE_SCALARS for lanes in LANES]
    fixed += SCALARS + WIDE_SCALARS
    scalable = [f"<vscale x {lanes} x {each}>" for each in SCALARS for lanes in LANES]
    both = [*fixed, *scalable, 'target("aarch64.svcount")']
    functions = [('"target-features"="+neon"', {}, fixed)]
    for low, high in [(1, 16), (1, 1), (2, 2), (2, 8), (4, 4), (16, 16)]:
        attributes = f'"target-features"="+sve2p1" vscale_range({low},{high})'
        functions.append((attributes, {"sve": True, "min_vscale": low}, both))
    lines = ['target triple = "aarch64-linux-gnu"']
    for number, (attributes, _, types) in enumerate(functions):
        lines.append(f"declare void @f{number}({', '.join(types)}) {attributes}")
    shell.write("types.ll", "\n".join(lines))
    flags = shell.tool("llvm-config", "--cxxflags", "--ldflags", "--libs").split()
    shell.tool("clang++", Path(__file__).with_name("ask_llvm.cpp"), "-w", *flags, "-o", "ask")

    answers = shell.execute(shell / "ask", "types.ll").splitlines()
    asked = [(each, unit) for _, unit, types in functions for each in types]
    differences = [
        f"{each} {unit}: LLVM says {expected}, the rule {answer(each, **unit)}"
        for (each, unit), expected in zip(asked, answers, strict=True)
        if answer(each, **unit) != tuple(expected.split())
    ]
    assert not differences, "\n".join(differences)


@pytest.mark.parametrize(
    ("ir_type", "file"),
    [
        ("<128 x i1>", "general"),
        ("double", "vector"),
        ("<4 x i32>", "vector"),
        ("<vscale x 4 x float>", "vector"),
        ("<vscale x 4 x i1>", "predicate"),
    ],
)
def test_file_follows_from_the_register_type(ir_type, file):
    assert RegisterTypes.registers_for(ir_type, sve=True).file == file


@pytest.mark.parametrize("ir_type", ["void", "x86_fp80", "{ i32, i1 }", "<vscale x 4 x i32>"])
def test_type_without_an_answer_is_named(ir_type):
    with pytest.raises(PassmgrError, match=re.escape(f"'{ir_type}'")):
        RegisterTypes.registers_for(ir_type)
