"""Takes back reloads that turned out to be needless, once all intervals have their registers.

A value was spilled for a register that in the end nobody took. If one register is free for the
reloaded piece, for the pieces that last had the value, and for the way between, they become one.
The search walks the function for each reload, which only very expensive moves are worth.
"""

from __future__ import annotations

from typing import Final

from passmgr.analysis.indexes import USE
from passmgr.analysis.intervals import LiveRange
from passmgr.analysis.segments import union
from passmgr.machine.instruction import ALL_LANES, DEBUG, PLAIN, SLOT, Instruction
from passmgr.regalloc.state.allocation import Allocation
from passmgr.regalloc.state.interval import Interval, Siblings


def rejoin_pieces(allocation: Allocation, siblings: Siblings) -> None:
    whole = siblings.portions[0]
    if whole.class_id in allocation.function.convention.lane_tracked:
        return
    reloads = [
        (-allocation.frequency(each), each.id)
        for each in whole.slot_mentions
        if each.block >= 0 and allocation.is_own_copy(each) and each.operands[1].kind == SLOT
    ]
    for _, id in sorted(reloads):
        reload = allocation.function.instructions[id]
        if reload.block >= 0:
            _Rejoining(allocation, reload).run()


class _Rejoining:
    def __init__(self, allocation: Allocation, reload: Instruction) -> None:
        self._allocation: Final = allocation
        self._reload: Final = reload
        self._target: Final = allocation.intervals[reload.operands[0].reg]
        self._pieces: Final = [self._target]
        self._ways: Final[list[list[int]]] = []  # segments from the pieces to the reload

    def run(self) -> None:
        if self._find_ways():
            physical = self._free_register()
            if physical:
                self._join(physical)

    def _find_ways(self) -> bool:
        """Whether some piece has had the value on every path, and can keep it from there."""
        allocation, reload = self._allocation, self._reload
        blocks, starts = allocation.function.blocks, allocation.indexes.block_starts
        pending = [(reload.block, reload.previous, allocation.position(reload) + USE)]
        seen: set[int] = set()
        while pending:
            block, last, end = pending.pop()
            while last is not None and not self._touches_value(last):
                last = last.previous
            if last is not None:
                if not self._add_holder(last):
                    return False
                self._ways.append([allocation.position(last) + USE, end])
                continue
            if not block or blocks[block].kind != PLAIN:
                return False
            self._ways.append([starts[block], end])
            for source in blocks[block].predecessors:
                if source not in seen:
                    seen.add(source)
                    pending.append((source, blocks[source].last, starts[source + 1]))
        return True

    def _touches_value(self, instruction: Instruction) -> bool:
        if instruction is self._reload or instruction.flags & DEBUG:
            return False
        siblings = self._target.siblings
        for operand in instruction.operands:
            if (
                operand.kind == SLOT
                and operand.is_def
                and operand.value == siblings.portions[0].slot
            ):
                return True
            if operand.reg < 0 and self._allocation.intervals[operand.reg].siblings is siblings:
                return True
        return False

    def _add_holder(self, instruction: Instruction) -> bool:
        for operand in instruction.operands:
            piece = self._allocation.intervals.get(operand.reg)
            if piece is not None and piece.siblings is self._target.siblings:
                if piece not in self._pieces:
                    self._pieces.append(piece)
                return piece.class_id == self._target.class_id and (operand.reads or operand.is_def)
        return False

    def _free_register(self) -> int:
        allocation, target = self._allocation, self._target
        matrix = allocation.matrix
        live = LiveRange(ALL_LANES)
        live.segments.extend(union(self._ways + [piece.segments for piece in self._pieces]))
        whole = Interval(target.reg, target.class_id, target.siblings, live)
        whole.masks = matrix.masks_across(whole.segments)
        held = [piece.physical for piece in self._pieces]
        # Another register than a partner's would only trade the reload for a copy.
        wanted: list[int] = []
        for piece in self._pieces:
            if piece.physical in allocation.hinted_registers(piece):
                wanted.append(piece.physical)
        for piece in self._pieces:
            matrix.remove(piece)
        found = 0
        for physical in held + allocation.orders[target.class_id]:
            is_wanted = wanted.count(physical) == len(wanted)
            adds_save = physical not in held and matrix.is_unused_callee_saved(physical)
            if is_wanted and not adds_save and matrix.is_free(whole, physical):
                found = physical
                break
        for at in range(len(held)):
            matrix.add(self._pieces[at], held[at])
        return found

    def _join(self, physical: int) -> None:
        allocation, target = self._allocation, self._target
        allocation.editor.erase(self._reload, "rejoined")
        for piece in self._pieces:
            allocation.unassign(piece, 0, "rejoined")
        for piece in self._pieces[1:]:
            allocation.editor.rename(piece.reg, target.reg, piece.instructions)
            target.instructions.extend(piece.instructions)
        for each in target.instructions:
            is_copy = each.block >= 0 and allocation.is_own_copy(each)
            if is_copy and each.operands[0].reg == each.operands[1].reg:
                allocation.editor.erase(each, "rejoined")
        partners = [hint.other for piece in self._pieces for hint in piece.hints]
        allocation.refresh(self._pieces)
        allocation.assign(target, physical, "rejoined")
        allocation.refresh([allocation.intervals[e] for e in partners if e in allocation.intervals])
