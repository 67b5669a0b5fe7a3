from random import Random

from passmgr.machine.order.graph import DependenceGraph
from passmgr.optimize.by_clock.heuristics import drawn
from passmgr.schedule.orders import Dag
from passmgr.schedule.variations import Heuristic, moved, nearest_to, rescheduled, roles, shifted
from tests.support import toy
from tests.support.random_functions import crowded_text


def blocks():
    for seed in range(8):
        function = toy.build_with_dependences(*crowded_text(seed)[:2])
        for block in function.blocks:
            graph = DependenceGraph(function, block)
            if len(graph.instructions) > 8:
                yield graph, Dag(graph, {~n: 1 for n in range(len(function.classes))}, set())


def test_a_window_is_scheduled_legally_and_the_rest_stays():
    random, changed = Random(1), 0
    for graph, dag in blocks():
        order = list(range(len(graph.instructions)))
        for _ in range(10):
            start, end = sorted(random.sample(range(len(order) + 1), 2))
            new = rescheduled(dag, order, start, end, Heuristic(drawn(random)))
            assert (new[:start], new[end:]) == (order[:start], order[end:])
            assert sorted(new) == sorted(order)
            assert graph.broken_by(dag.in_order(new)) is None
            changed += new != order
            order = new
    assert changed > 20


def test_any_move_is_legal():
    random = Random(2)
    for graph, dag in blocks():
        order = list(range(len(graph.instructions)))
        for _ in range(30):
            order = moved(dag, order, random.randrange(len(order)), random.randint(-20, 20))
            assert sorted(order) == list(range(len(graph.instructions)))
            assert graph.broken_by(dag.in_order(order)) is None


def test_a_move_takes_along_what_depends_on_it():
    function = toy.build_with_dependences("bb0\n%0 = OP\n%1 = OP %0\n%2 = OP\n%3 = OP\nRET %1")
    dag = Dag(DependenceGraph(function, function.blocks[0]), {}, set())
    assert moved(dag, [0, 1, 2, 3, 4], 0, 2) == [2, 0, 1, 3, 4]
    assert moved(dag, [2, 0, 1, 3, 4], 2, -2) == [0, 1, 2, 3, 4]


def test_a_wish_is_granted_if_it_is_legal_and_made_legal_if_not():
    random = Random(3)
    for graph, dag in blocks():
        size = len(graph.instructions)
        legal = rescheduled(dag, list(range(size)), 0, size, Heuristic(drawn(random)))
        assert nearest_to(dag, legal) == legal
        order = nearest_to(dag, random.sample(legal, size // 2))
        assert sorted(order) == list(range(size))
        assert graph.broken_by(dag.in_order(order)) is None


def test_any_shift_is_legal_and_none_changes_nothing():
    random = Random(4)
    for graph, dag in blocks():
        order = list(range(len(graph.instructions)))
        for is_top_down in (True, False) * 5:
            assert shifted(dag, order, [0.0] * len(order), is_top_down) == order
            order = shifted(dag, order, [random.gauss(0, 9) for _ in order], is_top_down)
            assert sorted(order) == list(range(len(graph.instructions)))
            assert graph.broken_by(dag.in_order(order)) is None


def test_a_role_is_shifted_alike_in_each_round_of_an_unrolled_loop():
    rounds = [f"%{n} = LOAD 1\n%{n + 1} = OP %{n}\n%{n + 2} = OP" for n in range(0, 12, 3)]
    function = toy.build_with_dependences("\n".join(rounds))
    dag = Dag(DependenceGraph(function, function.blocks[0]), {}, set())
    assert roles(dag, 0) == [0, 1, 1] * 4
    assert roles(dag, 1) == [0, 1, 2] * 4
    distances = [-1.5 * (role == 2) for role in roles(dag, 1)]
    assert shifted(dag, list(range(12)), distances, True) == [0, 2, 1, 3, 5, 4, 6, 8, 7, 9, 11, 10]
