"""Whatever the knobs say, random functions come out right."""

import re
from dataclasses import fields
from pathlib import Path

import pytest

from passmgr.check.checker import check_function
from passmgr.regalloc.options import GreedyOptions
from tests.support.allocate import allocate
from tests.support.events import rows
from tests.support.interpreter import first_difference
from tests.support.random_functions import random_function

# Each setting, and an event with its reason that some function must then show.
SETTINGS = [
    ({}, ("assign", "recolored")),
    ({"priority": "size", "hint_eviction": True}, ("evict", "hint")),
    ({"priority": "cost", "enable_local_reassign": True}, ("split", "local")),
    ({"region_splitting": False, "local_splitting": False}, ("split", "block")),
    ({"region_split_rounds": 1, "csr_first_time_cost": 0.0}, ("split", "region")),
    ({"csr_first_time_cost": 5.0, "reverse_local_assignment": True}, ("spill", "callee-saved")),
    ({"folding": False, "rematerialization": False}, ("store", "hoisted")),
    ({"enable_deferred_spilling": True, "class_inflation": False}, ("enqueue", "deferred")),
]


@pytest.mark.parametrize(("options", "expected"), SETTINGS)
def test_random_functions_are_right_under_other_settings(options, expected):
    seen = set()
    for seed in range(30):
        function = allocate(random_function(seed), **options)
        check_function(function)
        assert first_difference(random_function(seed), function, paths=2) is None, seed
        seen.update((event[0], event[-1]) for event in rows(function) if isinstance(event[-1], str))
    assert expected in seen


def test_the_manual_lists_every_option():
    manual = (Path(__file__).parents[2] / "docs" / "allocator.md").read_text()
    listed = re.findall(r"^\| `([a-z-]+)` \|", manual.split("## Options")[1], re.MULTILINE)
    assert listed == [field.name.replace("_", "-") for field in fields(GreedyOptions)]
