import json

from tests.support import logs
from tests.support.events import event


def test_functions_come_by_change_in_cost_with_their_first_different_decision(user):
    logs.write_log(user / "b.pmlog", logs.loop("h"), logs.loop("g"), logs.loop("new", False))
    assert user.passmgr("diff", "a.pmlog", "b.pmlog", PATH="").stdout.splitlines() == [
        "+70.00  new: no result in A",
        "-38.00  f: no result in B",
        "-32.00  g: 70.00 -> 38.00",
        "    A event 5: question 0 (evict) for %1, advisor 'default' answers none",
        "    B event 5: question 0 (evict) for %1, advisor 'default' answers $r2",
        "cost per call: there is no profile, so frequencies are guesses",
        "3 of 4 functions differ; the cost changes by +0.00",
    ]


def test_notes_and_the_name_of_the_advisor_are_no_decisions(user):
    snapshot, function = logs.loop("f")
    function.journal[5].advisor = "mine"
    function.journal.insert(0, event("note", "hello", {}))
    logs.write_log(user / "b.pmlog", (snapshot, function), logs.loop("g", False), logs.loop("h"))
    result = json.loads(user.passmgr("diff", "a.pmlog", "b.pmlog", "--json").stdout)
    assert (result["compared"], result["different"], result["functions"]) == (3, 0, [])


def test_a_question_that_only_one_run_records_is_no_difference(user):
    snapshot, function = logs.loop("f", evicts=False)
    function.journal.insert(4, event("question", "save", logs.SUM, [[3, [], 0.0]], 3, "a", None))
    logs.write_log(user / "b.pmlog", (snapshot, function))
    logs.write_log(user / "c.pmlog", logs.loop("f", evicts=False))
    assert user.passmgr("diff", "b.pmlog", "c.pmlog").stdout == "no difference in 1 function\n"
    result = json.loads(user.passmgr("diff", "a.pmlog", "b.pmlog", "--json").stdout)
    [found] = [each for each in result["functions"] if each["name"] == "f"]
    answers = [(found[each]["topic"], found[each]["answer"]) for each in ("event_a", "event_b")]
    assert answers == [("evict", "$r2"), ("evict", None)]


def test_a_detour_to_the_same_code_is_listed_as_such(user):
    snapshot, function = logs.loop("f")
    function.journal.insert(4, event("assign", logs.SUM, logs.R0, "free"))
    logs.write_log(user / "b.pmlog", (snapshot, function), logs.loop("g", False), logs.loop("h"))
    [detour] = json.loads(user.passmgr("diff", "a.pmlog", "b.pmlog", "--json").stdout)["functions"]
    assert (detour["same_result"], detour["event_b"]["physical"]) == (True, "$r0")


def test_other_code_before_allocation_is_pointed_out(user):
    snapshot, function = logs.loop("f")
    snapshot["blocks"][1][0] = 16.0
    logs.write_log(user / "b.pmlog", (snapshot, function), logs.loop("g", False), logs.loop("h"))
    assert user.passmgr("diff", "a.pmlog", "b.pmlog").stdout.splitlines()[:2] == [
        "+32.00  f: 38.00 -> 70.00",
        "    its code differs before allocation",
    ]
