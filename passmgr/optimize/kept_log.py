"""Keeps one new log up to date, with the gains and with a build that replaces the old one.

Each write reads the old log again, and gives a gain only to a function of the same identity. If the
old log is gone, the new one serves in its place.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
import time
from pathlib import Path
from typing import Final

from passmgr.core.support.atomic import derived_from, writing
from passmgr.core.support.diagnostics import get_logger
from passmgr.core.support.errors import PassmgrError
from passmgr.learn.jobs.corpus import NOT_WHOLE, FileState, state_of
from passmgr.log.format import LogError
from passmgr.log.recorded import RecordedFunction
from passmgr.log.writer import LogWriter, claim_partial
from passmgr.optimize.identity import IdentifyingReader, Identity
from passmgr.optimize.prospect import Prospect
from passmgr.optimize.survey import Searchables

_TRIES: Final = 3

Results = list[tuple[Prospect, str | None]]  # each function of a log, with the hash of its result


class _Overtaken(LogError):
    """The old log was replaced while the new one was made from it."""


class KeptLog:
    def __init__(self, source: Path, place: Path, searchables: Searchables) -> None:
        """Reads the old log, and writes nothing yet."""
        self.source, self.place, self._searchables = source, place, searchables
        self.prospects: list[Prospect] = []
        self.written: Results | None = None  # what the place holds
        self.problem: str | None = None  # why that is not all that it should
        self.readings = 0
        self._warnings: set[str] = set()
        started = time.monotonic()
        self._state: FileState | None = state_of(source)  # of the source when it was last read
        with IdentifyingReader(source) as log:
            self._read(log)
        self.seconds = 2 * (time.monotonic() - started)  # that an update takes

    def has_changed(self) -> bool:
        return state_of(self.source) != self._state

    def start(self) -> None:
        """Put the log at its place as it is."""
        with contextlib.suppress(_Overtaken):  # `has_changed` tells
            self._copy([(each, each.first_seen.result_hash) for each in self.prospects])

    def update(self) -> None:
        """A failure is told at once, and left in `problem`."""
        started, self.problem = time.monotonic(), None
        for _ in range(_TRIES):
            try:
                self._update()
                self.problem = None
            except _Overtaken as error:
                self.problem = error.message
                continue
            except PassmgrError as error:
                self.problem = error.message
                self._warn(f"{error.message.rstrip('.')}. The search goes on, and tries again.")
            break
        self.seconds = time.monotonic() - started

    def _update(self) -> None:
        self._state = state_of(self.source)
        for prospect in self.prospects:
            prospect.path = None
        try:
            self._write_from(self.source)
        except _Overtaken:
            raise
        except LogError as error:
            if self.place == self.source or self.written is None:
                self.written = None
                raise
            self._warn(f"{error.message.rstrip('.')}. The search goes on with {self.place}.")
            self._write_from(self.place)

    def _write_from(self, path: Path) -> None:
        state = self._state if path == self.source else state_of(path)
        with IdentifyingReader(path) as log:
            functions = self._read(log)
            pairs = list(zip(self.prospects, functions, strict=True))
            found: Results = [(prospect, recorded.result_hash) for prospect, recorded in pairs]
            if path == self.place:
                self.written = found
            for prospect, recorded in pairs:
                if best := prospect.best:
                    recorded.event_bytes, recorded.result_hash = best.events, best.result_hash
            results: Results = [(prospect, recorded.result_hash) for prospect, recorded in pairs]
            if results != found:
                self._write(log, functions, state)
                self.written = results
            elif path != self.place:
                self._copy(results)

    def _read(self, log: IdentifyingReader) -> list[RecordedFunction]:
        """A function that is as it was keeps its prospect, and so its gain."""
        if not log.looks_whole():
            log.require_whole(NOT_WHOLE)
        functions = list(log.functions())
        earlier: dict[Identity, list[Prospect]] = {}
        for prospect in self.prospects:
            earlier.setdefault(prospect.first_seen.identity, []).append(prospect)
        prospects = []
        for sighting in map(log.sight, functions):
            twins = earlier.get(sighting.identity, [])
            known = next((each for each in twins if each.has_had(sighting.result_hash)), None)
            if known:
                twins.remove(known)
            prospects.append(known or Prospect(sighting, self._searchables.of(log)))
        if lost := [each for twins in earlier.values() for each in twins if each.best]:
            get_logger().warning(
                f"{self.source} was replaced during the search, and the gains in"
                f" {len(lost)} of its functions do not apply to the new one."
            )
        self.prospects, path = prospects, Path(log.path)
        for prospect in prospects:
            prospect.path = path
        self.readings += 1
        return functions

    def _write(
        self, log: IdentifyingReader, functions: list[RecordedFunction], state: FileState | None
    ) -> None:
        derived = {"command": "optimize", "log": self.source.name}
        header = dataclasses.replace(log.header, derived=derived)
        with LogWriter(self.place, header, keep_on_failure=False, source=log.path) as writer:
            writer.copy_all_but_functions(log)
            for recorded in functions:
                writer.copy_function(recorded)
            _require_unchanged(Path(log.path), state)
            writer.finish()
        if self.place == self.source:
            self._state = state_of(self.source)

    def _copy(self, results: Results) -> None:
        if self.place != self.source:
            with writing(self.place):
                _copy_file(self.source, self._state, self.place)
        self.written = results

    def _warn(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            get_logger().warning(message)


def _require_unchanged(path: Path, state: FileState | None) -> None:
    if state is None or state_of(path) != state:
        raise _Overtaken(f"{path} keeps changing.")


def _copy_file(source: Path, state: FileState | None, place: Path) -> None:
    """As `LogWriter` would, but in a fraction of the time."""
    with derived_from([source]):
        partial, file = claim_partial(str(place))
    with file:
        try:
            with contextlib.suppress(FileNotFoundError):  # which the next line reports
                shutil.copyfile(source, partial)
            _require_unchanged(source, state)
            os.replace(partial, place)
        except BaseException:
            Path(partial).unlink(missing_ok=True)
            raise
