from tests.support.by_hand import ByHand
from tests.support.verdicts import RIGHT, verdict


def assigned(text, *names):
    return verdict(ByHand(text).assign(*names).rewrite())


def test_an_incoming_argument_is_kept_until_it_is_read():
    text = "bb0 live=$r0\n%0 = OP\nUSE $r0, %0"
    assert assigned(text, "r1") == RIGHT
    assert assigned(text, "r0").endswith("`$r0 = OP`: $r0 is overwritten while it is live")


def test_a_reload_may_not_overwrite_an_outgoing_argument():
    hand = ByHand("%0 = OP\n$r0 = OP\nCALL %0, implicit $r0").assign("r1")
    slot = hand.slot()
    hand.store(slot, 0, at=1)
    hand.reload(hand.piece(0, "r0", [2]), slot, at=2)
    assert "$r0 is overwritten while it is live" in verdict(hand.rewrite())


def test_a_fixed_definition_overwrites_a_value():
    assert "%0 is needed in $r0" in assigned("%0 = OP\n$r0l = OP\nUSE %0", "r0")


def test_identity_copies_to_and_from_a_fixed_register_write_nothing():
    assert assigned("%0 = OP\n$r0 = COPY %0\nUSE $r0, %0", "r0") == RIGHT
    assert assigned("bb0 live=$r0\n%0 = COPY $r0\nUSE $r0, %0", "r0") == RIGHT


def test_an_early_clobber_may_not_take_a_fixed_use():
    assert assigned("$r0 = OP\n%0 = OP $r0", "r0") == RIGHT
    assert "$r0 is overwritten" in assigned("$r0 = OP\nearly %0 = OP $r0", "r0")


def test_flags_stay_live_into_a_block_that_lists_them():
    hand = ByHand("bb0 -> bb1\nCMP\nJUMP bb1\nbb1 live=$flags\nSELECT")
    hand.clobber("flags", at=1)
    assert "$flags is overwritten" in verdict(hand.rewrite())


def test_a_read_of_a_register_that_nothing_defines_needs_no_protection():
    assert assigned("%0 = OP\nUSE implicit $r0", "r0") == RIGHT
    assert assigned("$r0 = IMPLICIT_DEF\n%0 = OP\nUSE implicit $r0", "r0") == RIGHT
    assert assigned("$r0 = OP\nCALL\n%0 = OP\nUSE implicit $r0", "r0") == RIGHT


def test_reserved_registers_are_not_tracked():
    hand = ByHand("$sp = OP\nUSE $sp")
    hand.clobber("sp", at=1)
    assert verdict(hand.rewrite()) == RIGHT
