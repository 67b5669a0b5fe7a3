"""Random functions through the allocator. `random_text(seed)` shows the one that fails."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from passmgr.check.checker import check_function
from passmgr.log.journal import pack_events, unpack_events
from passmgr.machine.editor import Editor
from passmgr.machine.patch import encode_patch
from passmgr.machine.replay import apply_event
from tests.support.allocate import allocate
from tests.support.corruptions import corrupt
from tests.support.interpreter import first_difference
from tests.support.random_functions import random_function
from tests.support.verdicts import RIGHT, verdict

seeds = given(st.integers(0, 1_000_000))
quick = settings(derandomize=True, database=None, deadline=None, max_examples=100)


def allocated(seed):
    function = random_function(seed)
    allocate(function)
    return function


@quick
@seeds
def test_an_allocation_is_proved_and_runs_as_before(seed):
    function = allocated(seed)
    check_function(function)
    assert first_difference(random_function(seed), function) is None


@quick
@seeds
def test_the_journal_replays_to_the_same_patch(seed):
    function, replayed = allocated(seed), random_function(seed)
    for event in unpack_events(pack_events(function.journal)):
        apply_event(Editor(replayed), event)
    assert encode_patch(replayed) == encode_patch(function)


def test_every_corruption_that_changes_a_value_is_rejected():
    harmful = 0
    for seed in range(40):
        before, after, rng = random_function(seed), allocated(seed), random.Random(seed)
        for _ in range(15):
            corrupted = corrupt(after, rng)
            if difference := first_difference(before, corrupted, paths=2):
                harmful += 1
                assert verdict(corrupted) != RIGHT, (seed, difference)
    assert harmful > 150
