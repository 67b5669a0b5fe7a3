"""What an advisor is asked. Asking, recording, explaining, forking and learning read this table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import log2
from typing import Any, Final, Literal, cast

from passmgr.core.passes.names import LLVM

# A priority is a tier of the queue, and a rank within it that grows with the log of the weight.
TIER: Final = 1 << 24
RANKS_PER_DOUBLING: Final = 1024
_HINTED, _NOT_DEFERRED = 64, 128  # bits of a tier in LLVM's greedy
STAGE_NAMES: Final = ("assign", "split", "isolate", "spill", "memory", "done")
UNSPILLABLE: Final = 1e30  # as a weight


@dataclass(frozen=True)
class Question:
    method: str  # of `Advisor`, which takes the interval first, if it is about one
    topic: str  # in a `question` event
    offers: Literal["several", "one", "none"]  # candidates, as the method's next argument
    situation: str = ""
    no: str = ""  # what the answer None or False means; nothing if it is no answer
    yes: str = ""  # what True means, where there is no candidate
    is_optional: bool = False  # it is asked and recorded only if the advisor overrides the method
    scorer: str = ""  # the question of a model that answers it
    llvm_asks: bool = False  # whether LLVM's greedy has it too

    def candidates_in(self, arguments: Sequence[Any]) -> Sequence[Any]:
        """Among the arguments after the interval."""
        if self.offers == "several":
            return cast("Sequence[Any]", arguments[0])
        return arguments[:1] if self.offers == "one" else ()


_NOTHING = "to evict nothing"
EVICT: Final = Question(
    "try_find_eviction_candidate",
    "evict",
    "several",
    "finds no free register",
    _NOTHING,
    scorer="evict",
    llvm_asks=True,
)
CHEAPER: Final = Question(
    EVICT.method,
    "cheaper",
    "several",
    "could use a free register, but others have shorter encodings",
    _NOTHING,
    llvm_asks=True,
)
HINT: Final = Question(
    "can_evict_hint_interference",
    "hint",
    "one",
    "could use a free register, but its hinted register is taken",
    _NOTHING,
    llvm_asks=True,
)
FREE: Final = Question(
    "choose_free_register",
    "free",
    "several",
    "could use any of several free registers",
    is_optional=True,
)
SAVE: Final = Question(
    "choose_save",
    "save",
    "several",
    "finds only callee-saved registers free that the function does not save yet",
    "to split or spill it instead",
    is_optional=True,
    scorer="save",
)
SPLIT: Final = Question(
    "should_split",
    "split",
    "none",
    "gets no register",
    "to spill it",
    "to try a split",
    is_optional=True,
)
# The `enqueue` event records its answer.
PRIORITY: Final = Question(
    "priority", "", "none", is_optional=True, scorer="priority", llvm_asks=True
)

# In place of `SAVE`, which LLVM answers by this number. The `save_cost` event records it.
SAVE_COST: Final = Question(
    "llvm_save_cost", "", "none", is_optional=True, scorer="save_cost", llvm_asks=True
)
MAX_SAVE_COST: Final = 1000.0  # llvm/advisor/saves.cpp must agree

QUESTIONS: Final = (EVICT, CHEAPER, HINT, FREE, SAVE, SPLIT, PRIORITY, SAVE_COST)
TOPICS: Final = {each.topic: each for each in QUESTIONS if each.topic}


def boosted(priority: float, doublings: float, allocator: str) -> float:
    """The priority as if what it ranks by were doubled so often. It stays in its tier."""
    tier, rank = divmod(priority, float(TIER))
    if allocator == LLVM:  # its rank is the interval's size; llvm/advisor/policy.cpp must agree
        rank *= 2.0 ** max(-64.0, min(doublings, 64.0))
    else:
        rank += doublings * RANKS_PER_DOUBLING
    return tier * TIER + max(0.0, min(rank, TIER - 1.0))


def by_weight(priority: float, weight: float, stage: str, doublings: float) -> float:
    """A priority of LLVM's greedy, with the heaviest interval first in place of the longest.

    LLVM serves all hinted intervals first, so a cold one can take the register of a hot one. It
    also queues what a split has left over among the first. That remainder is spilled if it finds no
    register, so here it waits until just before those that are deferred for splitting.
    llvm/advisor/policy.cpp must agree.
    """
    tier = int(priority // TIER) & ~_HINTED
    if stage == "spill":
        tier = tier % _HINTED + _NOT_DEFERRED // 2
    rank = TIER // 2 + (log2(weight + 1e-9) + doublings) * (1 << 16)
    return tier * TIER + max(0.0, min(rank, TIER - 1.0))
