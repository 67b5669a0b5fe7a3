"""Instructions and their operands.

A register is an integer: 0 is none, physical registers are positive, and virtual register %n is
~n, so `reg < 0` tests for a virtual one. The constants mirror the bridge's `bridge.h` and are part
of the log format.
"""

from __future__ import annotations

from typing import Final

# Kinds of operand.
REGISTER: Final = 0
IMMEDIATE: Final = 1
SLOT: Final = 2  # a spill slot in place of a register
CONSTANT: Final = 3  # a rematerialisable load in place of a register; the value is its instruction
MASK: Final = 4
BLOCK: Final = 5
FRAME_INDEX: Final = 6
OTHER: Final = 7

# Flags of an operand.
DEF: Final = 1 << 0
IMPLICIT: Final = 1 << 1
UNDEF: Final = 1 << 2
EARLY_CLOBBER: Final = 1 << 3
TIED: Final = 1 << 4
FOLDS_SLOT: Final = 1 << 5
FOLDS_CONSTANT: Final = 1 << 6
PORTION: Final = 1 << 7  # of the allocator's move of one part: it has nothing to do with the rest

# Flags of an instruction.
COPY: Final = 1 << 0
CALL: Final = 1 << 1
TERMINATOR: Final = 1 << 2
DEBUG: Final = 1 << 3
PROLOGUE: Final = 1 << 4  # at the top of a block, nothing may be inserted before it
REMATERIALIZABLE: Final = 1 << 5
CHEAP: Final = 1 << 6
MAY_LOAD: Final = 1 << 7
MAY_STORE: Final = 1 << 8
SIDE_EFFECTS: Final = 1 << 9
IMPLICIT_DEF: Final = 1 << 10
INLINE_ASM: Final = 1 << 11
ASM_GOTO: Final = 1 << 12
RETURN: Final = 1 << 13
QUIET_FORM: Final = 1 << 14  # can be rematerialised without its physical definitions
BARS_STACK: Final = 1 << 15  # allocation may add no memory access from here…
FREES_STACK: Final = 1 << 16  # …up to here
UNSPILLABLE_RESULT: Final = 1 << 17  # a terminator whose result must stay in its register
FOLDS_MANY: Final = 1 << 18  # any number of its operands can be in slots
INVARIANT_LOAD: Final = 1 << 19  # it loads the same wherever it stands
RECOMPUTABLE: Final = 1 << 20  # its one result follows quickly from the registers that it reads
READS_STATE: Final = 1 << 21  # it depends on hidden state, such as the thread or the rounding mode
RETURNS_TWICE: Final = 1 << 22  # a long jump may come back to just after it

CHANGES_STATE: Final = CALL | INLINE_ASM | SIDE_EFFECTS  # any of these may change hidden state

# Kinds of block.
PLAIN: Final = 0
LANDING_PAD: Final = 1
ASM_GOTO_TARGET: Final = 2

ALL_LANES: Final = -1  # a register as one piece. LLVM's masks, even a full one, are positive.


class Operand:
    """An immutable operand; instructions share them.

    An assigned operand keeps its sub-register index: `reg` is then the whole physical register.
    `constraint` is the largest class that the operand accepts, or -1 for a fixed register.
    """

    def __init__(
        self, kind: int, reg: int, sub: int, flags: int, constraint: int, value: int, text: str
    ) -> None:
        self.kind: Final = kind
        self.reg: Final = reg
        self.sub: Final = sub
        self.flags: Final = flags
        self.constraint: Final = constraint
        self.value: Final = value
        self.text: Final = text
        self.is_def: Final = flags & DEF != 0
        # Defining a part of a register keeps, and so reads, the rest.
        self.reads: Final = (
            kind <= CONSTANT
            and kind != IMMEDIATE
            and flags & UNDEF == 0
            and (flags & DEF == 0 or (sub != 0 and flags & PORTION == 0))
        )

    @staticmethod
    def register(reg: int, flags: int = 0, sub: int = 0, constraint: int = -1) -> Operand:
        return Operand(REGISTER, reg, sub, flags, constraint, 0, "")

    @staticmethod
    def immediate(value: int) -> Operand:
        return Operand(IMMEDIATE, 0, 0, 0, -1, value, "")

    @staticmethod
    def slot(number: int, flags: int = 0, sub: int = 0, constraint: int = -1) -> Operand:
        return Operand(SLOT, 0, sub, flags, constraint, number, "")

    def with_register(self, reg: int) -> Operand:
        return Operand(REGISTER, reg, self.sub, self.flags, self.constraint, 0, "")

    def with_flags(self, flags: int) -> Operand:
        return Operand(self.kind, self.reg, self.sub, flags, self.constraint, self.value, self.text)

    def in_memory(self, kind: int, value: int) -> Operand:
        return Operand(kind, 0, self.sub, self.flags, self.constraint, value, "")

    def fields(self) -> list[int]:
        """Kind, register or value, sub-register, flags and constraint, as events hold them."""
        number = self.reg if self.kind == REGISTER else self.value
        return [self.kind, number, self.sub, self.flags, self.constraint]

    @staticmethod
    def from_fields(fields: list[int]) -> Operand:
        kind, number, sub, flags, constraint = fields
        if kind == REGISTER:
            return Operand(kind, number, sub, flags, constraint, 0, "")
        return Operand(kind, 0, sub, flags, constraint, number, "")


class Instruction:
    """One instruction, or one bundle. Only an `Editor` changes it.

    A spill is a `COPY` to a slot and a reload a `COPY` from one. A copy of a register to itself
    stays in the function, but makes no code.
    """

    def __init__(
        self, id: int, opcode: str, flags: int, operands: tuple[Operand, ...], location: int
    ) -> None:
        self.id: Final = id
        self.opcode: Final = opcode
        self.flags = flags
        self.operands = operands
        self.location: Final = location  # in `MachineFunction.locations`, or -1
        self.variable = -1  # of a debug value, in `MachineFunction.variables`
        self.origin = -1  # the instruction that this one rematerialises or, if debug, repeats
        self.block = -1  # -1 once it is erased
        self.previous: Instruction | None = None
        self.next: Instruction | None = None

    def mentions(self, reg: int) -> bool:
        for operand in self.operands:
            if operand.reg == reg:
                return True
        return False

    def reads(self, reg: int) -> bool:
        for operand in self.operands:
            if operand.reg == reg and operand.reads:
                return True
        return False

    def defines(self, reg: int) -> bool:
        for operand in self.operands:
            if operand.reg == reg and operand.is_def:
                return True
        return False
