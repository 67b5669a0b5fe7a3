"""A recorded result fits a snapshot whose virtual registers have other numbers, and no other."""

import msgpack
import pytest

from passmgr.driver.conversation import Handover
from passmgr.driver.from_log.same_code import takes_events, takes_patch
from passmgr.log.reader import LogReader
from tests.support.tools import REPOSITORY


@pytest.fixture
def recorded():
    with LogReader(REPOSITORY / "tests" / "samples" / "log-v2.pmlog") as log:
        yield next(iter(log.functions()))


def handed_over(recorded, renaming):
    fields = msgpack.unpackb(recorded.snapshot_bytes)
    for operand in fields["operands"]:
        if operand[0] == 0:
            operand[1] = renaming.get(operand[1], operand[1])
    return Handover(msgpack.packb(fields), recorded.load().convention, fields)


def two_alike(recorded):
    function = recorded.load()
    used = sorted({part.reg for each in function.instructions for part in each.operands})
    first = used[0]
    return first, next(
        each for each in used[1:] if function.classes[~each] == function.classes[~first]
    )


def test_the_patch_fits_other_numbers_but_the_events_do_not(recorded):
    first, second = two_alike(recorded)
    swapped = handed_over(recorded, {first: second, second: first})
    assert takes_patch(recorded, swapped)
    assert not takes_events(recorded, swapped)


def test_two_values_that_have_become_one_are_other_code(recorded):
    first, second = two_alike(recorded)
    assert takes_events(recorded, handed_over(recorded, {}))
    assert not takes_patch(recorded, handed_over(recorded, {first: second}))
