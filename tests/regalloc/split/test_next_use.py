"""Allocation by a plan of next uses."""

from itertools import pairwise

import pytest

from passmgr.analysis.crowded import crowded_regions
from passmgr.check.checker import check_function
from passmgr.cost.score import score_function
from passmgr.log.journal import pack_events, unpack_events
from passmgr.machine.editor import Editor
from passmgr.machine.patch import encode_patch
from passmgr.machine.replay import apply_event
from tests.support import toy
from tests.support.allocate import allocate
from tests.support.interpreter import first_difference
from tests.support.random_functions import crowded_text, loop_text


def reasons(function, kind):
    return {each.reason for each in function.journal if each.kind == kind}


def cost(text, registers, **options):
    return score_function(allocate(toy.build(text, registers, 0), **options)).total


def test_planned_functions_are_proved_and_run_as_before():
    splits = set()
    for seed in range(40):
        function = allocate(toy.build(*crowded_text(seed)), next_use_splitting=True)
        check_function(function)
        assert first_difference(toy.build(*crowded_text(seed)), function, paths=2) is None, seed
        splits |= reasons(function, "split")
    assert splits >= {"next-use", "planned", "delay"}


def test_the_variant_that_wins_is_named_and_replays():
    function, replayed = (toy.build(loop_text(0), 6, 0) for _ in range(2))
    allocate(function)
    [attempt] = [each for each in function.journal if each.kind == "attempt"]
    assert attempt.variant == "next-use-splitting=True"
    assert attempt.cost < cost(loop_text(0), 6, next_use_splitting=False)
    for event in unpack_events(pack_events(function.journal)):
        apply_event(Editor(replayed), event)
    assert encode_patch(replayed) == encode_patch(function)


def test_by_default_the_better_of_both_ways_is_kept():
    for seed in range(6):
        text, registers, _ = crowded_text(seed)
        assert cost(text, registers) <= cost(text, registers, next_use_splitting=False)


def test_one_more_register_rarely_costs_more():
    costs = [[cost(loop_text(seed), count) for count in range(5, 14)] for seed in range(30)]
    steps = [step for row in costs for step in pairwise(row)]
    assert sum(more > 1.02 * fewer for fewer, more in steps) <= 0.025 * len(steps)


@pytest.mark.parametrize("line", ["CALL", "USE"])
def test_only_a_loop_without_calls_is_planned(line):
    text = loop_text(0).replace("BRANCH", f"{line}\nBRANCH")
    assert len(crowded_regions(toy.build(text, 6, 0))) == (line == "USE")


def test_a_loop_whose_values_fit_is_left_to_greedy():
    assert crowded_regions(toy.build(loop_text(0), 16, 0)) == []


def test_a_dearer_spill_makes_plans_spill_less_often():
    def spills(price):
        options = {"next_use_splitting": True, "next_use_spill_cost": price}
        functions = (toy.build(*crowded_text(seed)) for seed in range(20))
        return sum(score_function(allocate(each, **options)).spills for each in functions)

    assert spills(4.0) < spills(0.25)
