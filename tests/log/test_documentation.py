import re

from passmgr.advice.questions import TOPICS
from passmgr.machine.events import KINDS
from tests.support import logs
from tests.support.tools import REPOSITORY

TEXT = (REPOSITORY / "docs" / "log-format.md").read_text(encoding="utf-8")


def row_of(kind):
    fields, does = ", ".join(KINDS[kind].__struct_fields__), " ".join(KINDS[kind].__doc__.split())
    return f"| `{kind}` | {fields} | {does} |".replace("|  |", "| |")


def test_the_tables_of_events_are_their_definitions():
    tables = TEXT.partition("### Events")[2].partition("A reason is")[0]
    assert re.findall(r"(?m)^\| `.*", tables) == [row_of(kind) for kind in KINDS]


def test_every_topic_of_a_question_is_documented():
    assert re.findall(
        r"(?m)^\| `(\w+)`", TEXT.partition("| topic |")[2].partition("\n\n")[0]
    ) == list(TOPICS)


def test_every_field_of_a_real_log_is_documented(shell):
    shell.passmgr("run", "hello.c", "--record", "x.pmlog")
    for record, _ in logs.records(shell / "x.pmlog"):
        section = TEXT.partition(f"\n## {record['type']}\n")[2].partition("\n## ")[0]
        nested = record.get("snapshot") or record.get(record["type"]) or {}
        assert {*record, *nested} - set(re.findall(r"`(\w+)`", section)) <= {"seal", "type"}
