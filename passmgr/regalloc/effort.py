"""Allocating a function once, or in several ways to keep the cheapest.

The first attempts try other settings; the later ones add noise to the best settings so far. Each
works on a copy of the function, and only the winner's events are applied to the real one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from passmgr.analysis.bundles import EdgeBundles
from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.check.score import score_function
from passmgr.machine.editor import Editor
from passmgr.machine.events import apply_event
from passmgr.machine.function import Event, MachineFunction
from passmgr.regalloc.advisor import Advisor
from passmgr.regalloc.greedy import Greedy, OutOfRegisters
from passmgr.regalloc.options import GreedyOptions
from passmgr.regalloc.state import Allocation
from passmgr.regalloc.traffic import surcharge_of
from passmgr.regalloc.variant import Variant
from passmgr.regalloc.views import FunctionView

AdvisorSource = Callable[[FunctionView], Advisor]

_SETTINGS: tuple[dict[str, Any], ...] = (
    {"priority": "cost"},
    {"priority": "size"},
    {"weight_bias": 400.0},
    {"csr_first_time_cost": 0.3},
    {"csr_first_time_cost": 1.0, "hint_splitting": False},
    {"region_split_rounds": 1, "weight_bias": 5.0},
)
_SPREADS = ((1.0, 0.0), (0.0, 1.0), (0.5, 0.5), (2.0, 0.3))  # of priorities and of weights


@dataclass(frozen=True)
class _Attempt:
    number: int
    settings: dict[str, Any]
    spreads: tuple[float, float]
    seed: int

    @property
    def name(self) -> str:
        words = [f"{key.replace('_', '-')}={value}" for key, value in self.settings.items()]
        if any(self.spreads):
            words.append(f"noise={self.spreads[0]}/{self.spreads[1]}")
        return " ".join(words) or "default"


@dataclass(frozen=True)
class _Outcome:
    attempt: _Attempt
    cost: float
    surcharge: float  # for dear moves, which the score does not know
    spills: bool
    events: list[Event]


def allocate(
    liveness: LiveIntervals, bundles: EdgeBundles, options: GreedyOptions, advisors: AdvisorSource
) -> None:
    first = _Attempt(0, {}, (0.0, 0.0), 0)
    function = liveness.function
    dear_effort = (
        options.dear_move_effort if function.terms.move_costs and not function.optnone else 1
    )
    if options.effort == dear_effort == 1:
        _run(liveness, bundles, options, advisors, first)
        return
    best = default = _try(function, bundles, options, advisors, first)
    effort = max(options.effort if default.spills else 1, dear_effort if default.surcharge else 1)
    for number in range(1, effort):
        attempt = _next_attempt(number, best.attempt, options)
        try:
            outcome = _try(function, bundles, options, advisors, attempt)
        except OutOfRegisters:
            continue  # the default found a way, so this only loses
        if outcome.cost + outcome.surcharge < best.cost + best.surcharge:
            best = outcome
    editor = Editor(function)
    winner = best.attempt
    editor.record(("attempt", winner.number, winner.name, winner.seed, best.cost, default.cost))
    for event in best.events:
        apply_event(editor, event)


def _next_attempt(number: int, best: _Attempt, options: GreedyOptions) -> _Attempt:
    seed = options.seed * 1024 + number
    if number <= len(_SETTINGS):
        return _Attempt(number, best.settings | _SETTINGS[number - 1], (0.0, 0.0), seed)
    return _Attempt(number, best.settings, _SPREADS[number % len(_SPREADS)], seed)


def _try(
    function: MachineFunction,
    bundles: EdgeBundles,
    options: GreedyOptions,
    advisors: AdvisorSource,
    attempt: _Attempt,
) -> _Outcome:
    copy = function.copy()
    _run(LiveIntervals(SlotIndexes(copy)), bundles, options, advisors, attempt)
    score, surcharge = score_function(copy), surcharge_of(copy)
    copy.release()
    return _Outcome(attempt, score.total, surcharge, score.spilled, copy.journal)


def _run(
    liveness: LiveIntervals,
    bundles: EdgeBundles,
    options: GreedyOptions,
    advisors: AdvisorSource,
    attempt: _Attempt,
) -> None:
    if attempt.settings:
        options = replace(options, **attempt.settings)
    allocation = Allocation(liveness, bundles, options)
    variant = Variant(attempt.seed, *attempt.spreads)
    Greedy(allocation, advisors(FunctionView(allocation)), variant).run()
    allocation.release()
