import sys

import pytest

from benchmarks.figures import measures
from benchmarks.figures.executed import read_cachegrind_totals
from benchmarks.figures.measures import FunctionScore, Result, summarize
from benchmarks.figures.report import Report
from benchmarks.support.commands import BenchmarkError, TimeLimitError, run
from benchmarks.support.memory import run_watching_memory


def summary_of(measure, *ratios):
    (summary,) = summarize([Result(measure, f"p{n}", ratio, 1) for n, ratio in enumerate(ratios)])
    return summary


def test_one_bad_program_misses_the_target_despite_a_good_mean():
    summary = summary_of(measures.ACCESSES, 0.64, 1.21)
    assert (summary.mean, summary.worst.program, summary.met) == (pytest.approx(0.88), "p1", False)


def test_the_worst_share_of_located_variables_is_the_lowest():
    summary = summary_of(measures.LOCATED_VARIABLES, 0.94, 1.0)
    assert (summary.worst.program, summary.met) == ("p0", True)


def test_scores_are_averaged_over_functions_and_losers_are_listed():
    winner, loser = FunctionScore("winner", 1, 2), FunctionScore("loser", 8, 1)
    summaries = summarize(
        [
            Result(measures.SCORE, "many", 1, 2, (winner,) * 3),
            Result(measures.SCORE, "one", 8, 1, (loser,)),
        ]
    )
    markdown = Report({}, summaries, []).markdown(losers=5)
    assert summaries[0].mean == pytest.approx(1)
    assert "`loser`" in markdown
    assert "winner" not in markdown


def test_cachegrind_totals_are_named_by_the_events_line():
    report = "cmd: ./program\nevents: Ir Dr Dw\nfn=main\n3 1 1 0\nsummary: 70 20 10\n"
    assert read_cachegrind_totals(report) == {"Ir": 70, "Dr": 20, "Dw": 10}


def test_a_failed_command_reports_its_status_and_complaint():
    with pytest.raises(BenchmarkError, match=r"(?s)status 3.*\n42"):
        run(["sh", "-c", "echo $((6 * 7)) >&2; exit 3"])


def test_a_command_is_stopped_at_its_time_limit():
    with pytest.raises(TimeLimitError):
        run(["sleep", "60"], time_limit=0.1)


def test_peak_memory_adds_up_a_process_and_its_child():
    hold = "data = b'x' * (100 << 20)"
    child = f"{hold}; import time; time.sleep(1)"
    parent = f"{hold}; import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    _, peak = run_watching_memory([sys.executable, "-c", parent])
    assert peak > 200 << 20
