"""Pairs the functions that LLVM hands over with their records, in a run on a log."""

from __future__ import annotations

from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.conversation import Handover
from passmgr.driver.from_log.resume import Start
from passmgr.driver.from_log.same_code import takes_events, takes_patch
from passmgr.log.format import FunctionEntry
from passmgr.log.reader import LogReader
from passmgr.machine.function import MachineFunction


class Records:
    def __init__(self, log: LogReader, start: Start) -> None:
        self._log = log
        self._start = start
        self._stages = {entry.stage for entry in log.entries}
        # Functions without a name pair off in order.
        self._waiting: dict[tuple[str, str], list[FunctionEntry]] = {}
        for entry in reversed(log.entries):
            self._waiting.setdefault((entry.name, entry.stage), []).append(entry)

    def starting_point(self, handover: Handover) -> MachineFunction:
        """The function as the first pass that runs should find it."""
        stage = handover.stage
        entries = self._waiting.get((handover.name, stage))
        recorded = self._log.read(entries.pop()) if entries else None
        is_needed = self._start.needs_record(stage)
        fits = takes_events if is_needed else takes_patch
        if recorded is not None and fits(recorded, handover):
            function = handover.load()
            return self._start.resume(recorded, function) if is_needed else function
        problem = f"{self._log.path} does not hold '{handover.name}' as LLVM hands it over"
        if is_needed:
            raise PassmgrError(f"{problem}, so all passes must run. Leave out --start-*.")
        if not self._stopped_before(stage):
            get_logger().warning(f"{problem}; it is allocated afresh")
        return handover.load()

    def _stopped_before(self, stage: str) -> bool:
        """Whether the recorded run ended in an earlier machine stage."""
        return self._log.header.stopped_early and bool(self._stages) and stage not in self._stages
