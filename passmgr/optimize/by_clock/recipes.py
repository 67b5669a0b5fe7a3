"""What a candidate is made from, and the steps that make one recipe from another.

A recipe gives some blocks an order, commutes some instructions, and names a variant of greedy. A
step changes one of the three. For example, `window` takes instructions 40 to 90 of a hot block and
schedules them again, with a heuristic that it has drawn at random. The blocks are drawn by how many
instructions they execute.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import Final

from passmgr.analysis.indexes import SlotIndexes
from passmgr.analysis.intervals import LiveIntervals
from passmgr.machine.editor import Editor
from passmgr.machine.events import SEARCH, Commuted, EventRecord, Guided, PassStarted, Reordered
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import DEBUG
from passmgr.machine.order.graph import DependenceGraph
from passmgr.optimize.by_clock.heuristics import Weights, drawn, varied
from passmgr.optimize.revisions import Evaluation, Reviser
from passmgr.regalloc.search.variants import VARIATIONS, Variant
from passmgr.schedule.orders import Dag, by_register_number
from passmgr.schedule.variations import Heuristic, moved, nearest_to, rescheduled, roles, shifted

_SHORTEST_BLOCK: Final = 4
_LONG_BLOCK: Final = 40
_MOST_BLOCKS: Final = 32  # that one step changes
_FARTHEST_MOVE: Final = 50
_DEEPEST_ROLE: Final = 2
# Another order has another pressure, so the plan that suited the old one may not suit it.
_REPLANNED: Final = 0.3
_OF_THE_PLAN: Final = ("next_use_splitting", "next_use_spill_cost")
_REASON: Final = "timed"

# The chance of each step, before it has won or lost.
_BOLD_STEPS: Final = {"schedule": 4.0, "tune": 4.0, "variant": 0.5, "revise": 0.5}
STEPS: Final = {
    "schedule": 0.5,
    "tune": 1.0,
    "window": 2.0,
    "move": 2.0,
    "shift": 4.0,
    "commute": 1.0,
    "variant": 1.5,
    "revise": 2.0,
}
_STEPS_OF_GREEDY: Final = ("variant", "revise")
OPENINGS: Final = ("llvm-order", "source-order", "as-parent", "inherited")


@dataclass(frozen=True)
class Recipe:
    orders: Mapping[int, Sequence[int]] = field(default_factory=dict)  # by block, instruction ids
    commuted: Mapping[int, tuple[int, int]] = field(default_factory=dict)  # by instruction
    variant: Variant = field(default_factory=Variant)
    heuristics: Mapping[int, Weights] = field(default_factory=dict)  # that last scheduled a block

    @staticmethod
    def of(journal: Sequence[EventRecord]) -> Recipe:
        """What a search has chosen before, or else what the pipeline's passes did."""
        commuted = {
            each.instruction: (each.first, each.second)
            for each in journal
            if isinstance(each, Commuted) and each.reason == _REASON
        }
        return Recipe(Recipe.orders_in(journal), commuted, Variant.of(journal))

    @staticmethod
    def orders_in(events: Sequence[EventRecord]) -> dict[int, list[int]]:
        return {each.block: each.instructions for each in events if isinstance(each, Reordered)}

    def events(self) -> list[EventRecord]:
        """For `Settings.variant`."""
        return [
            PassStarted(SEARCH),
            *(Reordered(block, list(ids), _REASON) for block, ids in sorted(self.orders.items())),
            *(Commuted(id, *pair, _REASON) for id, pair in sorted(self.commuted.items())),
            *self.variant.events(0.0, 0.0),
        ]


class Steps:
    def __init__(self, function: MachineFunction) -> None:
        """`function` is as LLVM handed it over, and is not changed."""
        self._function = function
        self._values = len(function.classes)
        self._ids = [
            [each.id for each in block.instructions() if not each.flags & DEBUG]
            for block in function.blocks
        ]
        self._weights = {
            block.id: block.frequency * len(self._ids[block.id])
            for block in function.blocks
            if len(self._ids[block.id]) >= _SHORTEST_BLOCK and function.has_dependences(block)
            if block.frequency
        }
        self.activity = sum(b.frequency * len(self._ids[b.id]) for b in function.blocks)
        self._dags: dict[int, Dag] = {}

    def chances(self, is_bold: bool) -> dict[str, float]:
        """The processor reorders short blocks by itself, such as an interpreter's."""
        lengths = sum(weight * len(self._ids[block]) for block, weight in self._weights.items())
        usual_length = lengths / (self.activity or 1.0)
        of_order = min(1.0, usual_length / _LONG_BLOCK) ** 2
        return {
            step: chance * (1.0 if step in _STEPS_OF_GREEDY else of_order)
            for step, chance in (_BOLD_STEPS if is_bold else STEPS).items()
        }

    def take(
        self, step: str, old: Recipe, evaluation: Callable[[], Evaluation], random: Random
    ) -> Recipe:
        """`evaluation` tells where the allocation of the parent pays."""
        if step == "inherited":
            wishes = {b: ids for b, ids in old.orders.items() if b in self._weights}
            return replace(old, orders={b: self._legal(b, ids) for b, ids in wishes.items()})
        # A pass may have ordered a block that another pass had added to.
        fitting = {b: ids for b, ids in old.orders.items() if sorted(ids) == self._ids[b]}
        old = replace(old, orders=fitting)
        if step == "llvm-order":
            return Recipe()
        if step == "as-parent":
            return replace(old, variant=self._keeping(evaluation().assignments))
        if step == "variant":
            variant = old.variant.varied(random.randint(1, 12), random.randrange(1 << 16))
            return replace(old, variant=variant)
        if step == "revise" or not self._weights:
            return replace(old, variant=self._revised(old.variant, evaluation(), random))
        if step == "commute":
            return replace(old, commuted=self._commuted(old.commuted, random))
        if step in ("schedule", "tune"):
            return self._scheduled(old, step == "tune", random)
        orders = dict(old.orders)
        for block in self._blocks_for(step, random):
            dag = self._dag(block)
            places = {each.id: place for place, each in enumerate(dag.instructions)}
            order = [places[id] for id in orders.get(block, self._ids[block])]
            orders[block] = [each.id for each in dag.in_order(_reordered(step, dag, order, random))]
        return replace(old, orders=orders)

    def _scheduled(self, old: Recipe, tunes: bool, random: Random) -> Recipe:
        """Whole blocks, from LLVM's order or the source's. To tune is to vary their heuristics."""
        orders, heuristics = dict(old.orders), dict(old.heuristics)
        fresh = drawn(random)
        for block in self._blocks_for("schedule", random):
            known = heuristics.get(block) if tunes else None
            weights = heuristics[block] = varied(known, random) if known else fresh
            dag = self._dag(block)
            base = by_register_number(dag) if weights["base"] else [*range(len(dag.instructions))]
            order = rescheduled(dag, base, 0, len(base), Heuristic(weights))
            orders[block] = [each.id for each in dag.in_order(order)]
        settings = dict(old.variant.settings)
        if random.random() < _REPLANNED:
            settings |= {key: random.choice(VARIATIONS[key]) for key in _OF_THE_PLAN}
        variant = replace(old.variant, settings=settings)
        return replace(old, orders=orders, variant=variant, heuristics=heuristics)

    def _legal(self, block: int, wish: Sequence[int]) -> list[int]:
        dag = self._dag(block)
        places = {each.id: place for place, each in enumerate(dag.instructions)}
        order = nearest_to(dag, [places[id] for id in wish if id in places])
        return [each.id for each in dag.in_order(order)]

    def _blocks_for(self, step: str, random: Random) -> set[int]:
        is_bold = step in ("schedule", "source-order")
        count = _log_uniform(random, 1, _MOST_BLOCKS * 4 if is_bold else _MOST_BLOCKS)
        chosen = random.choices(list(self._weights), list(self._weights.values()), k=count)
        if is_bold:
            return set(chosen)
        # Enough of them for the clock to see a change, and no more.
        blocks: set[int] = set()
        for block in chosen:
            if sum(self._weights[each] for each in blocks) < self.activity / 8:
                blocks.add(block)
        return blocks

    def _revised(self, variant: Variant, evaluation: Evaluation, random: Random) -> Variant:
        known = {k: v for k, v in evaluation.charges.items() if ~k[0] < self._values}
        for _ in range(_log_uniform(random, 1, 4)):
            current = replace(evaluation, variant=variant, charges=known)
            variant = self._reviser.revise(current, random)
        # The registers that commuting adds have other numbers in each candidate.
        return replace(variant, guides=[e for e in variant.guides if ~e.register < self._values])

    def _keeping(self, assignments: Mapping[int, int]) -> Variant:
        kept = {reg: each for reg, each in assignments.items() if each and ~reg < self._values}
        return Variant(guides=[Guided(reg, 1.0, 1.0, each) for reg, each in kept.items()])

    def _commuted(
        self, old: Mapping[int, tuple[int, int]], random: Random
    ) -> dict[int, tuple[int, int]]:
        editor, commuted = Editor(self._function), dict(old)
        for block in self._blocks_for("commute", random):
            choices = [
                (each.id, pair)
                for each in self._dag(block).instructions
                for pair in editor.commutable_operands(each)
            ]
            for id, pair in random.sample(choices, min(len(choices), _log_uniform(random, 1, 8))):
                if commuted.pop(id, None) != pair:
                    commuted[id] = pair
        return commuted

    def _dag(self, block: int) -> Dag:
        """It counts the values of the bank that the block uses most."""
        if block not in self._dags:
            function, banks = self._function, self._reviser.banks
            graph = DependenceGraph(function, function.blocks[block])
            values = {e.reg for each in graph.instructions for e in each.operands if e.reg in banks}
            most = [bank for bank, _ in Counter(banks[each] for each in values).most_common(1)]
            widths = {each: 1 for each in values if banks[each] in most}
            following = set(function.blocks[block].successors)
            live_out = {
                each
                for each in widths
                if not following.isdisjoint(self._liveness.of_register(each).live_in)
            }
            self._dags[block] = Dag(graph, widths, live_out)
        return self._dags[block]

    @cached_property
    def _reviser(self) -> Reviser:
        return Reviser(self._function, {})

    @cached_property
    def _liveness(self) -> LiveIntervals:
        return LiveIntervals(SlotIndexes(self._function))


def _reordered(step: str, dag: Dag, order: list[int], random: Random) -> list[int]:
    size = len(order)
    if step == "source-order":
        return by_register_number(dag)
    if step == "window":
        length = _log_uniform(random, min(8, size), size)
        start = random.randint(0, size - length)
        return rescheduled(dag, order, start, start + length, Heuristic(drawn(random)))
    if step == "shift":
        return shifted(dag, order, _distances_by_role(dag, random), random.random() < 0.5)
    for _ in range(_log_uniform(random, 1, max(2, size // 40))):
        order = moved(dag, order, random.randrange(size), _distance(random))
    return order


def _distances_by_role(dag: Dag, random: Random) -> list[float]:
    """One move in an unrolled loop is too little for the clock, so each round makes the same."""
    known = roles(dag, random.randint(0, _DEEPEST_ROLE))
    if random.random() < 0.25:
        spread = _log_uniform(random, 1, _FARTHEST_MOVE // 4)
        distances = {role: random.gauss(0, spread) for role in dict.fromkeys(known)}
    else:  # a whole distance would tie with the instruction that is there
        chosen = random.choices(known, k=_log_uniform(random, 1, 3))
        distances = {role: 1.01 * _distance(random) for role in chosen}
    return [distances.get(role, 0.0) for role in known]


def _distance(random: Random) -> int:
    return _log_uniform(random, 1, _FARTHEST_MOVE) * random.choice((-1, 1))


def _log_uniform(random: Random, least: int, most: int) -> int:
    return min(most, int(least * ((most + 1) / least) ** random.random()))
