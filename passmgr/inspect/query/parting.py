"""Where two runs of one function part: the first decision that has another outcome."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from passmgr.inspect.query.events import Event, named_events
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import tally_in

# What leads up to a decision, or only tells of it, may differ without making a difference.
_NO_OUTCOMES = {"pass", "note", "enqueue", "attempt", "guide", "checked", "share_spent", "question"}
_CIRCUMSTANCES = ("reason", "weight", "advisor", "features", "candidates")
_FATES = ("assign", "split", "spill")
_STEPS_TO_A_FATE = (*_FATES, "evict", "create", "create_slot")

_Piece = tuple[str, int]  # its value, and which of that one's pieces it is


@dataclass(frozen=True)
class Parting:
    events: tuple[Event | None, Event | None]
    shared: list[tuple[int, int]]  # the numbers of the outcomes before, which both runs have


class _Fate(NamedTuple):
    rank: int
    outcome: tuple[Any, ...]
    event: Event
    questions: list[Event]  # about its interval, since that one's last fate


def find_parting(a: RecordedFunction, b: RecordedFunction) -> Parting:
    runs = [list(named_events(each, each.load())) for each in (a, b)]
    # Of LLVM's greedy, a log has every question, and outcomes only at the end.
    is_llvms = tally_in(a.journal) is not None
    ignored = {*_NO_OUTCOMES, "begin_allocation"} - ({"question"} if is_llvms else set())
    shared: list[tuple[int, int]] = []
    for first, second in zip_longest(*([e for e in run if e.kind not in ignored] for run in runs)):
        if first is None or second is None or _essence(first) != _essence(second):
            is_a_fate = any(each and each.kind in _STEPS_TO_A_FATE for each in (first, second))
            fates = _first_other_fates(*runs) if is_a_fate and not is_llvms else None
            return Parting(fates or (first, second), shared)
        shared.append((first.number, second.number))
    return Parting((None, None), shared)


def _essence(event: Event) -> tuple[str, dict[str, Any]]:
    return event.kind, {k: v for k, v in event.fields.items() if k not in _CIRCUMSTANCES}


def _first_other_fates(a: list[Event], b: list[Event]) -> tuple[Event | None, Event | None] | None:
    """Of one interval, though the runs may come to it in another order."""
    own, other = _fates(a), _fates(b)
    found = [pair for key in own if key in other for pair in _first_unlike(own[key], other[key])]
    if not found:
        return None
    first, second = min(found, key=_precedence)
    return _other_answers(first, second) or (_cause(first), _cause(second))


def _fates(run: list[Event]) -> dict[_Piece, list[_Fate]]:
    fates: dict[_Piece, list[_Fate]] = {}
    pieces: dict[str, _Piece] = {}
    made: Counter[str] = Counter()
    asked: dict[str, list[Event]] = {}
    rank = 0
    for event in run:
        if event.kind == "create" and event.parent:
            value = pieces.get(event.parent, (event.parent, 0))[0]
            made[value] += 1
            pieces[event.register] = value, made[value]
        elif event.kind == "question":
            asked.setdefault(event.register, []).append(event)
        elif event.kind in _FATES:
            outcome = event.kind, event.fields.get("physical"), len(event.fields.get("pieces", ()))
            fate = _Fate(rank, outcome, event, asked.pop(event.register, []))
            fates.setdefault(pieces.get(event.register, (event.register, 0)), []).append(fate)
            rank += 1
    return fates


def _first_unlike(own: list[_Fate], other: list[_Fate]) -> Iterator[tuple[_Fate, _Fate]]:
    for first, second in zip(own, other, strict=False):
        if first.outcome != second.outcome:
            yield first, second
            return


def _precedence(pair: tuple[_Fate, _Fate]) -> tuple[float, ...]:
    """The earliest; and among those, a cause before its effects."""
    ranks = sorted(each.rank for each in pair)
    is_asked = any(each.questions for each in pair)
    return ranks[0], not _other_answers(*pair), not is_asked, ranks[1]


def _other_answers(own: _Fate, other: _Fate) -> tuple[Event, Event] | None:
    for first, second in zip(own.questions, other.questions, strict=False):
        if first.topic == second.topic and first.answer != second.answer:
            return first, second
    return None


def _cause(fate: _Fate) -> Event:
    """The last question, if its answer is the outcome."""
    last = fate.questions[-1] if fate.questions else None
    taken = fate.event.physical if fate.event.kind == "assign" else None
    return last if last and (last.answer or None) == taken else fate.event
