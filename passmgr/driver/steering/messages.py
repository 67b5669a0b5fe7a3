"""What Python and `bridge/steering` say to each other while LLVM's greedy runs."""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from enum import IntEnum
from typing import Final

from msgspec import Struct
from msgspec.msgpack import Decoder

from passmgr.advice import questions
from passmgr.machine import events

# By their numbers in the bridge.
QUESTIONS: Final = (questions.EVICT, questions.CHEAPER, questions.HINT, questions.PRIORITY)

Step = (
    events.Created
    | events.WasSplit
    | events.Enqueued
    | events.Asked
    | events.Evicted
    | events.Spilled
    | events.Assigned
)


class Reply(IntEnum):
    """To a question. The bridge serves each but the first two, and goes on waiting."""

    ANSWER = 0
    LEAVE_TO_LLVM = 1
    DESCRIBE = 2
    CAN_REASSIGN = 3
    IS_UNUSED_CALLEE_SAVED = 4
    FEATURES = 5
    COURSE = 6


class IntervalFacts(Struct, array_like=True, gc=False):
    reg: int
    class_id: int
    physical: int
    stage: int
    weight: float
    frequency: float
    size: float
    spill_cost: float
    can_split: bool
    is_local: bool
    is_rematerializable: bool
    crosses_call: bool
    has_preferred_register: bool


class LegalMove(Struct, array_like=True, gc=False):
    physical: int
    is_hint: bool
    is_unused_callee_saved: bool
    broken_hints: float
    victims: list[int]


class Inquiry(Struct, array_like=True):
    steps: list[Step]  # since the last message
    topic: int
    cost_limit: int
    usual: int  # LLVM's priority, or the place of its move
    moves: list[LegalMove]
    intervals: list[IntervalFacts]  # the first is the one that it is about
    fixed: list[int]


read_inquiry: Final = Decoder(Inquiry).decode
read_tally: Final = Decoder(tuple[list[Step], events.Tallied]).decode


def frame(numbers: Iterable[float]) -> bytes:
    return array("d", numbers).tobytes()
