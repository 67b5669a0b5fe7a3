import pytest

from benchmarks.csmith import HEADERS, compare_many
from benchmarks.toolchain import TARGETS
from tests.support.tools import require_compilers, require_file, require_tool


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_random_programs_print_stock_clangs_checksum_and_replay(target, tmp_path):
    require_tool("csmith")
    require_file(HEADERS / "csmith.h")
    stock, passmgr = require_compilers(target)

    outcomes = compare_many(stock, passmgr, first_seed=1, count=4, keep_in=tmp_path)

    assert [outcome.failure for outcome in outcomes] == [None] * 4
