from passmgr.analysis.crowded import crowded_regions
from passmgr.check.checker import check_function
from passmgr.cost.score import score_function
from passmgr.machine.order.graph import DependenceGraph
from passmgr.schedule.orders import Dag, bottom_up, by_locality, by_register_number, cycles
from passmgr.schedule.scheduler import schedule_region
from tests.support import toy
from tests.support.allocate import allocate
from tests.support.random_functions import crowded_text


def sums(count, load="LOAD 1"):
    """A loop that loads all its terms before it adds any."""
    lines = ["bb0 -> bb1", "%0 = OP", "bb1 freq=32 -> bb1 bb2"]
    lines += [f"%{n} = {load}" for n in range(1, count)]
    lines += [f"%0 = OP %0, %{n}" for n in range(1, count)]
    return "\n".join([*lines, "CMP %0", "BRANCH bb1", "bb2", "RET %0"])


def schedule(function, allowance=0.0):
    return sum(schedule_region(function, each, allowance) for each in crowded_regions(function))


def dag_of(function, block):
    widths = {~n: 1 for n in range(len(function.classes))}
    return Dag(DependenceGraph(function, function.blocks[block]), widths, set())


def test_a_block_that_would_spill_gets_an_order_that_does_not():
    plain, scheduled = (toy.build_with_dependences(sums(16), 4) for _ in range(2))
    assert schedule(scheduled) == 1
    assert score_function(allocate(plain)).spilled
    assert not score_function(allocate(scheduled)).spilled
    check_function(scheduled)


def test_llvms_order_stays_where_the_values_fit():
    assert schedule(toy.build_with_dependences(sums(16), 20)) == 0


def test_and_where_no_other_order_spills_less():
    text = sums(16, "VOLATILE 1").replace("%0 = OP %0,", "USE\nSTORE %0,")
    function = toy.build_with_dependences(text, 4)
    assert crowded_regions(function)
    assert schedule(function) == 0


def test_every_order_keeps_the_dependences():
    for seed in range(15):
        function = toy.build_with_dependences(*crowded_text(seed)[:2])
        for block in function.blocks:
            graph, dag = DependenceGraph(function, block), dag_of(function, block.id)
            base = by_register_number(dag)
            for places in (base, bottom_up(dag, base), by_locality(dag, 4)):
                assert sorted(places) == list(range(len(graph.instructions)))
                assert graph.broken_by(dag.in_order(places)) is None


def test_two_long_chains_take_longer_one_after_the_other():
    text = "\n".join(["%0 = OP %0", "%1 = OP %1"] * 64)
    dag = dag_of(toy.build_with_dependences(text), 0)
    interleaved = list(range(128))
    assert cycles(dag, interleaved) < 0.7 * cycles(dag, interleaved[::2] + interleaved[1::2])


def test_a_scheduled_function_can_be_allocated_and_is_proved():
    reordered = 0
    for seed in range(30):
        function = toy.build_with_dependences(*crowded_text(seed)[:2])
        reordered += schedule(function, 0.05 * (seed % 2))
        check_function(allocate(function))
    assert reordered > 10


def test_spreading_adds_no_spill_code_to_scalars():
    reasons = set()
    for seed in range(30):
        plain, spread = (toy.build_with_dependences(*crowded_text(seed)[:2]) for _ in range(2))
        schedule(plain)
        schedule(spread, 1.0)
        assert "latency" not in {each.reason for each in plain.journal}
        reasons |= {each.reason for each in spread.journal}
        costs = [sum(e.plan.cost for e in crowded_regions(each)) for each in (plain, spread)]
        assert costs[1] <= costs[0] * 1.000001, seed
    assert "latency" in reasons
