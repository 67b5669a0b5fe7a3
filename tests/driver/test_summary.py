import pytest

import passmgr
from passmgr.check.score import score_function
from passmgr.driver.summary import RunSummary
from passmgr.machine.snapshot import function_from_snapshot
from tests.support import logs, toy


def spilling_in(name, stage):
    snapshot = {**logs.loop_snapshot(name), "stage": stage}
    function = function_from_snapshot(snapshot, toy.convention())
    logs.allocate_loop(function)
    return snapshot, function


@pytest.mark.parametrize("names", [("f", "g"), ("", "")])
def test_a_function_counts_once_for_all_its_stages(tmp_path, names):
    functions = [spilling_in(name, stage) for name in names for stage in ("first", "second")]
    path = logs.write_log(tmp_path / "a", *functions)
    summary = RunSummary("toy")
    for _, function in functions:
        function.rewritten = function.stage == "second"
        summary.add(function, score_function(function))
    assert (summary.functions, summary.unallocated, summary.spilling) == (2, 0, 2)

    path.write_bytes(path.read_bytes()[:-1])
    with passmgr.open_log(path, partial=True) as log:
        stats = log.stats()
        assert "2 functions are whole" in log.problem()
    assert (stats["functions"], stats["functions_that_spill"], stats["instructions"]) == (2, 2, 18)
