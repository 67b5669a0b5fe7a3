"""Proves that a long jump finds in each slot what `setjmp` left there.

`longjmp` is an edge from every call after a `setjmp` back to its return. It restores the registers
that the `setjmp` preserves, but not the stack. So this is wrong, though each path of the graph is
right:

    loop:  setjmp           ; slot.0 holds %1, which is read after the jump
           %1 = ...
           slot.0 = COPY %1
           call             ; may jump back, to the new value
           jump loop

From a `setjmp` to a call, such a slot may get nothing but the value that it has.
"""

from __future__ import annotations

from typing import Final

from passmgr.check.alignment import Alignment
from passmgr.check.errors import CheckError
from passmgr.check.obligations import Obligation, OpenObligations
from passmgr.machine.instruction import CALL, INLINE_ASM, RETURNS_TWICE, SLOT, Instruction


class LongJumpProof:
    """The value proof tells it what is open after each `setjmp`, and proves what it asks back."""

    def __init__(self, alignment: Alignment) -> None:
        self._alignment: Final = alignment
        self._function: Final = alignment.function
        self.applies: Final = alignment.function.returns_twice
        self._resumed: Final[dict[int, list[Obligation]]] = {}  # by `setjmp`, those in slots
        # By instruction: it writes the slot of these, and must be shown to write their values.
        self.rewrites: Final[dict[int, list[Obligation]]] = {}

    def note_after(self, step: Instruction, open: OpenObligations) -> None:
        if step.flags & RETURNS_TWICE and step.id < self._alignment.first_inserted:
            known = self._resumed.setdefault(step.id, [])
            known.extend([each for each in open.everything() if each.kind == SLOT])

    def check(self) -> list[int]:
        """Returns the blocks that have new `rewrites`."""
        blocks: list[int] = []
        for id, obligations in self._resumed.items():
            if obligations:
                setjmp = self._function.instructions[id]
                blocks.extend(_Search(self._alignment, setjmp, obligations, self.rewrites).run())
        self._resumed.clear()
        return blocks


class _Search:
    """Goes forwards from one `setjmp`. A set of its obligations is the bits of an integer."""

    def __init__(
        self,
        alignment: Alignment,
        setjmp: Instruction,
        obligations: list[Obligation],
        rewrites: dict[int, list[Obligation]],
    ) -> None:
        self._alignment: Final = alignment
        self._setjmp: Final = setjmp
        self._obligations: Final = obligations
        self._rewrites: Final = rewrites
        self._of_value: Final[dict[int, int]] = {}
        self._of_slot: Final[dict[int, int]] = {}
        for bit, each in enumerate(obligations):
            self._of_value[each.value] = self._of_value.get(each.value, 0) | 1 << bit
            self._of_slot[each.holder] = self._of_slot.get(each.holder, 0) | 1 << bit
        self._entering: Final[dict[int, tuple[int, int]]] = {}  # by block: changed, and lost
        self._pending: Final[list[int]] = []
        self._rewriting: Final[list[int]] = []  # blocks

    def run(self) -> list[int]:
        block = self._setjmp.block
        self._walk(block, self._alignment.steps[block].index(self._setjmp) + 1, 0, 0)
        while self._pending:
            block = self._pending.pop()
            changed, lost = self._entering[block]
            self._walk(block, 0, changed, lost)
        return self._rewriting

    def _walk(self, block: int, start: int, changed: int, lost: int) -> None:
        """A value has `changed` since the `setjmp`, and is `lost` once its slot has too."""
        alignment = self._alignment
        for step in alignment.steps[block][start:]:
            if step is self._setjmp:
                return
            if lost and step.flags & (CALL | INLINE_ASM):
                raise self._error(step, lost)
            if step.id < alignment.first_inserted:
                for operand in alignment.operands[step.id]:
                    if operand.is_def:
                        changed |= self._of_value.get(operand.reg, 0)
            for operand in step.operands if step.block >= 0 else ():
                is_store = operand.kind == SLOT and operand.is_def
                if is_store and not alignment.is_identity_copy(step):
                    held = self._of_slot.get(operand.value, 0)
                    lost |= held & changed
                    self._ask_for_same_values(step, held & ~changed)
        for successor in self._alignment.function.blocks[block].successors:
            known = self._entering.get(successor)
            merged = (changed, lost) if known is None else (known[0] | changed, known[1] | lost)
            if known is None or merged != known:
                self._entering[successor] = merged
                self._pending.append(successor)

    def _ask_for_same_values(self, store: Instruction, bits: int) -> None:
        while bits:
            bit = bits.bit_length() - 1
            bits ^= 1 << bit
            asked = self._rewrites.setdefault(store.id, [])
            if self._obligations[bit] not in asked:
                asked.append(self._obligations[bit])
                self._rewriting.append(store.block)

    def _error(self, call: Instruction, lost: int) -> CheckError:
        obligation = self._obligations[lost.bit_length() - 1]
        cause = (
            f"has a new value in slot.{obligation.holder}, but a long jump from here back to"
            f" instruction {self._setjmp.id} needs the old one"
        )
        return CheckError(self._alignment.function, call.block, call, obligation.value, cause)
