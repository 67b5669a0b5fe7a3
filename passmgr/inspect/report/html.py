"""One self-contained page for a log, or for two side by side."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import os
import zlib
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from passmgr.core.support.atomic import write_atomically
from passmgr.core.support.file_kinds import PAGE, require_output
from passmgr.cost.weighting import Weighting
from passmgr.inspect.query.demangle import demangle_all
from passmgr.inspect.query.diff import compare, paired_entries, shared_entry_count
from passmgr.inspect.query.selection import select_entries
from passmgr.inspect.query.text import counted, number, one_line
from passmgr.inspect.report.timeline import Timeline
from passmgr.log.folder import Logs
from passmgr.log.recorded import RecordedFunction

_SCRIPTS = ("state.js", "chart.js", "pane.js", "main.js")


def write_report(
    path: str | os.PathLike[str],
    log: Logs,
    other: Logs | None = None,
    names: Sequence[str] = (),
) -> int:
    """Return how many functions the page has."""
    logs = [log] if other is None else [log, other]
    pairs = paired_entries(
        select_entries(log, names), select_entries(other, names) if other else ()
    )
    entries = [entry for pair in pairs for entry in pair if entry]
    spellings = demangle_all(entry.name for entry in entries)
    staged = len({entry.stage for entry in entries}) > 1
    functions = [
        _function([each.read(e) if e else None for each, e in zip(logs, pair, strict=False)])
        for pair in pairs
    ]
    weighting = Weighting(each["calls"] for each in functions)
    for function in functions:
        scores = function["scores"] = [
            weighting.of(function["calls"]) * s for s in function["scores"]
        ]
        function["cost"] = scores[1] - scores[0] if other else scores[0]
        stage = f" [{function['stage']}]" if staged else ""
        function["label"] = one_line(spellings[function["name"]] + stage)
    totals = [sum(each["scores"][side] for each in functions) for side in range(len(logs))]
    summary = (
        f"{counted(len(functions), 'function')}, cost {' → '.join(map(number, totals))};"
        f" {log.header.triple}, LLVM {log.header.llvm_version}; {weighting.describe()}"
    )
    data = {
        "logs": [one_line(os.path.basename(each.path)) for each in logs],
        "summary": one_line(" ".join([summary, *filter(None, (each.problem() for each in logs))])),
        "functions": sorted(functions, key=lambda each: (-abs(each["cost"]), -each["scores"][0])),
    }
    require_output(path, PAGE)
    write_atomically(path, _page(f"Register allocation of {log.header.input}", data).encode())
    return len(functions)


def _function(sides: list[RecordedFunction | None]) -> dict[str, Any]:
    named = next(filter(None, sides))
    packed, scores = zip(*map(_side, sides), strict=True)
    present = list(filter(None, sides))
    difference = compare(*present) if len(present) > 1 else None
    events = (difference.event_a, difference.event_b) if difference else ()
    return {
        "name": named.name,
        "stage": named.stage,
        "scores": scores,
        "calls": shared_entry_count(present),
        "parting": [event and event.number for event in events] if any(events) else None,
        "sides": packed,
    }


def _side(recorded: RecordedFunction | None) -> tuple[str | None, float]:
    if recorded is None:
        return None, 0.0
    timeline = Timeline(recorded)
    with recorded.making_sense():
        text = json.dumps(timeline.to_data(), separators=(",", ":"), allow_nan=False)
    score = timeline.history.score.score
    timeline.history.function.release()
    return base64.b64encode(zlib.compress(text.encode())).decode(), score


def _page(title: str, data: dict[str, Any]) -> str:
    folder = files("passmgr.inspect.report.page")
    style = (folder / "report.css").read_text("utf-8")
    script = "\n".join(['"use strict";', *((folder / f).read_text("utf-8") for f in _SCRIPTS)])
    return Template((folder / "report.html").read_text("utf-8")).substitute(
        title=html.escape(one_line(title)),
        data=json.dumps(data).replace("<", "\\u003c"),  # so that no name can end the element
        style=style,
        script=script,
        style_hash=_policy_hash(style),
        script_hash=_policy_hash(script),
    )


def _policy_hash(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
