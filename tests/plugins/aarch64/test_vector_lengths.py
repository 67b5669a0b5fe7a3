import re

import pytest

from benchmarks.support.toolchain import AARCH64
from tests.support.programs import FOLDER, flags_of
from tests.support.tools import require_compilers


@pytest.mark.parametrize(
    ("name", "spilled"),
    [
        ("neon_tuples", "q"),
        ("vector_convention", "q"),
        ("sve_arguments", "z"),
        ("sve_tuples", "zp"),
    ],
)
def test_kernel_that_spills_runs_right_at_each_vector_length(shell, name, spilled):
    _, passmgr = require_compilers(AARCH64)
    source = FOLDER / "aarch64" / f"{name}.c"
    flags = flags_of(source, AARCH64)
    shell.execute(*passmgr.command(source, shell / "kernel.s", flags))
    emulator, *program = AARCH64.command(passmgr.link([shell / "kernel.s"], flags))

    main = (shell / "kernel.s").read_text().partition("\nmain:")[2].partition(".Lfunc_end")[0]
    for letter in spilled:
        assert re.search(rf"\t(str|stp|st1)\t({{ )?{letter}\d+.*Spill", main), letter
    for bits in (128, 256, 512):
        cpu = f"max,sve-default-vector-length={bits // 8}"
        assert shell.execute(emulator, "-cpu", cpu, *program).startswith("ok ")
