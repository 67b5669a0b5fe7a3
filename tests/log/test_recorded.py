import msgpack
import pytest

from passmgr.log.format import LogError, digest
from passmgr.log.reader import LogReader
from passmgr.machine.listing import format_function
from passmgr.machine.patch import encode_patch
from tests.support import logs


def replay(path):
    with LogReader(path) as log:
        return log.read(log.entries[0]).replay()


def test_replay_gives_the_function_that_was_recorded(tmp_path):
    snapshot, function = logs.loop()
    replayed = replay(logs.write_log(tmp_path / "a", (snapshot, function)))
    assert format_function(replayed) == format_function(function)
    assert encode_patch(replayed) == encode_patch(function)


def test_an_unknown_event_that_changes_nothing_is_skipped(tmp_path):
    path = logs.write_log(tmp_path / "a")
    logs.edit_log(path, "function", lambda record: record["events"].insert(3, ["ponder", 1]))
    assert replay(path).assignment[:2] == [0, logs.R2]


@pytest.mark.parametrize(
    ("event", "why"),
    [
        (["assign", logs.LIMIT, logs.R1, "free"], "do not lead to the recorded result"),
        (["assign", -99, 1, "free"], "event 7 makes no sense: its 'register' does not exist"),
        (["assign", -1, "r1", "free"], "has a 'physical' of the wrong type"),
        (["assign", -1], "has no 'physical'"),
        (["teleport"], "unknown kind 'teleport'"),
        (["spill", -99, 0, 1.0, "x"], "its 'register' does not exist"),
        ([], "event 7 has no kind"),
    ],
)
def test_an_event_that_makes_no_sense_is_one_clear_error(tmp_path, event, why):
    path = logs.write_log(tmp_path / "a")
    logs.edit_log(path, "function", lambda record: record["events"].__setitem__(7, event))
    with pytest.raises(LogError, match=f"function 'f'.*{why}"):
        replay(path)


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"classes": [0, 99]}, "one of its classes does not exist"),
        ({"masks": [b""]}, "one of its masks is too short"),
        ({"opcodes": []}, "one of its opcodes does not exist"),
        ({"blocks": [[float("nan"), [], 0, -1, [], []]] * 3}, "frequency is out of range"),
        ({"blocks": [[1.0]] * 3}, "a field is missing or malformed"),
        ({"convention": 5}, "convention 5, which a function needs, is not in it"),
    ],
)
def test_a_snapshot_that_makes_no_sense_is_one_clear_error(tmp_path, fields, why):
    def change(record):
        record["snapshot"].update(fields)
        record["snapshot_hash"] = digest(msgpack.packb(record["snapshot"]))

    with pytest.raises(LogError, match=why):
        replay(logs.edit_log(logs.write_log(tmp_path / "a"), "function", change))


def test_a_target_cannot_ask_for_unbounded_memory(tmp_path):
    path = logs.write_log(tmp_path / "a")
    logs.edit_log(path, "target", lambda record: record["target"].update(units=1 << 40))
    with pytest.raises(LogError, match="target 0 makes no sense"):
        replay(path)
