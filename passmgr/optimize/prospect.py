"""All that is known of one function while the search runs."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Final

from passmgr.optimize.identity import Sighting
from passmgr.optimize.revisions import Tried
from passmgr.optimize.survey import Searchable, Standing
from passmgr.optimize.turn import Improvement, Relaxed, TurnResult

_ATTEMPTS_IN_A_TURN: Final = 16
SHORTEST_TURN: Final = 0.05  # seconds
_LONGEST_TURN: Final = 3.0
_SECONDS_A_BYTE: Final = 2e-6  # of an attempt, by the snapshot's size, until one is timed


@dataclass(eq=False)
class Prospect:
    first_seen: Sighting
    searchable: Searchable
    path: Path | None = None  # of a log that has it now
    recorded: Standing | None = None  # once it is proved
    scores: dict[str | None, float] = field(default_factory=dict)  # of its results, by their hash
    best: Improvement | None = None
    reached: Tried | None = None
    relaxed: Relaxed | None = None
    attempts: int = 0
    seconds: float = 0.0
    patience: float = 0.0  # the seconds that it has had, less some for each gain
    running: int = 0  # jobs

    @property
    def standing(self) -> Standing | Improvement:
        assert self.recorded is not None
        return self.best or self.recorded

    @property
    def attempt_seconds(self) -> float:
        if self.attempts:
            return self.seconds / self.attempts
        return self.first_seen.size * _SECONDS_A_BYTE

    @property
    def turn_seconds(self) -> float:
        return min(max(_ATTEMPTS_IN_A_TURN * self.attempt_seconds, SHORTEST_TURN), _LONGEST_TURN)

    def has_had(self, result_hash: str | None) -> bool:
        return result_hash == self.first_seen.result_hash or result_hash in self.scores

    def is_at_bound(self, score: float) -> bool:
        return (self.relaxed or Relaxed(0.0, {})).is_reached_by(score)

    def promise(self) -> float:
        """What there is to gain in a call, for each second that it will then have had."""
        gap = self.standing.score - (self.relaxed.bound if self.relaxed else 0.0)
        return gap / (self.patience + self.turn_seconds)

    def take_standing(self, standing: Standing) -> None:
        self.recorded = standing
        self.scores[self.first_seen.result_hash] = standing.score

    def take(self, result: TurnResult) -> bool:
        """Returns whether it has gained."""
        self.relaxed = result.relaxed
        self.attempts += result.attempts
        self.seconds += result.seconds
        if self.reached is None or result.reached.cost <= self.reached.cost:
            self.reached = result.reached
        if result.better is None or result.better.cost >= self.standing.cost:
            return False
        self.scores[result.better.result_hash] = result.better.score
        self.best = result.better
        self.patience *= 0.7
        return True
