"""Has LLVM's greedy allocate a recorded function again, with the first answers given."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from passmgr.advice.provider import AdvisorAnalysis
from passmgr.core.manager.schedule import Context
from passmgr.driver.conversation import Handover
from passmgr.driver.from_log.same_code import takes_events
from passmgr.driver.scheduling import manager_of
from passmgr.driver.stage_runner import Allocated
from passmgr.driver.steering.guide import Decision, decisions_in
from passmgr.driver.steering.program import steering_program
from passmgr.driver.steering.session import Course
from passmgr.llvm.program import Program
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.patch import encode_patch


@dataclass(frozen=True)
class Resteerer:
    context: Context
    log: LogReader
    toolchain: Toolchain
    program: Program

    def allocate_again(self, recorded: RecordedFunction, given: Sequence[Decision]) -> Allocated:
        """Those before it are allocated as recorded, since a caller can depend on its callees."""
        manager, records = manager_of(self.context), self.log.functions()
        wanted = Course(manager.immutable(AdvisorAnalysis), given)
        is_reached = False

        def course_for(handover: Handover) -> Course:
            nonlocal is_reached
            record = next(records, None)
            if record is None or not takes_events(record, handover):
                raise LogError(
                    f"{self.log.path} does not hold '{handover.name}' as this LLVM hands it over."
                    " `passmgr run LOG --allocator llvm --record NEW` records it afresh."
                )
            is_reached = record.offset == recorded.offset
            return wanted if is_reached else Course(given=decisions_in(record.journal))

        with manager, steering_program(self.toolchain, self.program, course_for) as steered:
            for _, function, scores in steered.functions:
                if is_reached:
                    return Allocated(function, encode_patch(function), scores[0])
        raise LogError(f"{recorded.place} is not in the program that the log embeds.")
