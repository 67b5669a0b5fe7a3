"""Slot sharing: values that are never in memory at the same time use one stack slot."""

from __future__ import annotations

from typing import Final

from passmgr.analysis.intervals import LiveIntervals
from passmgr.analysis.segments import next_overlap, rank
from passmgr.machine.editor import Editor

_MAX_TRIES: Final = 128  # for each slot, which keeps thousands of them from taking quadratic time


def share_slots(liveness: LiveIntervals) -> bool:
    """Returns whether any slots were merged."""
    function = liveness.function
    if function.returns_twice:
        return False
    replacements = list(range(len(function.slot_classes)))
    kept: dict[int, list[int]] = {}  # the slots that stay, with all that they hold
    order: list[int] = []
    # The most used go first, so that they gather in the few slots with short offsets.
    # A slot of a pass before allocation may be written in parts, so its life is unknown.
    first = 0 if function.baseline is None else function.baseline.slot_count
    mentions = liveness.slot_mentions
    by_use = sorted([(-len(uses), slot) for slot, uses in mentions.items() if slot >= first])
    for _, slot in by_use:
        segments = liveness.of_slot(slot).segments
        class_id = function.slot_classes[slot]
        for other in order[-_MAX_TRIES:]:
            held = kept[other]
            if next_overlap(segments, held, 0) < 0 and _alike(liveness, class_id, other):
                replacements[slot] = other
                for at in range(0, len(segments), 2):
                    place = rank(held, segments[at], 0)
                    held[place:place] = segments[at : at + 2]
                break
        else:
            kept[slot] = list(segments)
            order.append(slot)
    if len(kept) == len(by_use):
        return False
    Editor(function).share_slots(replacements)
    return True


def _alike(liveness: LiveIntervals, class_id: int, slot: int) -> bool:
    """Equal sizes are not enough: a scalable vector's slot grows with the processor."""
    registers = liveness.function.registers
    own, other = (
        registers.classes[class_id],
        registers.classes[liveness.function.slot_classes[slot]],
    )
    return (
        own.spill_size == other.spill_size
        and own.spill_alignment <= other.spill_alignment
        and registers.common_subclass(own.id, other.id) >= 0
    )
