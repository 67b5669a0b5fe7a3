import random
import tracemalloc

import msgpack
import pytest

from passmgr.log.format import LogError
from passmgr.log.framing import Packed
from passmgr.log.reader import LogReader
from tests.support import logs


@pytest.fixture
def path(tmp_path):
    return logs.write_log(tmp_path / "a.pmlog")


def replay_all(path):
    with LogReader(path) as log:
        log.require_whole()
        return [recorded.patch() for recorded in log.functions()]


def test_a_cut_at_any_byte_keeps_every_finished_function(path):
    content, records = path.read_bytes(), logs.records(path)
    near_boundaries = {end + step for _, end in records[:-1] for step in range(-2, 20)}
    for size in sorted(near_boundaries | set(random.Random(1).sample(range(len(content)), 200))):
        path.write_bytes(content[:size])
        if size < records[0][1]:
            with pytest.raises(LogError, match=r"cut short|is empty"):
                LogReader(path)
            continue
        finished = [r["name"] for r, end in records if r["type"] == "function" and end <= size]
        with LogReader(path) as log:
            assert [recorded.replay().name for recorded in log.functions()] == finished
            assert f"at byte {size}," in log.problem()


def test_every_changed_byte_is_found_and_located(path):
    content, records = path.read_bytes(), logs.records(path)
    starts = [0, *(end for _, end in records)]
    generator = random.Random(2)
    seals = {start + step for start in starts[1:-1] for step in range(16)}
    for position in sorted(seals | set(generator.sample(range(starts[1], len(content)), 300))):
        changed = bytearray(content)
        changed[position] ^= generator.randrange(1, 256)
        path.write_bytes(changed)
        number = sum(start <= position for start in starts) - 1
        with LogReader(path) as log:
            [damage] = log.damages()
            others = [r for n, (r, _) in enumerate(records) if n != number]
            assert [e.name for e in log.entries] == [r["name"] for r in others if "name" in r]
        assert (damage.start, damage.end) == (starts[number], starts[number + 1])


def test_every_changed_byte_of_the_header_is_found(path):
    content = path.read_bytes()
    for position in range(logs.records(path)[0][1]):
        changed = bytearray(content)
        changed[position] ^= 0x10
        path.write_bytes(changed)
        with pytest.raises(LogError, match="is damaged"):
            LogReader(path)


def test_damage_names_the_function_and_spares_the_others(path):
    content = bytearray(path.read_bytes())
    content[next(end for r, end in logs.records(path) if r.get("name") == "g") - 5] ^= 1
    path.write_bytes(content)
    with LogReader(path) as log:
        assert log.read(log.entries[2]).replay().name == "h"
        with pytest.raises(LogError, match="function 'g' at bytes"):
            log.read(log.entries[1])


def test_bytes_after_the_end_are_damage(path):
    path.write_bytes(path.read_bytes() + b"more")
    with pytest.raises(LogError, match="follow the end record"):
        replay_all(path)


def test_a_record_that_was_taken_out_is_missed(path):
    content, ends = path.read_bytes(), [end for _, end in logs.records(path)]
    path.write_bytes(content[: ends[5]] + content[ends[6] :])
    with pytest.raises(LogError, match="does not list the records"):
        replay_all(path)


@pytest.mark.parametrize("content", [b"\x7fELF" + bytes(99), b"int main;", msgpack.packb({"a": 1})])
def test_a_foreign_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(LogError, match="is not a passmgr log"):
        LogReader(path)


def test_a_newer_format_is_refused_by_name_however_it_seals_its_records(path):
    header = {"type": "header", "format": "passmgr-log", "version": 7, "passmgr_version": "3.0"}
    path.write_bytes(msgpack.packb(header))
    with pytest.raises(LogError, match=r"newer log format 7, written by passmgr 3\.0"):
        LogReader(path)


def test_unknown_fields_and_records_are_ignored(path):
    patches = replay_all(path)
    records = [{**record, **dict.fromkeys("abcdefghij", 1)} for record, _ in logs.records(path)]
    records[5]["events"] = [[*event, "later"] for event in records[5]["events"]]
    path.write_bytes(logs.assemble([*records[:3], {"type": "profile"}, *records[3:]]))
    assert replay_all(path) == patches


@pytest.mark.parametrize(
    ("events", "why"),
    [
        (b"\xdd\x7f\xff\xff\xff" * 200, "not valid msgpack"),
        (b"\x91" * 100_000 + b"\x00", "nested past the limit of 32"),
        (b"\x91\x93\xa4note\xa0\x81\xa1k" + b"\x91" * 40 + b"\x00", "within 32 levels"),
    ],
    ids=["length", "deep", "nested"],
)
def test_lengths_and_nesting_are_refused_before_memory_is_taken(path, events, why):
    logs.edit_log(path, "function", lambda record: record.update(events=Packed(events)))
    tracemalloc.start()
    try:
        with pytest.raises(LogError, match=why):
            replay_all(path)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_a_record_past_the_limit_is_refused(path):
    content, start = bytearray(path.read_bytes()), logs.records(path)[4][1]
    content[start + 8 : start + 10] = b"\xff\xff"
    path.write_bytes(content)
    with pytest.raises(LogError, match="past the limit of 4095 MiB"):
        replay_all(path)
