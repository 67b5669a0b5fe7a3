"""A log in figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from passmgr.inspect.query.scores import score_replayed
from passmgr.log.folder import LogFolder, Logs, each_log
from passmgr.log.format import FunctionEntry, by_function
from passmgr.log.reader import LogReader
from passmgr.machine.events import Asked
from passmgr.machine.instruction import DEBUG

_PARTS = ("score", "reloads", "spills", "copies", "remats", "callee_saves")
_RANKED = ("events", "answers_by_advisor")


def log_stats(logs: Logs, entries: Iterable[FunctionEntry]) -> dict[str, Any]:
    """Of a folder, the sums over its logs."""
    parts = [_stats_of(log, own) for log, own in each_log(logs, entries)]
    if not isinstance(logs, LogFolder):
        return parts[0]
    total: dict[str, Any] = {"logs": len(parts)}
    for name, figure in parts[0].items():
        if isinstance(figure, dict):
            sums: Counter[str] = Counter()
            for part in parts:
                sums.update(part[name])
            total[name] = dict(sums.most_common() if name in _RANKED else sums)
        else:
            total[name] = sum(part[name] for part in parts)
    return total


def _stats_of(log: LogReader, entries: Iterable[FunctionEntry]) -> dict[str, Any]:
    counts = dict.fromkeys(["functions", "functions_that_spill", "instructions"], 0)
    cost = dict.fromkeys(_PARTS, 0.0)
    kinds: Counter[str] = Counter()
    advisors: Counter[str] = Counter()
    module = log.module()
    sizes = {"log": log.size, "module": len(module.data) if module else 0}
    sizes.update(snapshots=0, events=0)
    for stages in by_function(entries):
        spilled = False
        for recorded in map(log.read, stages):
            function = recorded.replay()
            if recorded.offset == stages[0].offset:
                original = function.instructions[: len(function.snapshot_operands)]
                counts["instructions"] += sum(not each.flags & DEBUG for each in original)
            sizes["snapshots"] += len(recorded.snapshot_bytes)
            sizes["events"] += len(recorded.event_bytes)
            kinds.update(event.kind for event in recorded.journal)
            advisors.update(each.advisor for each in recorded.journal if isinstance(each, Asked))
            if not recorded.failed:
                score = score_replayed(recorded, function)
                spilled |= score.spilled
                for part in _PARTS:
                    cost[part] += getattr(score, part)
            function.release()
        counts["functions"] += 1
        counts["functions_that_spill"] += spilled
    return {
        **counts,
        "cost": cost,
        "events": dict(kinds.most_common()),
        "answers_by_advisor": dict(advisors.most_common()),
        "bytes": sizes,
    }
