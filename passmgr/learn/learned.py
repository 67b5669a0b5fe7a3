"""The advisor that answers from a compiled model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, cast

from passmgr.regalloc.advisor import Advisor
from passmgr.regalloc.views import Candidate, IntervalView

Row = tuple[float, ...]

_BAND: Final = float(1 << 24)  # the queue's priority is a multiple of this, plus a rank
_RANKS_PER_BOOST: Final = 2048.0  # as much as a fourfold weight


class LearnedAdvisor(Advisor):
    """List it before the advisor whose answers it amends: `(LearnedAdvisor, DefaultAdvisor)`."""

    policy: Any  # what `Model.compile` returns, or a module that `train --compile` wrote

    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: frozenset[str],
    ) -> Candidate | None:
        usual: Candidate | None = cast(Any, super()).try_find_eviction_candidate(
            interval, order, cost_per_use_limit, fixed_registers
        )
        if cost_per_use_limit is not None:
            return usual  # the score does not count bytes, so training cannot judge these
        default = len(order) if usual is None else order.index(usual)
        rows = self.function.features(interval, order)
        choice = self.choose_row(interval, order, rows, default)
        return order[choice] if choice < len(order) else None

    def priority(self, interval: IntervalView, default: float) -> float:
        if interval.is_local:
            return default  # the block's order colours them best
        boost = self.choose_boost(interval, self.function.features(interval)[0])
        band, rank = divmod(default, _BAND)
        return band * _BAND + max(0.0, min(rank + boost * _RANKS_PER_BOOST, _BAND - 1))

    def choose_row(
        self, interval: IntervalView, order: Sequence[Candidate], rows: Sequence[Row], default: int
    ) -> int:
        """The row with the highest score. The default's wins a tie."""
        score = self.policy.evict
        best, highest = default, score(rows[default], True)
        for index, row in enumerate(rows):
            if index != default and (value := score(row, False)) > highest:
                best, highest = index, value
        return best

    def choose_boost(self, interval: IntervalView, row: Row) -> float:
        """How far the interval moves up the queue."""
        boost: float = self.policy.priority(row)
        return boost
