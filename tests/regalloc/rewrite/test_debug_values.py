from passmgr.machine.instruction import DEBUG, SLOT
from tests.support.allocate import allocate
from tests.support.toy import build


def places(text):
    """Each debug value's place, and the opcodes of the instructions around them."""
    function = allocate(build(text, 3, 0))
    found = []
    for instruction in function.blocks[0].instructions():
        operand = instruction.operands[0] if instruction.operands else None
        if not instruction.flags & DEBUG:
            found.append(instruction.opcode)
        else:
            found.append("slot" if operand.kind == SLOT else function.registers.names[operand.reg])
    return found


def test_a_debug_value_follows_its_register_into_the_slot():
    found = places("%0 = OP\nDBG_VALUE %0\nUSE %0\nUSE %0\nCALL\nUSE %0\nRET")
    assert [each for each in found[: found.index("CALL")] if each in ("r0", "slot")][-1] == "slot"


def test_a_debug_value_across_a_call_is_in_the_slot():
    found = places("%0 = OP\nCALL\nDBG_VALUE %0\nCALL\nUSE %0\nRET")
    assert found[found.index("CALL") + 1] == "slot"


def test_a_debug_value_does_not_keep_its_register_alive():
    found = places("%0 = OP\nUSE %0\nCALL\nDBG_VALUE %0\nRET")
    assert found == ["OP", "USE", "CALL", "noreg", "RET"]
