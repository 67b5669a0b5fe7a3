"""The lower bound, against allocations and against an exhaustive search."""

import random
from functools import cache
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passmgr.check.score import score_function
from passmgr.optimize.lower_bound.relaxation import Relaxation
from tests.support.allocate import allocate
from tests.support.random_functions import random_function
from tests.support.toy import build

REGISTERS = 3
WAYS = [{}, {"effort": 8}, {"csr_first_time_cost": 0}, {"folding": False, "priority": "size"}]


def bound_of(function, seconds=10):
    return Relaxation(function).solve(seconds).bound


@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(st.integers(0, 1_000_000))
def test_no_allocation_is_below_the_bound(seed):
    scores = [score_function(allocate(random_function(seed), **way)).total for way in WAYS]
    assert bound_of(random_function(seed)) <= min(scores)


def tiny_steps(seed):
    """Each is the values that it reads and the one that it writes, or None for a call."""
    rng, count = random.Random(seed), 5
    steps = [((), value) for value in range(count)]
    for _ in range(7):
        reads = tuple(rng.sample(range(count), 2))
        steps.append(None if rng.random() < 0.15 else (reads, rng.choice([None, *range(count)])))
    return steps


def as_text(steps):
    def line(reads, written):
        operands = ", ".join(f"%{each}" for each in reads)
        return f"USE {operands}" if written is None else f"%{written} = OP {operands}"

    return "\n".join([*("CALL" if step is None else line(*step) for step in steps), "RET"])


def cheapest_by_exhaustion(steps):
    """Over every choice of what is in registers before each step."""

    def is_live(value, at):
        for step in filter(None, steps[at:]):
            if value in step[0] or value == step[1]:
                return value in step[0]
        return False

    @cache
    def cheapest(at, held, stored):
        if at == len(steps):
            return 0
        live = {value for value in range(5) if is_live(value, at)}
        reads, written = steps[at] or ((), None)
        costs = []
        for size in range(REGISTERS + 1 if steps[at] else 1):
            for kept in map(frozenset, combinations(live, size)):
                for lost in [set(), *({each} for each in reads)]:  # to the result
                    after = {e for e in kept - lost if is_live(e, at + 1)} | {written} - {None}
                    if kept.issuperset(reads) and len(after) <= REGISTERS:
                        spills = (live - kept | lost) - stored
                        valid = frozenset((stored | spills) - {written})
                        moves = len(spills) + 4 * len(kept - held)
                        costs.append(moves + cheapest(at + 1, frozenset(after), valid))
        return min(costs)

    return cheapest(0, frozenset(), frozenset())


def test_on_tiny_functions_it_is_the_optimum_or_just_below():
    exact = 0
    for seed in range(60):
        steps = tiny_steps(seed)
        bound, best = bound_of(build(as_text(steps), REGISTERS, 0)), cheapest_by_exhaustion(steps)
        assert 0.8 * best <= bound <= best, seed
        exact += bound == pytest.approx(best) and best > 0
    assert exact >= 45


def test_a_time_limit_only_weakens_it():
    values = range(40)
    lines = [f"%{each} = OP" for each in values]
    lines += [f"USE %{each * step % 40}" for step in range(1, 40) for each in values]
    function = build("\n".join([*lines, "RET"]), 8, 2)
    hurried, solved = Relaxation(function).solve(0), Relaxation(function).solve(60)
    assert (hurried.values, len(solved.values) > 0) == (None, True)
    assert 0 <= hurried.bound < solved.bound


def test_a_value_across_a_call_costs_a_save_or_a_spill_and_its_reloads():
    def text(calls):
        return "%0 = OP\n" + "CALL\nUSE %0\n" * calls + "RET"

    bounds = [bound_of(build(text(3), 3, saved)) for saved in (0, 1)]
    assert bounds == pytest.approx([1 + 3 * 4, 5])
