"""Allocating a function once, or in several ways to keep the best.

A trial runs one attempt on a copy of the function and scores it. `effort` tries other settings, and
then adds noise to the best so far. Where a target has offered budgets, the function is allocated
with all its registers and then within each budget, until one costs no more in spills than it is
worth. Only the winner's events are applied to the real function.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import add

from passmgr.advice.advisor import Advisor
from passmgr.advice.structure import Outline
from passmgr.advice.views import FunctionView
from passmgr.analysis.graph import EdgeBundles
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.analysis.save_point import frequency_of_saves
from passmgr.check.score import Score, score_function
from passmgr.cost.prices import USUAL_PRICES
from passmgr.machine.constraints import units_beyond
from passmgr.machine.editor import Editor
from passmgr.machine.events import EventRecord
from passmgr.machine.function import MachineFunction
from passmgr.machine.replay import apply_event
from passmgr.regalloc.consult.views import GreedyFunction
from passmgr.regalloc.greedy import Greedy, OutOfRegisters
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.search.attempts import FOR_BUDGETS, Attempt
from passmgr.regalloc.search.guidance import Guidance
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.meter import STRATEGIES

_TOLERANCE = 1.000001
_Limits = dict[int, int] | None


@dataclass(frozen=True)
class _Outcome:
    attempt: Attempt
    limits: _Limits
    score: Score
    cost: float
    was_short: bool  # some value found no register of its class
    units: set[int]  # that it assigned
    events: list[EventRecord]


@dataclass(frozen=True)
class Trials:
    liveness: LiveIntervals
    bundles: EdgeBundles
    options: GreedyOptions
    advisors: Callable[[FunctionView], Advisor]
    outline: Outline
    steps: list[int] = field(default_factory=lambda: [0] * len(STRATEGIES))  # of all trials

    def allocate(self) -> None:
        function = self.liveness.function
        editor, limits = Editor(function), function.constraints.limits
        given, function.given_attempt = function.given_attempt, None
        if given is not None:
            for event in given:
                apply_event(editor, event)
            self._run(self.liveness, Attempt.of(given))
        elif function.constraints.budgets and limits is None:
            winner, reason = self._best_budget()
            editor.limit_registers(winner.limits or {}, reason)
            for event in winner.events:
                apply_event(editor, event)
        elif self.options.effort > 1 or self._expensive_effort > 1:
            for event in self._best_attempt(limits, Attempt()).events:
                apply_event(editor, event)
        else:
            self._run(self.liveness, Attempt())

    @property
    def _expensive_effort(self) -> int:
        function = self.liveness.function
        applies = function.constraints.move_costs and not function.optnone
        return self.options.dear_move_effort if applies else 1

    def _best_budget(self) -> tuple[_Outcome, str]:
        function = self.liveness.function
        unlimited = self._best_attempt({}, Attempt())
        if unlimited.was_short:
            unlimited = min([unlimited, *self._ways({}, FOR_BUDGETS[1:])], key=_cost)
        for budget in function.constraints.budgets:
            if unlimited.units.isdisjoint(units_beyond(function.registers, budget.limits)):
                return unlimited, f"enough for {budget.name}"
            for trial in self._ways(budget.limits, FOR_BUDGETS):
                if trial.score.traffic <= unlimited.score.traffic * _TOLERANCE + budget.allowance:
                    return trial, budget.name
        return unlimited, "each budget costs too many spills"

    def _ways(self, limits: _Limits, firsts: Sequence[Attempt]) -> Iterator[_Outcome]:
        for first in firsts:
            try:
                yield self._best_attempt(limits, first)
            except OutOfRegisters:
                return

    def _best_attempt(self, limits: _Limits, first: Attempt) -> _Outcome:
        best = default = self._trial(limits, first)
        effort = self.options.effort if default.score.spilled else 1
        if default.score.spilled and default.score.surcharge:
            effort = max(effort, self._expensive_effort)
        for number in range(1, effort):
            try:
                trial = self._trial(limits, best.attempt.varied(number, self.options.seed))
            except OutOfRegisters:
                continue  # the first found a way, so this only loses
            if trial.score.total <= default.score.total:
                best = min(best, trial, key=_cost)
        if self.options.effort > 1 or self._expensive_effort > 1 or first.settings:
            best.events[:0] = best.attempt.events(best.score.total, default.score.total)
        return best

    def _trial(self, limits: _Limits, attempt: Attempt) -> _Outcome:
        copy = self.liveness.function.copy()
        copy.constraints.limits = limits
        was_short = self._run(LiveIntervals(SlotIndexes(copy)), attempt)
        units = {unit for reg in set(copy.assignment) for unit in copy.registers.units[reg]}
        score = score_function(copy)
        cost = cost_as_run(copy, score)
        copy.release()
        return _Outcome(attempt, limits, score, cost, was_short, units, copy.journal)

    def _run(self, liveness: LiveIntervals, attempt: Attempt) -> bool:
        options = replace(self.options, **attempt.settings) if attempt.settings else self.options
        allocation = Allocation(liveness, self.bundles, options, self.outline)
        advisor = self.advisors(GreedyFunction(allocation))
        greedy = Greedy(allocation, advisor, Guidance(attempt))
        greedy.run()
        self.steps[:] = map(add, self.steps, allocation.meter.totals())
        allocation.release()
        return greedy.was_short


def cost_as_run(function: MachineFunction, score: Score) -> float:
    """The score charges each save once a call. Here it counts as often as the prologue runs."""
    if not score.callee_saves:
        return score.total
    spared = score.callee_saves * (1.0 - frequency_of_saves(function))
    return score.total - USUAL_PRICES.save * spared


def _cost(outcome: _Outcome) -> float:
    return outcome.cost
