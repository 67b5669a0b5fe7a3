import itertools
import random

import pytest

from passmgr.machine.editor import Editor
from passmgr.regalloc.split.mincut import FlowNetwork
from passmgr.regalloc.state.meter import Meter
from tests.support import toy


def gain_of(inside, balances, arcs):
    crossing = sum(
        forward if tail in inside else backward
        for tail, head, forward, backward in arcs
        if (tail in inside) != (head in inside)
    )
    return sum(balances[node] for node in inside) - crossing


@pytest.mark.parametrize("seed", range(60))
def test_the_cut_is_the_best_of_all_subsets(seed):
    chance = random.Random(seed)
    balances = [chance.randint(-9, 9) for _ in range(7)]
    arcs = [
        (*chance.sample(range(7), 2), chance.randint(0, 5), chance.randint(0, 5)) for _ in range(10)
    ]
    graph = FlowNetwork(Meter(Editor(toy.build("RET")), 0, 1.0))
    for key, balance in enumerate(balances):
        graph.node(key).balance = float(balance)
    for tail, head, forward, backward in arcs:
        graph.connect(graph.node(tail), graph.node(head), float(forward), float(backward))

    gain = graph.solve(list(graph.nodes.values()), 0.0)

    subsets = (set(each) for size in range(8) for each in itertools.combinations(range(7), size))
    assert gain == max(gain_of(subset, balances, arcs) for subset in subsets)
    if gain:
        inside = {key for key, node in graph.nodes.items() if node.is_inside}
        assert gain_of(inside, balances, arcs) == gain
