"""The allocator's remarks for recorded functions, which LLVM writes while it replays them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

import yaml

from passmgr.core.support.atomic import derived_from, write_atomically
from passmgr.core.support.file_kinds import REMARKS, require_output
from passmgr.driver.from_log.replay import replay_for_remarks
from passmgr.log.folder import Logs, each_log, files_of
from passmgr.log.format import FunctionEntry


def write_remarks(
    logs: Logs,
    entries: Iterable[FunctionEntry],
    path: str | os.PathLike[str],
    trust_log: bool = False,
) -> None:
    require_output(path, REMARKS)
    documents: list[bytes] = []
    for log, own in each_log(logs, entries):
        names = {entry.name.removeprefix("\x01") for entry in own}  # as LLVM spells them
        text = replay_for_remarks(log, trust_log) if own else b""
        remarks = re.findall(rb"(?ms)^--- !Missed\n.*?^\.\.\.\n", text)
        documents += [each for each in remarks if _function_of(each) in names]
    with derived_from(files_of(logs)):
        write_atomically(path, b"".join(documents))


def _function_of(document: bytes) -> str:
    return str(yaml.load(document.decode(errors="replace"), yaml.BaseLoader)["Function"])
