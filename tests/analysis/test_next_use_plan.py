import pytest

from passmgr.analysis.next_use import NextUsePlan, Stretch, value_of
from passmgr.analysis.pressure import RegisterBanks
from passmgr.cost.prices import CrowdedPrices
from passmgr.machine.instruction import REMATERIALIZABLE
from tests.support import toy


def plan_of(text, registers=2, live_out=(), biases=None):
    prices, biases = CrowdedPrices(spill=0.5), biases or {}
    function = toy.build(text, registers, 0)
    banks = RegisterBanks(function)
    constants = {e.operands[0].reg: e for e in function.instructions if e.flags & REMATERIALIZABLE}
    values = {
        ~n: value_of(banks, ~n, class_id, constants.get(~n), prices, biases.get(n, 1.0))
        for n, class_id in enumerate(function.classes)
    }
    stretch = Stretch(function.instructions, 1.0, {~n for n in live_out})
    return NextUsePlan(banks, values, [stretch], 0.01)


def test_the_value_that_is_needed_last_leaves():
    plan = plan_of("%0 = OP\n%1 = OP\n%2 = OP\nUSE %1\nUSE %2\nUSE %0")
    assert (plan.in_memory_before, plan.cost) == ({(~0, 5)}, 1.5)


def test_nothing_leaves_where_all_fit():
    plan = plan_of("%0 = OP\n%1 = OP\n%2 = OP %0\nUSE %1, %2")
    assert (plan.in_memory_before, plan.cost, plan.crowded_banks) == (set(), 0.0, set())


def test_a_constant_leaves_before_a_value_that_must_be_stored():
    plan = plan_of("%0 = OP\n%1 = CONST 1\n%2 = OP\nUSE %2\nUSE %1\nUSE %0")
    assert plan.in_memory_before == {(~1, 4)}


def test_one_store_serves_all_gaps_of_a_definition():
    crowd = "%1 = OP\n%2 = OP\nUSE %1, %2\nUSE %0\n"
    assert plan_of(f"%0 = OP\n{crowd}{crowd}").cost == 0.5 + 2 * 1.0


def test_a_folded_read_needs_no_register():
    start = "%0 = OP\n%1 = OP\n%2 = OP\n"
    folded, plain = (plan_of(f"{start}OP %1, {how}%0\nUSE %1, %2") for how in ("folds ", ""))
    assert (len(folded.in_memory_before), len(plain.in_memory_before)) == (1, 2)


def test_a_fixed_register_leaves_one_fewer():
    assert plan_of("%0 = OP\n%1 = OP\n$r0 = OP\nUSE $r0\nUSE %1\nUSE %0").in_memory_before == {
        (~0, 5)
    }


def test_in_a_loop_a_value_stays_in_memory_round_the_back_edge():
    plan = plan_of("%1 = OP\n%2 = OP\nUSE %1, %2\nUSE %0", live_out=[0])
    assert (plan.in_memory_outside, plan.in_memory_before) == ({~0}, set())


@pytest.mark.parametrize(("biases", "leaver"), [({}, 0), ({0: 8.0}, 1), ({1: 8.0}, 0)])
def test_a_heavier_value_stays(biases, leaver):
    plan = plan_of("%0 = OP\n%1 = OP\n%2 = OP\nUSE %2\nUSE %1\nUSE %0", biases=biases)
    assert {~reg for reg, _ in plan.in_memory_before} == {leaver}
