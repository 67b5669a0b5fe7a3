import pytest

from passmgr.log.validation import NONSENSE, check_target
from passmgr.machine.target import RegisterFile, numbers_in
from tests.support import toy


def in_runs():
    """The toy target with its three pairs as one entry."""
    fields = toy.target_fields(4)
    first = [entry[0] for entry in fields["registers"]].index("r0_r1")
    fields["registers"][first : first + 3] = [[*fields["registers"][first], 3, 2]]
    fields["classes"][toy.PAIR][1] = [[first, 3, 1]]
    return fields


def test_a_run_stands_for_its_numbers():
    assert numbers_in([7, [10, 3, 4], [1, 2, 0], [5, 2, -1]]) == [7, 10, 14, 18, 1, 1, 5, 4]


def test_runs_describe_the_same_registers():
    check_target(in_runs())
    short, long = RegisterFile(in_runs()), RegisterFile(toy.target_fields(4))
    assert (short.names, short.units, short.unit_lanes) == (long.names, long.units, long.unit_lanes)
    for reg in range(len(long.names)):
        assert short.subregisters(reg) == long.subregisters(reg)
    assert short.classes[toy.PAIR].members == long.classes[toy.PAIR].members


@pytest.mark.parametrize("run", [[1 << 40, 2], [40, 2], [3, 1 << 20], [0, 2], [3.0, 2]], ids=str)
def test_a_run_that_leaves_the_tables_is_refused(run):
    fields = in_runs()
    [entry] = [each for each in fields["registers"] if len(each) > 3]
    entry[3:] = run
    with pytest.raises(NONSENSE):
        check_target(fields)


@pytest.mark.parametrize(
    ("entries", "why"),
    [
        ([["odd", [0, 1], [], 1, 0.5]], "wrong type"),
        ([["", [], [], 1 << 16, 0]] * 100, "too many registers"),
    ],
)
def test_runs_make_only_whole_units_and_no_more_registers_than_llvm_can_have(entries, why):
    fields = toy.target_fields()
    fields["registers"] += entries
    with pytest.raises(NONSENSE, match=why):
        check_target(fields)
