"""Makes other legal orders of a block, mostly for a search that judges them by the clock.

One list scheduler stands for many. It picks the ready instruction with the lowest weighted sum of
a few features, and a search draws the weights. With all the weight on `height` it schedules the
critical path first. With all on `pressure` it keeps few values live, and with all on `rank` it
gives back the order that it started from.

Instructions go by their places in the block, as in `Dag`.
"""

from __future__ import annotations

from bisect import insort
from collections import defaultdict
from heapq import heapify, heappop, heappush
from random import Random
from typing import Final

from passmgr.schedule.orders import Dag

_COMPARED: Final = 48  # ready instructions, which keeps the work linear
# Of the weights that were timed on the tuning kernels, these were fastest in the mean.
SPREADING: Final = {
    "rank": 0.15,
    "stall": 0.5,
    "height": 0.15,
    "excess": 15.0,
    "limit": 0.8,
    "issue_width": 4.0,
}


class Heuristic:
    """A weight of 1 makes about one register or one cycle count as one unit. The default is 0."""

    def __init__(self, weights: dict[str, float]) -> None:
        weights = defaultdict(float, weights)
        self.is_top_down: Final = weights["top_down"] != 0
        self.rank: Final = weights["rank"]  # the place in the old order
        self.pressure: Final = weights["pressure"]  # the values that it makes live
        self.excess: Final = weights["excess"]  # the same, once too many are live
        self.limit: Final = weights["limit"]  # how many that is, over the old order's peak
        self.stall: Final = weights["stall"]  # the cycles until it could issue
        self.height: Final = weights["height"]  # the longest path that waits for it
        self.age: Final = weights["depth_first"] - weights["breadth_first"]  # how long it is ready
        self.noise: Final = weights["noise"]
        self.issue_width: Final = weights["issue_width"]
        self.seed: Final = int(weights["seed"])


def rescheduled(dag: Dag, old: list[int], start: int, end: int, heuristic: Heuristic) -> list[int]:
    """Only the instructions from `start` up to `end` of the old order change their places."""
    if heuristic.is_top_down:
        return _Scheduler(dag, old, heuristic).run(start, end)
    return _Scheduler(dag, old[::-1], heuristic).run(len(old) - end, len(old) - start)[::-1]


class _Scheduler:
    """Bottom-up is top-down on the reversed graph, where a value starts at its last use."""

    def __init__(self, dag: Dag, old: list[int], heuristic: Heuristic) -> None:
        self._dag: Final = dag
        self._old: Final = old
        self._heuristic: Final = heuristic
        self._is_top_down: Final = heuristic.is_top_down
        self._before: Final = dag.predecessors if self._is_top_down else dag.successors
        self._after: Final = dag.successors if self._is_top_down else dag.predecessors
        self._waiting: Final[list[list[tuple[int, int]]]] = [[] for _ in old]  # and their latencies
        for place, sources in enumerate(dag.waits):
            for source, latency in sources:
                if self._is_top_down:
                    self._waiting[source].append((place, latency))
                else:
                    self._waiting[place].append((source, latency))
        self._reads_left: list[int] = []
        self._is_live: list[bool] = []

    def run(self, start: int, end: int) -> list[int]:
        old, heuristic = self._old, self._heuristic
        limit = self._peak_of_old_order() * heuristic.limit
        live = self._start_counting()
        ranks, fixed = [0] * len(old), self._fixed_costs()
        for rank, place in enumerate(old):
            ranks[place] = rank
        missing = [len(each) for each in self._before]
        ready = [rank for rank, place in enumerate(old) if not missing[place]]
        ready_since, earliest = [0] * len(old), [0.0] * len(old)
        order: list[int] = []
        now = 0.0
        while len(order) < end:
            best, least = 0, 0.0
            per_value = heuristic.pressure + (heuristic.excess if live >= limit else 0.0)
            for at in range(min(len(ready), _COMPARED) if len(order) >= start else 0):
                if ready[at] >= end:
                    break
                place = old[ready[at]]
                cost = fixed[place] + per_value * self._growth(place)
                cost += heuristic.stall * max(0.0, earliest[place] - now)
                cost -= heuristic.age * ready_since[place]
                if at == 0 or cost < least:
                    best, least = at, cost
            place = old[ready.pop(best)]
            order.append(place)
            live += self._take(place)
            issued = max(now, earliest[place])
            now = max(now + 1 / heuristic.issue_width, issued - 1)
            for other, latency in self._waiting[place]:
                earliest[other] = max(earliest[other], issued + latency)
            for other in self._after[place]:
                missing[other] -= 1
                if not missing[other]:
                    ready_since[other] = len(order)
                    insort(ready, ranks[other])
        return order + old[end:]

    def _fixed_costs(self) -> list[float]:
        heuristic, random = self._heuristic, Random(self._heuristic.seed)
        heights, costs = [0] * len(self._old), [0.0] * len(self._old)
        for rank in range(len(self._old) - 1, -1, -1):
            place = self._old[rank]
            for other, latency in self._waiting[place]:
                heights[place] = max(heights[place], heights[other] + latency)
            costs[place] = heuristic.rank * rank - heuristic.height * heights[place]
            costs[place] += heuristic.noise * random.random()
        return costs

    def _peak_of_old_order(self) -> int:
        live = peak = self._start_counting()
        for place in self._old:
            live += self._take(place)
            peak = max(peak, live)
        return peak

    def _start_counting(self) -> int:
        """Returns how many values are live at the end of the block that comes first."""
        dag = self._dag
        values = range(len(dag.widths))
        self._reads_left = [dag.reads[each] + int(each in dag.live_out) for each in values]
        self._is_live = [each in dag.live_out for each in values]
        defined = {value for outputs in dag.outputs for value in outputs}
        return len(values) - len(defined) if self._is_top_down else len(dag.live_out)

    def _growth(self, place: int) -> int:
        growth = 0
        if self._is_top_down:
            for value in self._dag.outputs[place]:
                growth += int(self._reads_left[value] > 0)
            for value in self._dag.inputs[place]:
                growth -= int(self._reads_left[value] == 1)
        else:
            for value in self._dag.inputs[place]:
                growth += int(not self._is_live[value])
            for value in self._dag.outputs[place]:
                growth -= int(self._is_live[value])
        return growth

    def _take(self, place: int) -> int:
        growth = self._growth(place)
        for value in self._dag.inputs[place]:
            self._reads_left[value] -= 1
            self._is_live[value] = True
        return growth


def nearest_to(dag: Dag, wish: list[int]) -> list[int]:
    """The wished order, with each instruction that another one needs put just before that."""
    order: dict[int, None] = {}
    everything = list(range(len(dag.instructions)))
    for wanted in wish + everything:
        pending, needed = [wanted], set[int]()
        while pending:
            place = pending.pop()
            if place not in order and place not in needed:
                needed.add(place)
                pending += dag.predecessors[place]
        order.update(dict.fromkeys(sorted(needed)))
    return list(order)


def moved(dag: Dag, old: list[int], at: int, distance: int) -> list[int]:
    """Takes one instruction past so many others, and with it those that must stay beyond it."""
    if distance < 0:
        return _delayed(dag.successors, old[::-1], len(old) - 1 - at, -distance)[::-1]
    return _delayed(dag.predecessors, old, at, distance)


def _delayed(sources: list[list[int]], old: list[int], at: int, distance: int) -> list[int]:
    taken, passed = {old[at]: None}, old[:at]
    end = min(at + 1 + distance, len(old))
    for place in old[at + 1 : end]:
        if not taken.keys().isdisjoint(sources[place]):
            taken[place] = None
        else:
            passed.append(place)
    return passed + list(taken) + old[end:]


def roles(dag: Dag, depth: int) -> list[int]:
    """Numbers the instructions so that the copies of one in an unrolled loop agree.

    Two agree if they have one opcode, and so do their producers and consumers up to that depth.
    """
    consumers: list[list[int]] = [[] for _ in dag.instructions]
    for place, sources in enumerate(dag.waits):
        for source, _ in sources:
            consumers[source].append(place)
    found = _numbered([each.opcode for each in dag.instructions])
    for _ in range(depth):
        before = [sorted([found[source] for source, _ in each]) for each in dag.waits]
        after = [sorted([found[consumer] for consumer in each]) for each in consumers]
        found = _numbered([str(each) for each in zip(found, before, after, strict=True)])
    return found


def _numbered(keys: list[str]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def shifted(dag: Dag, old: list[int], distances: list[float], is_top_down: bool) -> list[int]:
    """Each instruction goes so far from its old place, as far as the dependences let it.

    Top-down, one that is delayed takes its successors along, and one that is advanced stops at its
    predecessors. Bottom-up it is the other way round.
    """
    before = dag.predecessors if is_top_down else dag.successors
    after = dag.successors if is_top_down else dag.predecessors
    keys, sign = [0.0] * len(old), 1.0 if is_top_down else -1.0
    for rank, place in enumerate(old):
        keys[place] = sign * (rank + distances[place])
    missing = [len(each) for each in before]
    ready = [(keys[place], place) for place in old if not missing[place]]
    heapify(ready)
    order: list[int] = []
    while ready:
        order.append(heappop(ready)[1])
        for other in after[order[-1]]:
            missing[other] -= 1
            if not missing[other]:
                heappush(ready, (keys[other], other))
    return order if is_top_down else order[::-1]
