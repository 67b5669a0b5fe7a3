"""Finds the function, and then the answer, that makes a test fail.

First more and more functions are taken from the bad log. In the one that tips the test over, more
and more of the bad log's answers are then given, and the good log's advisor gives the rest.
"""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from passmgr.core.support.atomic import write_atomically
from passmgr.core.support.errors import PassmgrError
from passmgr.driver.request import PipelineChoice
from passmgr.driver.stage_runner import Allocated
from passmgr.inspect.query.diff import Difference, compare
from passmgr.inspect.query.events import Event, named_events
from passmgr.inspect.query.text import listed
from passmgr.inspect.whatif.mixing import Mixer, Pair, Special
from passmgr.inspect.whatif.reallocate import Reallocator, answers_in, reallocator_for
from passmgr.inspect.whatif.resteer import Resteerer
from passmgr.log.folder import OBJECTS_VARIABLE, RECORD_VARIABLE
from passmgr.log.format import digest
from passmgr.log.reader import LogReader

Test = Callable[[bytes], bool | None]  # whether an object passes; None if that cannot be told


@dataclass(frozen=True)
class Culprit:
    name: str
    stage: str
    builds: int
    question: Event | None  # of the bad log
    why_no_question: str | None
    difference: Difference | None

    def to_data(self) -> dict[str, Any]:
        parts = {"question": self.question, "difference": self.difference}
        return {**vars(self), **{key: part and part.to_data() for key, part in parts.items()}}


class _NoSingleAnswer(PassmgrError):
    pass


def require_verdict(what: str, verdict: bool | None, expected: bool) -> None:
    if verdict is not expected:
        did = {True: "passes", False: "fails", None: "skips"}[verdict]
        raise PassmgrError(
            f"the test {did} {what}, which it must {'pass' if expected else 'fail'}."
            " Does it use what was built?"
        )


class Bisection:
    def __init__(
        self,
        good: LogReader,
        bad: LogReader,
        test: Test,
        *,
        suffix: str = ".o",
        choice: PipelineChoice | None = None,
        llvm: str | None = None,
        trusted: bool = False,
        allow_mir: bool = False,
    ) -> None:
        self._good, self._bad, self._test, self._suffix = good, bad, test, suffix
        self._choice, self._trusted = choice or PipelineChoice(), trusted
        self._llvm = llvm
        self._reallocators: dict[object, Reallocator | Resteerer] = {}
        self._mixer = Mixer(good, bad, self._reallocator, llvm, trusted, allow_mir)
        self._builds = 0

    def run(self) -> Culprit:
        suspects = self._mixer.differing()
        if not suspects:
            raise PassmgrError(f"{self._good.path} and {self._bad.path} give the same code.")
        require_verdict(f"the object of {self._good.path}", self._passes([]), True)
        require_verdict(f"the object of {self._bad.path}", self._passes(suspects), False)
        low, high = narrow(0, len(suspects), lambda count: self._passes(suspects[:count]))
        if high - low > 1:
            names = listed([f"'{pair.bad.name}'" for pair in suspects[low:high]], 20)
            raise PassmgrError(f"the test skipped too many builds. The culprit is among {names}.")
        pair, question, why = suspects[low], None, None
        try:
            question = self._find_answer(suspects[:high])
        except _NoSingleAnswer as error:
            why = error.message
        difference = compare(self._good.read(pair.good), self._bad.read(pair.bad))
        return Culprit(pair.bad.name, pair.bad.stage, self._builds, question, why, difference)

    def _find_answer(self, from_bad: list[Pair]) -> Event:
        pair = from_bad[-1]
        good, bad = self._good.read(pair.good), self._bad.read(pair.bad)
        questions = answers_in(bad)
        verdicts: dict[str | None, bool | None] = {good.result_hash: True, bad.result_hash: False}

        def allocated_with(count: int) -> Allocated:
            try:
                reallocator = self._reallocator(self._bad, bad.stage, self._good)
                return reallocator.allocate_again(bad, questions[:count])
            except PassmgrError as error:
                raise _NoSingleAnswer(f"the function cannot be allocated again: {error}") from None

        def passes(count: int) -> bool | None:
            result = allocated_with(count)
            if (key := digest(result.patch)) not in verdicts:
                verdicts[key] = self._passes(from_bad, {pair: result})
            return verdicts[key]

        if passes(len(questions)) is not False:
            raise _NoSingleAnswer("with all the bad log's answers, today's passes do not fail.")
        if passes(0) is not True:
            raise _NoSingleAnswer("the bad log's passes fail with the good log's advisor too.")
        low, high = narrow(0, len(questions), passes)
        if high - low > 1:
            raise _NoSingleAnswer(f"of questions {low} to {high - 1}, the test skipped too many.")
        events = zip(named_events(bad, bad.load()), bad.journal, strict=True)
        return next(named for named, event in events if event is questions[low])

    def _passes(self, from_bad: list[Pair], special: Special | None = None) -> bool | None:
        self._builds += 1
        return self._test(self._mixer.build(self._suffix, set(from_bad), special or {}))

    def _reallocator(
        self, log: LogReader, stage: str, advisor_from: LogReader | None = None
    ) -> Reallocator | Resteerer:
        key = log, stage, advisor_from
        if key not in self._reallocators:
            self._reallocators[key] = reallocator_for(
                log, stage, self._choice, self._trusted, self._llvm, advisor_from
            )
        return self._reallocators[key]


def narrow(good: int, bad: int, passes: Callable[[int], bool | None]) -> tuple[int, int]:
    """The nearest good and bad points. Between them is only what `passes` answered with None."""
    skipped: set[int] = set()
    while untried := [point for point in range(good + 1, bad) if point not in skipped]:
        point = untried[len(untried) // 2]
        verdict = passes(point)
        if verdict is None:
            skipped.add(point)
        elif verdict:
            good = point
        else:
            bad = point
    return good, bad


_SKIP = 125
_STANDARD_ERROR = 2


@dataclass
class CommandTest:
    """The command finds the object, or a folder of them, at `path`, `{}` and `$PASSMGR_OBJECT`."""

    words: Sequence[str]
    path: Path
    builds: int = 0

    def __call__(self, content: bytes) -> bool | None:
        write_atomically(self.path, content)
        return self.run()

    def run(self) -> bool | None:
        place = str(self.path.absolute())
        settings = {"PASSMGR_OBJECT": place}
        if self.path.is_dir():  # a build takes its objects from there, and leaves the logs alone
            settings |= {OBJECTS_VARIABLE: place, RECORD_VARIABLE: ""}
        try:
            status = subprocess.run(
                [word.replace("{}", place) for word in self.words],
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                check=False,
            ).returncode
        except OSError as error:
            raise PassmgrError(f"cannot run '{self.words[0]}': {error.strerror}") from None
        if not 0 <= status < 128:
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            raise PassmgrError(
                f"'{self.words[0]}' {ending}, which stops the search, as in `git bisect run`."
                " If that means a bad build, end the command with `|| exit 1`."
            )
        self.builds += 1
        verdict = {0: "good", _SKIP: "skipped"}.get(status, "bad")
        print(f"passmgr: build {self.builds} is {verdict}", file=sys.stderr)
        return None if status == _SKIP else status == 0
