from benchmarks.acceptance import CASES, accept
from tests.support.tools import require_compilers


def test_lua_passes_its_own_suite_and_replays(tmp_path):
    case = CASES["lua-x86_64"]
    _, passmgr = require_compilers(case.target)

    accept(case, passmgr, tmp_path)
