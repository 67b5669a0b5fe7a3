"""Refuses machine IR that has been through an allocator.

The checker compares a result with what it was made from. If that has its registers already, the
two are the same, and the proof holds whatever the registers are.
"""

from __future__ import annotations

import re
from typing import Final

from passmgr.core.support.errors import PassmgrError
from passmgr.driver.conversation import Conversation, Handover
from passmgr.llvm.process import Channel
from passmgr.llvm.stages import InsertedStages
from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import DEBUG

_ADVICE: Final = (
    "so there is nothing to allocate or to prove. Make the .mir file before allocation, with"
    " `passmgr run --stop-before greedy` or `llc -stop-before=greedy`."
)
# Only an allocator marks an operand so. Comments start with # or ;.
_RENAMABLE: Final = re.compile(rb"(?m)^[^#;\n]*\brenamable \$")


def require_unallocated(function: MachineFunction, origin: str) -> None:
    """Of a function as LLVM has read it from a .mir file.

    Every value that LLVM selects gets a virtual register, which stays declared until the last
    allocator is done. So a function that never had one has no value in an allocatable register.
    """
    if function.classes or not function.allocates:
        return
    inputs = [reg for block in function.blocks for reg in block.fixed_live_ins[::2]]
    for instruction in function.instructions:
        if not instruction.flags & DEBUG:
            inputs += [operand.reg for operand in instruction.operands if operand.reads]
    if not set().union(*function.convention.orders).isdisjoint(inputs):
        raise PassmgrError(f"{origin}: function '{function.name}' is already allocated, {_ADVICE}")


def require_no_stage_done(mir: bytes, stages: InsertedStages, origin: str) -> None:
    """Where a target allocates in stages, the virtual registers of the later ones are left."""
    if stages.allocates and (found := _RENAMABLE.search(mir)):
        line = mir.count(b"\n", 0, found.end()) + 1
        raise PassmgrError(
            f"{origin}: line {line} of the machine IR has a renamable register. Its class is"
            f" already allocated, {_ADVICE}"
        )


class MirConversation(Conversation):
    """With an LLVM that reads a .mir file."""

    def __init__(self, tool: Channel, log: LogWriter | None, origin: str) -> None:
        super().__init__(tool, log)
        self._origin = origin

    def next_function(self) -> Handover | None:
        handover = super().next_function()
        if handover and not handover.fields["classes"]:
            require_unallocated(handover.load(), self._origin)
        return handover


def require_unallocated_log(log: LogReader) -> None:
    """An earlier passmgr has recorded such runs."""
    if not log.header.input.endswith(".mir"):  # it says so also if the program is left out
        return
    for recorded in log.functions():
        function = recorded.load()
        require_unallocated(function, log.path)
        function.release()
    if module := log.module():
        require_no_stage_done(module.data, InsertedStages.of_log(module.stages), log.path)
