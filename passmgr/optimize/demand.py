"""Where a value is needed by every allocation, which is less than its live interval.

An allocator may erase a copy or a rematerialisable definition. If nothing needs its result, then
nothing needs its inputs either. If something does, the inputs of a rematerialisable one may be read
later than where it stands: as late as the first instruction that cannot do without the result.
"""

from __future__ import annotations

import heapq
import sys
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, field
from typing import Final, TypeVar

from passmgr.analysis.graph import reverse_postorder
from passmgr.machine import instruction as mi
from passmgr.machine.function import Block, MachineFunction
from passmgr.machine.instruction import Instruction
from passmgr.regalloc.state.portions import lanes_read, lanes_written

BEYOND: Final = sys.maxsize  # as the index of a step: in some later block

_State = TypeVar("_State")


@dataclass(eq=False)
class Value:
    """A virtual register, or a part of one whose lanes live apart."""

    reg: int
    class_id: int
    lanes: int
    parts: int  # of its register


Values = dict[Value, None]  # a set with a fixed order


@dataclass(eq=False)
class Step:
    """An instruction, but for one that can be erased with nothing in its place."""

    instruction: Instruction
    read: list[Value]
    written: list[Value]
    discarded: list[Value]  # the other parts of an `undef` definition
    is_origin: bool  # it can be rematerialised
    is_copy: bool  # to a virtual register
    is_erasable: bool
    dying: list[Value] = field(default_factory=list)  # those of its values that end here
    side_exits: list[int] = field(default_factory=list)  # the blocks that are entered just after it
    leaving: list[Value] = field(default_factory=list)  # what only those need
    deadline: int = BEYOND  # of an origin: the step that first needs its result
    # The inputs that nothing else needs by the deadline, and whether each outlives that.
    awaited: dict[Value, bool] = field(default_factory=dict)


class Demand:
    def __init__(self, function: MachineFunction) -> None:
        self.function = function
        self.values = _values_of(function)  # by register
        self.order = reverse_postorder([block.successors for block in function.blocks])
        self.steps = [list(self._steps_of(block)) for block in function.blocks]
        self.live_in: list[Values] = [{} for _ in function.blocks]
        self._followers = [self._part_exits(block) for block in function.blocks]
        self._find_live_ins()
        for number in self.order:
            self._annotate(number)

    def all_steps(self) -> Iterator[Step]:
        return (step for number in self.order for step in self.steps[number])

    def flow_forward(
        self,
        start: _State,
        advance: Callable[[_State, Step], _State],
        meet: Callable[[_State, _State, int], _State],
    ) -> dict[int, _State]:
        """The state at the top of each reachable block. A block's last walk starts from that."""
        ranks = {number: rank for rank, number in enumerate(self.order)}
        entering, pending, waiting = {0: start}, [0], {0}

        def send(state: _State, targets: list[int]) -> None:
            for target in targets:
                met = meet(entering.get(target, state), state, target)
                if target not in entering or met != entering[target]:
                    entering[target] = met
                    if target not in waiting:
                        waiting.add(target)
                        heapq.heappush(pending, ranks[target])

        while pending:
            number = self.order[heapq.heappop(pending)]
            waiting.remove(number)
            state = copy(entering[number])
            for step in self.steps[number]:
                state = advance(state, step)
                send(state, step.side_exits)
            send(state, self._followers[number])
        return entering

    def _steps_of(self, block: Block) -> Iterator[Step]:
        # The checker refuses to rematerialise from inputs where lanes are switched off.
        with_inputs = 0 if self.function.constraints.bypasses else mi.RECOMPUTABLE
        for instruction in block.instructions():
            flags = instruction.flags
            if flags & mi.DEBUG:
                continue
            is_copy = flags & mi.COPY != 0 and instruction.operands[0].reg < 0
            is_pure = flags & (mi.REMATERIALIZABLE | mi.RECOMPUTABLE | mi.IMPLICIT_DEF) != 0
            is_origin = flags & (mi.REMATERIALIZABLE | with_inputs) != 0
            step = Step(instruction, [], [], [], is_origin, is_copy, is_copy or is_pure)
            for reg in dict.fromkeys(each.reg for each in instruction.operands if each.reg < 0):
                self._note_effects(step, reg)
            yield step

    def _note_effects(self, step: Step, reg: int) -> None:
        function, instruction = self.function, step.instruction
        if function.classes[~reg] in function.convention.lane_tracked:
            read = lanes_read(function.registers, instruction, reg)
        else:
            read = mi.ALL_LANES if instruction.reads(reg) else 0
        written = lanes_written(function.registers, instruction, reg)
        lost = lanes_written(function.registers, instruction, reg, True)
        for value in self.values[reg]:
            if read & value.lanes and not instruction.flags & mi.IMPLICIT_DEF:
                step.read.append(value)
            if lost & value.lanes:
                (step.written if written & value.lanes else step.discarded).append(value)

    def _part_exits(self, block: Block) -> list[int]:
        """Gives the side exits to their step, and returns the other successors."""
        leaver, blocks = self.function.side_exit(block), self.function.blocks
        if leaver is None:
            return list(block.successors)
        kind = mi.ASM_GOTO_TARGET if leaver.flags & mi.ASM_GOTO else mi.LANDING_PAD
        step = next(each for each in self.steps[block.id] if each.instruction is leaver)
        step.side_exits = [each for each in block.successors if blocks[each].kind == kind]
        return [each for each in block.successors if blocks[each].kind != kind]

    def _needed_by(self, blocks: list[int]) -> Values:
        return {value: None for number in blocks for value in self.live_in[number]}

    def _find_live_ins(self) -> None:
        waiting = set(self.order)
        reachable = frozenset(waiting)
        while waiting:
            for number in reversed(self.order):
                if number not in waiting:
                    continue
                waiting.remove(number)
                live = self._needed_by(self._followers[number])
                for step in reversed(self.steps[number]):
                    live.update(self._needed_by(step.side_exits))
                    _step_back(live, step)
                if len(live) > len(self.live_in[number]):
                    self.live_in[number] = live
                    waiting |= reachable.intersection(self.function.blocks[number].predecessors)

    def _annotate(self, number: int) -> None:
        live, kept = self._needed_by(self._followers[number]), []
        last_reads = dict.fromkeys(live, BEYOND)
        for step in reversed(self.steps[number]):
            step.leaving = [each for each in self._needed_by(step.side_exits) if each not in live]
            live.update(dict.fromkeys(step.leaving))
            step.dying = [each for each in step.read + step.written if each not in live]
            if step.is_erasable and not any(each in live for each in step.written):
                step.read, step.written, step.dying = [], [], []
            if _step_back(live, step):
                kept.append(step)
        self.steps[number] = kept[::-1]
        _set_deadlines(self.steps[number], last_reads)


def _step_back(live: Values, step: Step) -> bool:
    """Returns whether the step matters: it stays, or it leaves a live value undefined."""
    stays = not step.is_erasable or any(each in live for each in step.written)
    matters = stays or any(each in live for each in step.discarded)
    for value in step.written + step.discarded:
        live.pop(value, None)
    if stays:
        live.update(dict.fromkeys(step.read))
    return matters


def _set_deadlines(steps: list[Step], last_reads: dict[Value, int]) -> None:
    needs: dict[Value, int] = {}  # the first step that cannot do without each
    for index, step in reversed(list(enumerate(steps))):
        due = min([BEYOND, *(needs.get(each, BEYOND) for each in step.written)])
        for value in step.written + step.discarded:
            needs.pop(value, None)
            last_reads.pop(value, None)
        step.deadline = due if step.is_origin else index
        for value in step.read:
            last_read = last_reads.setdefault(value, index)
            if step.deadline < needs.get(value, BEYOND):
                needs[value] = step.deadline
                if step.is_origin:
                    step.awaited[value] = last_read > step.deadline


def _values_of(function: MachineFunction) -> dict[int, list[Value]]:
    subs: dict[int, dict[int, None]] = {}
    for block in function.blocks:
        for instruction in block.instructions():
            for operand in () if instruction.flags & mi.DEBUG else instruction.operands:
                if operand.reg < 0:
                    subs.setdefault(operand.reg, {})[operand.sub] = None
    values = {}
    for reg, named in subs.items():
        class_id = function.classes[~reg]
        parts = [function.registers.classes[class_id].lanes]
        for sub in named if class_id in function.convention.lane_tracked else ():
            lanes = function.registers.index_lanes[sub]
            parts = [part & side for part in parts for side in (lanes, ~lanes) if part & side]
        parts = parts if len(parts) > 1 else [mi.ALL_LANES]
        values[reg] = [Value(reg, class_id, lanes, len(parts)) for lanes in parts]
    return values
