"""The mistakes that an allocator might make, made on purpose in a rewritten toy function."""

from passmgr.machine import instruction as mi
from tests.support.by_hand import replace_operand


def corrupt(function, rng):
    """A copy of the function with one random change, which may be harmless."""
    twin = function.copy()
    rng.choice(CORRUPTIONS)(twin, rng)
    return twin


def wrong_register(function, rng):
    for instruction, index, operand in _sample(rng, _assigned_operands(function)):
        reg = rng.choice(function.convention.orders[operand.constraint])
        replace_operand(instruction, index, operand.with_register(reg))


def wrong_register_throughout(function, rng):
    """All that one register holds goes to another, which may be taken or clobbered."""
    assigned = _assigned_operands(function)
    for _, _, chosen in _sample(rng, assigned):
        reg = rng.choice(function.convention.orders[chosen.constraint])
        for instruction, index, operand in assigned:
            if operand.reg == chosen.reg:
                replace_operand(instruction, index, operand.with_register(reg))
        for block in function.blocks:
            block.live_ins = [*block.live_ins, reg, 0]


def dropped_instruction(function, rng):
    for instruction in _sample(rng, _inserted(function)):
        function.blocks[instruction.block].unlink(instruction)


def misplaced_instruction(function, rng):
    for instruction in _sample(rng, _inserted(function)):
        block = function.blocks[instruction.block]
        block.unlink(instruction)
        block.link(instruction, rng.choice([*block.instructions(), None]))


def shared_slot(function, rng):
    slots = range(len(function.slot_classes))
    for old, new in zip(_sample(rng, slots), _sample(rng, slots), strict=True):
        for instruction, index, operand in _operands(function):
            if operand.kind == mi.SLOT and operand.value == old:
                replace_operand(instruction, index, operand.in_memory(mi.SLOT, new))


def clobbered_flags(function, rng):
    for remat in _sample(rng, [each for each in _inserted(function) if each.origin >= 0]):
        remat.operands = (remat.operands[0], *function.snapshot_operands[remat.origin][1:])


def missing_live_in(function, rng):
    for block in _sample(rng, [block for block in function.blocks if block.live_ins]):
        index = rng.randrange(0, len(block.live_ins), 2)
        block.live_ins = block.live_ins[:index] + block.live_ins[index + 2 :]


CORRUPTIONS = [
    wrong_register,
    wrong_register_throughout,
    dropped_instruction,
    misplaced_instruction,
    shared_slot,
    clobbered_flags,
    missing_live_in,
]


def _sample(rng, choices):
    return [rng.choice(choices)] if choices else []


def _present(function):
    return [each for each in function.instructions if each.block >= 0 and not each.flags & mi.DEBUG]


def _inserted(function):
    return [each for each in _present(function) if each.id >= len(function.snapshot_operands)]


def _operands(function):
    return [
        (instruction, index, operand)
        for instruction in _present(function)
        for index, operand in enumerate(instruction.operands)
    ]


def _assigned_operands(function):
    return [each for each in _operands(function) if each[2].reg and each[2].constraint >= 0]
