from passmgr.analysis.indexes import EARLY, USE
from passmgr.analysis.segments import covers, next_overlap
from tests.support.allocate import liveness_of
from tests.support.toy import build


def live_after(text, reg=~0):
    """The ids of the instructions after which the register is live."""
    liveness = liveness_of(build(text))
    segments = liveness.of_register(reg).segments
    positions = enumerate(liveness.indexes.positions)
    return [id for id, position in positions if covers(segments, position + 4)]


def test_a_value_used_in_a_loop_is_live_around_it():
    text = "bb0 -> bb1\n%0 = OP\nbb1 -> bb1 bb2\nUSE %0\nBRANCH bb1\nbb2\nRET"
    assert live_after(text) == [0, 1, 2]


def test_a_redefinition_leaves_a_hole():
    assert live_after("%0 = OP\nUSE %0\nUSE\n%0 = OP\nRET %0") == [0, 3]


def test_defining_a_part_keeps_the_rest_live():
    assert live_after("%0 = OP\nUSE\n%0.lo = OP\nRET %0") == [0, 1, 2]


def test_a_value_for_a_landing_pad_is_live_at_the_call_though_redefined_after_it():
    text = "bb0 -> bb1 bb2\n%0 = OP\nCALL\n%0 = OP\nbb1\nRET\nbb2 pad\nLABEL\nRET %0"
    assert live_after(text) == [0, 1, 2, 4]


def test_an_early_clobber_overlaps_the_inputs():
    liveness = liveness_of(build("%0 = OP\nearly %1 = OP %0\n%2 = OP %1\nRET %2"))
    first, early, late = (liveness.of_register(~number).segments for number in range(3))
    assert (first[1] & 3, early[0] & 3) == (USE, EARLY)
    assert next_overlap(first, early, 0) == 0
    assert next_overlap(early, late, 0) == -1


def test_the_halves_of_a_pair_live_apart():
    function = build("undef %0.first:pair = OP\nUSE %0.first\n%0.second = OP\nRET %0.second")
    liveness = liveness_of(function)
    first, second = liveness.by_lanes(liveness.mentions[~0], ~0)
    assert next_overlap(first.segments, second.segments, 0) == -1
