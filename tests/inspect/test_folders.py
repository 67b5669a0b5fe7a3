"""The logs of a whole build, in one folder."""

import json

import pytest

from tests.support import logs


@pytest.fixture
def built(user):
    for folder, evicts in (("before", True), ("after", False)):
        (user / folder).mkdir()
        logs.write_log(user / folder / "one.pmlog", logs.loop("f"), logs.loop("shared"))
        logs.write_log(user / folder / "two.pmlog", logs.loop("g", evicts), logs.loop("shared"))
    return user


def test_a_folder_scores_as_the_sum_of_its_logs(built):
    assert json.loads(built.passmgr("score", "before", "--json").stdout)["total"] == 4 * 38


def test_two_builds_differ_where_their_logs_do(built):
    result = json.loads(built.passmgr("diff", "before", "after", "--json").stdout)
    assert [each["name"] for each in result["functions"]] == ["g"]
    assert (result["compared"], result["change"]) == (4, 32)


def test_a_function_is_found_in_whichever_log_has_it(built):
    assert json.loads(built.passmgr("explain", "after", "-f", "g", "--json").stdout)["score"] == 70


def test_a_function_of_several_logs_is_an_error_that_lists_them(built):
    assert "before/two.pmlog" in built.error("explain", "before", "-f", "shared")


def test_a_report_has_the_functions_of_all_logs(built):
    done = built.passmgr("report", "before", "after", "-o", "page.html", "--json")
    assert json.loads(done.stdout)["functions"] == 4


def test_a_cut_log_in_the_folder_is_named(built):
    cut = built / "after" / "two.pmlog"
    cut.write_bytes(cut.read_bytes()[:-40])
    assert "two.pmlog is damaged" in built.error("score", "after")


def test_an_empty_folder_is_an_error(built):
    (built / "empty").mkdir()
    assert "holds no .pmlog file" in built.error("score", "empty")
