"""Which function is proved next, and which gets the next turn."""

from __future__ import annotations

import heapq
from itertools import count
from typing import Final

from passmgr.cost.weighting import Weighting
from passmgr.optimize.prospect import Prospect

_SURVEY_FUNCTIONS: Final = 32


class _Ranked:
    """The highest rank first. A prospect has the rank that it was last given."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Prospect]] = []
        self._tickets: dict[Prospect, int] = {}
        self._counter = count()

    def put(self, prospect: Prospect, rank: float) -> None:
        ticket = self._tickets[prospect] = next(self._counter)
        heapq.heappush(self._heap, (-rank, ticket, prospect))

    def discard(self, prospect: Prospect) -> None:
        self._tickets.pop(prospect, None)

    def first(self) -> Prospect | None:
        while self._heap:
            _, ticket, prospect = self._heap[0]
            if self._tickets.get(prospect) == ticket and prospect.path is not None:
                return prospect
            heapq.heappop(self._heap)
        return None


class Agenda:
    """Functions are proved, and get their first turns, the hottest first.

    After that each gets turns by how much there is to gain in it.
    """

    def __init__(self, weighting: Weighting) -> None:
        self._weighting = weighting
        self._unproved, self._untried, self._tried = _Ranked(), _Ranked(), _Ranked()

    def enter(self, prospect: Prospect) -> None:
        """Call it again whenever a job on the prospect starts or ends."""
        for ranked in (self._unproved, self._untried, self._tried):
            ranked.discard(prospect)
        sighting, weight = prospect.first_seen, self._weight(prospect)
        if not weight or (prospect.running and prospect.relaxed is None):
            return  # a second job would repeat the first
        if prospect.recorded is None:
            self._unproved.put(prospect, weight * sighting.activity)
            return
        is_last_stage = sighting.identity.stage == prospect.searchable.stage
        if not is_last_stage or prospect.is_at_bound(prospect.standing.score):
            return
        if prospect.relaxed is None:
            self._untried.put(prospect, weight * prospect.standing.score)
        else:
            self._tried.put(prospect, self._promise(prospect))

    def take_unproved(self, seconds: float) -> list[Prospect]:
        """Enough for a job of about so long."""
        taken: list[Prospect] = []
        while seconds > 0 and len(taken) < _SURVEY_FUNCTIONS:
            if (prospect := self._unproved.first()) is None:
                break
            self._unproved.discard(prospect)
            taken.append(prospect)
            seconds -= prospect.attempt_seconds
        return taken

    def next_turn(self) -> Prospect | None:
        firsts = [each for each in (self._untried.first(), self._tried.first()) if each]
        return max(firsts, key=self._promise, default=None)

    def _weight(self, prospect: Prospect) -> float:
        return self._weighting.of(prospect.first_seen.entry_count)

    def _promise(self, prospect: Prospect) -> float:
        return self._weight(prospect) * prospect.promise()
