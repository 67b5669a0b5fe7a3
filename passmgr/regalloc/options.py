"""The allocator's knobs. Those that LLVM has keep LLVM's names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from passmgr.core.passes.options import option
from passmgr.cost.prices import CROWDED_SPILL_COST, SIZE_COST


@dataclass(frozen=True)
class GreedyOptions:
    effort: int = option(
        1,
        minimum=1,
        maximum=1024,
        help="Allocate a function that spills up to this many times, and keep the cheapest result.",
    )
    dear_move_effort: int = option(
        8,
        minimum=1,
        maximum=1024,
        help="The minimum effort for a function that spills values with expensive moves, such as "
        "AMX tiles, or that spills within a register budget.",
    )
    rule_effort: int = option(
        32,
        minimum=0,
        maximum=4096,
        help="How many further allocations to try if the usual one breaks a rule.",
    )
    rule_strategy: Literal["none", "late-split", "early-split"] = option(
        "none",
        help="How the first attempt treats the code that rules cover. Further ones try the others.",
    )
    seed: int = option(
        0, minimum=0, help="The seed of the random noise in the later attempts of `effort`."
    )
    work_shares: float = option(
        1.0,
        minimum=0,
        maximum=1e9,
        help="Multiply the budget of steps of each strategy by this factor.",
    )
    priority: Literal["size", "weight", "cost"] = option(
        "weight",
        help="How to order the intervals that span blocks: by spill `weight`, by the `cost` of "
        "their accesses, or by `size`.",
    )
    reverse_local_assignment: bool = option(
        False, help="Allocate the intervals within a block from its end to its start."
    )
    reload_cost: float = option(
        4.0, minimum=0.01, help="The cost of a reload, where a spill costs 1."
    )
    size_cost: float = option(
        SIZE_COST,
        minimum=1e-6,
        maximum=4,
        help="The cost of each added instruction for its size, however rarely it runs.",
    )
    weight_bias: float = option(
        25.0,
        minimum=1,
        help="The number of instructions added to an interval's length in its spill weight.",
    )
    eviction_max_interference_cutoff: int = option(
        10, minimum=1, help="Never evict more than this many intervals at once."
    )
    enable_local_reassign: bool | None = option(
        None,
        help="Let one single-block interval evict another in more cases, if the evicted one can "
        "move to another register. If unset, the target decides.",
    )
    hint_eviction: bool = option(True, help="Evict to get a hinted register.")
    hint_splitting: bool = option(
        True, help="Split an interval to get its hinted register where copies are frequent."
    )
    hint_recoloring: bool = option(
        True, help="After allocation, reassign intervals to remove copies."
    )
    cost_per_use: bool = option(True, help="Evict to get a register with a shorter encoding.")
    csr_first_time_cost: float = option(
        0.7,
        minimum=0,
        help="The fraction of the cost of a save and restore that is charged to the first user "
        "of a callee-saved register.",
    )
    region_splitting: bool = option(True, help="Split around regions in which a register is free.")
    region_split_rounds: int = option(
        3,
        minimum=1,
        maximum=64,
        help="How many times an interval may be split around a region. Each further split"
        " works on the remainder.",
    )
    takeovers: bool = option(
        True, help="Let a region take the register of a value that is live there but not used."
    )
    local_splitting: bool = option(True, help="Split within a block, around runs of uses.")
    next_use_splitting: bool | None = option(
        None,
        help="In a hot loop or long block that needs more registers than exist, spill the value "
        "whose next use is furthest away. If unset, try with and without.",
    )
    next_use_spill_cost: float = option(
        CROWDED_SPILL_COST,
        minimum=0.01,
        maximum=100,
        help="The cost of a spill in a plan by next use, where a reload costs 1.",
    )
    instruction_splitting: bool = option(
        True, help="Split around instructions that need a narrower register class."
    )
    class_inflation: bool = option(
        True, help="After a split, widen each new interval's class as far as its uses allow."
    )
    spill_to_registers: bool = option(
        False, help="Keep a value in a free register of a wider class instead of spilling it."
    )
    rematerialization: bool = option(True, help="Rematerialise values instead of reloading them.")
    folding: bool = option(True, help="Fold spills and reloads into instructions.")
    spill_hoisting: bool = option(True, help="Move spills to where they run least often.")
    enable_deferred_spilling: bool = option(
        False,
        help="Spill only after all other intervals are assigned, in case a register becomes free.",
    )
    repack_depth: int = option(
        0,
        minimum=0,
        maximum=8,
        help="Before evicting, try to make room by reassigning a chain of up to this many "
        "intervals.",
    )
    lcr_max_depth: int = option(5, minimum=0, help="The maximum depth of last-chance recolouring.")
    lcr_max_interf: int = option(
        8,
        minimum=1,
        help="The most intervals that last-chance recolouring moves to free one register.",
    )
    exhaustive_register_search: bool = option(
        False, help="Ignore the two limits of last-chance recolouring."
    )
