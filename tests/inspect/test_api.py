import pytest
from passmgr_advisors import SAMPLE_LOGS

import passmgr
from passmgr.log import reader
from passmgr.machine.events import KINDS
from tests.support import logs, toy
from tests.support.events import event


def test_events_are_typed_and_name_their_registers(tmp_path):
    with passmgr.open_log(logs.write_log(tmp_path / "a")) as log:
        events = list(log.function("f").events())
    [eviction] = [event for event in events if isinstance(event, passmgr.EvictEvent)]
    assert (eviction.number, eviction.register, eviction.by) == (6, "%0", "%1")
    assert (events[12].kind, events[12].slot) == ("store", 0)


def test_a_typed_event_has_just_the_fields_that_its_record_defines(tmp_path):
    snapshot, function = logs.loop()
    function.journal.append(event("split", logs.SUM, [logs.SUM], 0, "block"))
    with passmgr.open_log(logs.write_log(tmp_path / "a", (snapshot, function))) as log:
        fields = {type(event): list(event.fields) for event in log.function("f").events()}
    for typed in passmgr.Event.__subclasses__():
        record = KINDS[typed.__name__.removesuffix("Event").lower()]
        assert [name for name in fields[typed] if name != "question"] == list(
            record.__struct_fields__
        )


def test_seeking_reads_no_other_function(tmp_path, monkeypatch):
    path = logs.write_log(tmp_path / "a", *(logs.loop(f"f{number}") for number in range(50)))
    offsets, read_frame = [], reader.read_frame
    monkeypatch.setattr(reader, "scan", None)
    monkeypatch.setattr(reader, "read_frame", lambda *a: offsets.append(a[1]) or read_frame(*a))
    with passmgr.open_log(path) as log:
        assert (len(log), log.function("f37").score()) == (50, 38)
    assert len(offsets) == 3  # the function, its convention and its target


def test_a_function_can_be_had_after_any_event(tmp_path):
    with passmgr.open_log(logs.write_log(tmp_path / "a")) as log:
        assignments = [log.function("f").at(number).assignment for number in (3, 4, 6, 7)]
    assert assignments == [[0, 0], [logs.R2, 0], [0, 0], [0, logs.R2]]


def test_the_classes_of_portions_and_limits_come_by_name(tmp_path):
    snapshot, function = logs.loop()
    function.journal[:0] = [
        event("portions", [toy.HALF], "test"),
        event("limit", [toy.GPR, 3], "test"),
    ]
    with passmgr.open_log(logs.write_log(tmp_path / "a", (snapshot, function))) as log:
        portions, limit, *_ = log.function("f").events()
    assert (portions.classes, limit.limits) == (["half"], ["gpr", 3])


def test_a_function_is_allocated_anew_as_the_command_does(user):
    sample = SAMPLE_LOGS / "pressure.pmlog"
    words = ["--advisor", "development", "--set", "explore=0.5", "--set", "greedy.folding=false"]
    user.passmgr("run", sample, *words, "--record", "b.pmlog")
    with passmgr.open_log(sample) as log, passmgr.open_log(user / "b.pmlog") as by_command:
        old, wanted = next(iter(log)), next(iter(by_command))
        new = old.allocate("development", explore=0.5, settings=["greedy.folding=false"])
        assert new.score() == wanted.score() != old.score()
        assert [*map(str, new.events())] == [*map(str, wanted.events())]
        new.save(user / "whole.pmlog", whole=True)
        with passmgr.open_log(user / "whole.pmlog") as whole:
            assert [each["name"] for each in log.diff(whole)] == [old.name]
        for misuse, message in [
            (lambda: old.allocate("development", explore=2), "explore"),
            (lambda: old.allocate("defualt"), "Did you mean 'default'"),
            (lambda: new.save(sample), "is being read"),
        ]:
            with pytest.raises(passmgr.PassmgrError, match=message):
                misuse()
