import re

from passmgr.log.event_validation import FIELDS
from tests.support import logs
from tests.support.tools import REPOSITORY

TEXT = (REPOSITORY / "docs" / "log-format.md").read_text(encoding="utf-8")


def test_every_event_is_documented_with_its_fields_in_order():
    for kind, fields in FIELDS.items():
        assert f"| `{kind}` | {', '.join(fields)} |".replace("|  |", "| |") in TEXT


def test_every_field_of_a_real_log_is_documented(shell):
    shell.passmgr("run", "hello.c", "--record", "x.pmlog")
    for record, _ in logs.records(shell / "x.pmlog"):
        section = TEXT.partition(f"\n## {record['type']}\n")[2].partition("\n## ")[0]
        nested = record.get("snapshot") or record.get(record["type"]) or {}
        assert {*record, *nested} - set(re.findall(r"`(\w+)`", section)) <= {"seal", "type"}
