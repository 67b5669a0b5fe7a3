import pytest

from benchmarks.csmith import HEADERS, compare_many
from benchmarks.stand_in import StandIn
from benchmarks.toolchain import TARGETS
from tests.support.tools import require_compilers, require_file, require_tool


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_random_programs_print_stock_clangs_checksum_and_replay(target, tmp_path):
    require_tool("csmith")
    require_file(HEADERS / "csmith.h")
    stock, passmgr = require_compilers(target)

    outcomes = compare_many(stock, passmgr, first_seed=1, count=4, keep_in=tmp_path)

    assert [outcome.failure for outcome in outcomes] == [None] * 4


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_so_they_do_through_passmgr_cc_with_random_flags(target, tmp_path):
    require_tool("csmith")
    require_file(HEADERS / "csmith.h")
    stock, passmgr = require_compilers(target)
    stand_in = StandIn(passmgr.llvm, target, passmgr.executable).verifying()

    outcomes = list(compare_many(stock, stand_in, 5, 2, tmp_path, vary_flags=True))

    assert [outcome.failure for outcome in outcomes] == [None] * 2
    assert outcomes[0].random_flags != outcomes[1].random_flags
