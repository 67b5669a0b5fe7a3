import pytest

from passmgr.analysis.available import Availability, DefinitionSearch
from passmgr.analysis.indexes import SlotIndexes
from tests.support import toy

LENGTH = 200


def chain(first):
    """Two ways into a chain of blocks that each use %1."""
    blocks = ["bb0 -> bb1 bb2\n%0 = OP\n%1 = DERIVE %0", f"bb1 -> bb2\n{first}"]
    blocks += [f"bb{at} -> bb{at + 1}\nUSE %1" for at in range(2, LENGTH)]
    function = toy.build("\n".join([*blocks, f"bb{LENGTH}\nRET"]))
    definitions = [
        each for each in function.instructions if each.operands and each.operands[0].is_def
    ]
    return SlotIndexes(function), function.instructions[1], definitions


@pytest.mark.parametrize(("first", "expected"), [("OP", True), ("%0 = OP", False)])
def test_all_uses_together_cost_one_walk_whatever_the_answer(first, expected):
    indexes, origin, definitions = chain(first)
    availability = Availability(indexes, origin, definitions)
    blocks = range(LENGTH - 1, 1, -1)
    assert {availability.reaches(at, indexes.block_starts[at] + 1) for at in blocks} == {expected}
    assert LENGTH / 2 < availability.search.steps < 3 * LENGTH


def test_so_does_finding_a_definition_for_each():
    indexes, origin, _ = chain("OP")
    search = DefinitionSearch(indexes, [origin])
    blocks = range(LENGTH - 1, 1, -1)
    assert {search.reaching(at, indexes.block_starts[at] + 1) for at in blocks} == {origin}
    assert LENGTH / 2 < search.steps < 3 * LENGTH
