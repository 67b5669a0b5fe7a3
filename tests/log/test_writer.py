import hashlib
import os
import signal
import subprocess
import sys

import msgpack
import pytest

from passmgr.core.support.errors import PassmgrError
from passmgr.log import format as fmt
from passmgr.log.reader import LogReader
from passmgr.machine.editor import Editor
from tests.support import logs
from tests.support.events import rows
from tests.support.tools import REPOSITORY


def names(path):
    with LogReader(path) as log:
        return [recorded.name for recorded in log.functions() if recorded.replay().rewritten]


def test_plain_msgpack_reads_every_record(tmp_path):
    records = [record for record, _ in logs.records(logs.write_log(tmp_path / "a", logs.loop()))]
    kinds = ["header", "note", "module", "target", "convention", "function", "end"]
    assert [record["type"] for record in records] == kinds
    assert (records[0]["format"], records[0]["version"]) == ("passmgr-log", 2)
    assert records[5]["snapshot"] == logs.loop_snapshot("f")
    assert records[5]["events"][4] == ["assign", -1, 3, "free"]


def test_the_same_run_writes_the_same_bytes(tmp_path):
    first, second = logs.write_log(tmp_path / "a"), logs.write_log(tmp_path / "b")
    assert first.read_bytes() == second.read_bytes()


def test_what_was_written_is_read_back(tmp_path):
    output_hash = hashlib.sha256(b"object").hexdigest()
    with logs.start_log(tmp_path / "a", pipeline={"name": "mine"}) as writer:
        writer.finish(fmt.digest(b"object"))
    with LogReader(tmp_path / "a") as log:
        assert (log.header.pipeline, log.header.input) == ({"name": "mine"}, "a.c")
        assert (log.module(), log.end) == (logs.MODULE, fmt.End(output_hash, None))
        assert [(note.text, note.details) for note in log.notes()] == [("lowered", {"n": 2})]


def test_a_large_module_is_stored_in_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(fmt, "MODULE_PART_BYTES", 10)
    path = logs.write_log(tmp_path / "a")
    assert [len(r["data"]) for r, _ in logs.records(path) if r["type"] == "module"] == [10, 10, 5]
    with LogReader(path) as log:
        assert log.module() == logs.MODULE


def test_no_note_can_make_the_log_unreadable(tmp_path):
    snapshot, function = logs.loop()
    endless = []
    endless.append(endless)
    Editor(function).note("odd \udcff", {1: {2, 1}, "big": 1 << 64, "it": object(), "on": endless})
    with LogReader(logs.write_log(tmp_path / "a", (snapshot, function))) as log:
        _, text, details = rows(next(log.functions()))[-1]
    assert text == "odd ?"
    assert (details["1"], details["big"], details["it"]) == ([1, 2], hex(1 << 64), "<object>")


def test_a_failed_run_keeps_the_events_of_the_function_that_failed(tmp_path):
    snapshot, function = logs.loop("bad")
    with pytest.raises(PassmgrError), logs.start_log(tmp_path / "a") as writer:
        writer.function(msgpack.packb(snapshot), function, None)
        raise PassmgrError("the advisor raised")
    with LogReader(tmp_path / "a.partial") as log:
        [recorded] = log.functions()
        assert recorded.failed
        assert len(rows(recorded)) == len(rows(function))
        assert log.problem().endswith("is the log of a run that failed: the advisor raised")


def test_a_failed_run_leaves_an_older_log_alone(tmp_path):
    path = logs.write_log(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt), logs.start_log(path) as writer:
        logs.add(writer, *logs.loop("new"))
        raise KeyboardInterrupt
    assert writer.kept_at == tmp_path / "a.partial"
    assert (names(path), names(writer.kept_at)) == (["f", "g", "h"], ["new"])
    logs.write_log(path, logs.loop("newer"))
    assert (names(path), os.listdir(tmp_path)) == (["newer"], ["a"])


def test_a_run_that_fails_before_its_first_function_leaves_nothing(tmp_path):
    with pytest.raises(PassmgrError), logs.start_log(tmp_path / "a"):
        raise PassmgrError("no")
    assert os.listdir(tmp_path) == []


def record_in_a_child(path, then):
    script = (
        "import os, resource, sys\nfrom tests.support import logs\n"
        "with logs.start_log(sys.argv[1]) as writer:\n"
        f"    logs.add(writer, *logs.loop('f'))\n    {then}\n    logs.add(writer, *logs.loop('g'))"
    )
    command = [sys.executable, "-B", "-c", script, path]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)


def test_a_kill_loses_no_finished_function(tmp_path):
    done = record_in_a_child(tmp_path / "a", "os.kill(os.getpid(), 9)")
    assert done.returncode == -signal.SIGKILL
    assert names(tmp_path / "a.partial") == ["f"]


def test_a_disk_that_fills_loses_no_finished_function(tmp_path):
    size = "os.path.getsize(sys.argv[1] + '.partial')"
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({size} + 99,) * 2)"
    done = record_in_a_child(tmp_path / "a", limit)
    assert f"cannot write {tmp_path / 'a'}: File too large" in done.stderr
    assert names(tmp_path / "a.partial") == ["f"]
