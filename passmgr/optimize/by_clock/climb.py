"""What is known of one hot function during the search, and which steps it takes next."""

from __future__ import annotations

from collections import Counter
from random import Random
from typing import Final

from passmgr.corpus.pipelines import PortablePipeline
from passmgr.cost.score import score_function
from passmgr.log.journal import unpack_events
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import is_of_llvm
from passmgr.optimize.by_clock.building.units import Allocation, Function
from passmgr.optimize.by_clock.candidates import Candidate, CandidateJob
from passmgr.optimize.by_clock.recipes import OPENINGS, STEPS, Recipe, Steps
from passmgr.optimize.revisions import inherited_variants

# A rise of the score by so much for each instruction. Winners had up to 0.45.
_HOPELESS: Final = 0.6
_PATIENCE: Final = 60  # a step that has lost so often has half its chance
_SETTLED: Final = 0.01  # how urgent a function is that a build has reused, beside an edited one


class Climb:
    def __init__(
        self,
        function: Function,
        share: float,
        pipeline: PortablePipeline,
        recorded: RecordedFunction,
    ) -> None:
        """`recorded` has the dependences of all its blocks."""
        self.function, self.share = function, share
        self.best = _start_of(recorded)
        self.of_llvm: Allocation | None = None
        self.tried: Counter[str] = Counter()  # by step, as are the gains
        self.gains: dict[str, float] = dict.fromkeys([*STEPS, *OPENINGS], 0.0)
        self.charged_seconds = 0.0  # the seconds that it has had, less some for each gain
        self.batch_seconds = 0.0  # of the latest
        self._pipeline, self._steps = pipeline, Steps(recorded.load())
        self._recorded = recorded
        self._seen = {hash(self.best.allocation.patch)}

    def job(self, step: str, random: Random, parent: Candidate | None = None) -> CandidateJob:
        self.tried[step] += 1
        parent = parent or self.best
        parent = parent._replace(allocation=self.with_snapshot(parent.allocation))
        return CandidateJob(self.function, self._pipeline, parent, step, random.getrandbits(64))

    def next_jobs(self, count: int, is_bold: bool, random: Random) -> list[CandidateJob]:
        """Bold steps come first, since a fresh order seldom beats one that has been polished."""
        jobs = [] if self.tried["source-order"] else self._openings(random)
        is_bold = is_bold and self._recorded.timing is None
        chances = {
            step: chance * (1 + 100 * self.gains[step]) / (1 + self.tried[step] / _PATIENCE)
            for step, chance in self._steps.chances(is_bold).items()
        }
        steps = random.choices(list(chances), list(chances.values()), k=max(0, count - len(jobs)))
        return jobs + [self.job(step, random) for step in steps]

    def _openings(self, random: Random) -> list[CandidateJob]:
        jobs = [self.job(step, random) for step in ("llvm-order", "source-order")]
        if self.of_llvm:
            jobs.append(self.job("as-parent", random, Candidate(Recipe(), self.of_llvm, "")))
        orders = Recipe.orders_in(self._recorded.earlier_winner)
        for variant in inherited_variants(self._recorded):
            parent = self.best._replace(recipe=Recipe(orders, {}, variant))
            jobs.append(self.job("inherited", random, parent))
        return jobs

    def with_snapshot(self, allocation: Allocation) -> Allocation:
        return allocation._replace(snapshot=self._recorded.snapshot_bytes)

    def is_worth_timing(self, allocation: Allocation) -> bool:
        is_new = hash(allocation.patch) not in self._seen
        self._seen.add(hash(allocation.patch))
        return (
            is_new
            and allocation.score <= self.best.allocation.score + _HOPELESS * self._steps.activity
        )

    def take(self, winner: Candidate, ratio: float) -> None:
        self.best = winner._replace(allocation=self.with_snapshot(winner.allocation))
        self.gains[winner.step] += 1 - ratio
        self.charged_seconds *= 0.9

    def origin_of(self, kept: Allocation | None) -> str:
        if kept is None or kept.events == self._recorded.event_bytes:
            return "recorded"
        return "llvm" if is_of_llvm(unpack_events(kept.events)) else "search"

    def urgency(self) -> float:
        """A gain grows with the share, and so does the chance that the clock sees it."""
        interest = _SETTLED if self._recorded.is_reused else 1.0
        return interest * self.share**2 / (self.charged_seconds + 1.0)


def _start_of(recorded: RecordedFunction) -> Candidate:
    function = recorded.after_events()
    patch, score = recorded.checked_patch(function), score_function(function).total
    function.release()
    allocation = Allocation(recorded.event_bytes, patch, score, recorded.snapshot_bytes)
    if is_of_llvm(recorded.journal):
        return Candidate(Recipe(), allocation, "llvm")
    return Candidate(Recipe.of(recorded.journal), allocation, "recorded")
