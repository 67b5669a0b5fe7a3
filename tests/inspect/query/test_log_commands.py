import json

import passmgr
from tests.support import logs
from tests.support.command import with_pass
from tests.support.events import event


def test_dump_shows_registers_classes_and_opcodes_by_name(user):
    dump = json.loads(user.passmgr("log", "dump", "a.pmlog", "--json").stdout)
    events = dump["functions"][0]["events"]
    assert events[5]["candidates"] == [{"physical": "$r2", "evicts": ["%0"], "weight": 0.25}]
    assert (events[8]["register_class"], events[12]["opcode"]) == ("gpr", "COPY")
    assert (dump["header"]["triple"], dump["notes"][0]["text"]) == ("toy", "lowered")


def test_dump_filters_by_function_kind_and_value(user):
    filters = ("-f", "f", "--kind", "assign", "--kind", "evict", "--value", "sum")
    assert user.passmgr("log", "dump", "a.pmlog", *filters).stdout.splitlines()[1:] == [
        "function f (regalloc)",
        "      4  assign %0 physical=$r2 reason=free",
        "      6  evict %0 physical=$r2 by=%1 reason=weight",
        "     14  assign %2 physical=$r0 reason=free",
        "     19  assign %3 physical=$r0 reason=free",
    ]
    assert "Did you mean 'evict'?" in user.error("log", "dump", "a.pmlog", "-k", "evikt", status=2)


def test_show_prints_the_function_after_any_event(user):
    def shown(*at):
        return user.passmgr("log", "show", "a.pmlog", "--function", "f", *at).stdout

    assert "3  USE %0  ; loop.c:13" in shown("--at", "-1")
    assert "3  USE %0($r2)" in shown("--at", "4")
    assert "10  $r0 = COPY slot.0\n      3  USE $r0" in shown()
    assert json.loads(shown("--at", "7", "--json"))["assignment"] == {"%1": "$r2"}
    assert "has no event 23" in user.error("log", "show", "a.pmlog", "-f", "f", "--at", "23")


def test_stats_count_events_and_costs(user):
    stats = json.loads(user.passmgr("log", "stats", "a.pmlog", "--json").stdout)
    assert (stats["functions"], stats["instructions"], stats["cost"]["score"]) == (3, 27, 146)
    assert (stats["events"]["evict"], stats["answers_by_advisor"]) == (2, {"default": 3})


def test_a_recording_run_that_is_killed_keeps_its_finished_functions(shell):
    killer = with_pass(shell, "if function.name == 'main': os.kill(os.getpid(), 9)\nreturn False")
    assert shell.attempt("run", "hello.c", *killer, "--record", "x.pmlog").returncode == -9
    verdict = json.loads(shell.attempt("log", "verify", "x.pmlog.partial", "--json").stdout)
    assert sorted(each["name"] for each in verdict["functions"]) == ["hash", "scramble"]
    assert verdict["problem"] in shell.error("replay", "x.pmlog.partial")
    assert "replayed 2 functions" in shell.passmgr("replay", "x.pmlog.partial", "--partial").stdout


def test_verify_says_what_is_whole_and_extract_saves_it(user):
    assert user.passmgr("log", "verify", "a.pmlog").stdout == "a.pmlog is whole: 3 functions\n"
    content = bytearray((user / "a.pmlog").read_bytes())
    place = logs.records(user / "a.pmlog")[6][1] - 9
    content[place] ^= 4
    (user / "a.pmlog").write_bytes(content)

    assert "does not match its checksum" in user.error("log", "verify", "a.pmlog")
    verdict = json.loads(user.attempt("log", "verify", "a.pmlog", "--json").stdout)
    assert [each["name"] for each in verdict["functions"]] == ["f", "h"]
    assert [each["function"] for each in verdict["damages"]] == ["g"]
    assert "function 'g' at bytes" in user.error("log", "dump", "a.pmlog")

    user.passmgr("log", "extract", "a.pmlog", "-o", "b.pmlog")
    assert "is whole: 2 functions" in user.passmgr("log", "verify", "b.pmlog").stdout


def test_an_extract_has_the_program_only_on_request(user):
    user.passmgr("log", "extract", "a.pmlog", "-f", "g", "-o", "with.pmlog", "--module")
    user.passmgr("log", "extract", "a.pmlog", "-f", "g", "-o", "without.pmlog")
    assert logs.MODULE.data in (user / "with.pmlog").read_bytes()
    assert logs.MODULE.data not in (user / "without.pmlog").read_bytes()
    with passmgr.open_log(user / "without.pmlog") as log:
        assert [(each.name, each.score()) for each in log] == [("g", 70)]


def test_an_output_never_replaces_the_log_that_is_read(user):
    assert "is being read" in user.error("report", "a.pmlog", "-o", "./a.pmlog", status=2)


def test_names_stay_text_in_the_terminal(user):
    name = "\x1b[2J[bold]x\nforged"
    logs.write_log(user / "b.pmlog", logs.loop(name), input=name)
    for words in (["score"], ["log", "dump"], ["log", "show", "-f", name], ["explain", "-f", name]):
        output = user.passmgr(*words, "b.pmlog").stdout
        assert r"\x1b[2J[bold]x\nforged" in output
        assert "\x1b" not in output


def test_json_stays_strict_when_a_number_is_not_finite(user):
    snapshot, function = logs.loop()
    function.journal.append(event("note", "odd", {"weight": float("inf"), "raw": b"\x01"}))
    logs.write_log(user / "b.pmlog", (snapshot, function))
    dump = json.loads(user.passmgr("log", "dump", "b.pmlog", "--json").stdout)
    assert dump["functions"][0]["events"][-1]["details"] == {"weight": "inf", "raw": "01"}
