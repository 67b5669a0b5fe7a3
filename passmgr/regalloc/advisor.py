"""The interface of an advisor, and the analysis that hands advisors out."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from passmgr.core.errors import PassmgrError
from passmgr.core.options import NoOptions
from passmgr.core.passes import ImmutablePass
from passmgr.regalloc.views import Candidate, FunctionView, IntervalView


class Advisor(ABC):
    """Chooses among legal moves, for one function. It can make code slow, but never wrong."""

    name: ClassVar[str]
    Options: ClassVar[type[Any]] = NoOptions

    def __init__(self, function: FunctionView, options: Any) -> None:
        self.function = function
        self.options = options

    @abstractmethod
    def try_find_eviction_candidate(
        self,
        interval: IntervalView,
        order: Sequence[Candidate],
        cost_per_use_limit: int | None,
        fixed_registers: frozenset[str],
    ) -> Candidate | None:
        """Which of `order` the interval shall get by eviction, or None to evict nothing.

        With a `cost_per_use_limit`, a register of that cost is free already, and all candidates
        are cheaper. `fixed_registers` names the intervals that kept a register out of `order`
        because they may not be evicted.
        """

    @abstractmethod
    def can_evict_hint_interference(
        self, interval: IntervalView, candidate: Candidate, fixed_registers: frozenset[str]
    ) -> bool:
        """Whether to evict for the hinted register, though another one is free."""


class AdvisorAnalysis(ImmutablePass):
    """Regalloc eviction policy"""

    name = "regalloc-evict"

    def do_initialization(self) -> None:
        for spec in self.context.pipeline.advisors:
            if not issubclass(spec.advisor_class, Advisor):
                raise PassmgrError(
                    f"advisor '{spec.name}' is not a subclass of passmgr.Advisor. "
                    "Derive it from that, or from passmgr_advisors.DefaultAdvisor."
                )

    def get_advisor(self, function: FunctionView) -> Advisor:
        spec = self.context.pipeline.advisor_for(function.name)
        advisor: Advisor = spec.advisor_class(function, spec.options)
        return advisor
