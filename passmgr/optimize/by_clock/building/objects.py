"""The jobs that compile a whole log: as it is recorded, with other patches, or as stock clang."""

from __future__ import annotations

import shutil
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from passmgr.core.support.atomic import writing
from passmgr.core.support.errors import PassmgrError
from passmgr.cost.score import score_function
from passmgr.driver.conversation import Conversation, Handover
from passmgr.driver.files import temporary_folder
from passmgr.driver.from_log.proof import Prover
from passmgr.driver.from_log.replay import replayed_patch
from passmgr.driver.from_log.same_code import takes_events
from passmgr.driver.steering.program import steering_program
from passmgr.driver.steering.proof import ProofSettings
from passmgr.driver.steering.session import Course, Steered
from passmgr.llvm.codegen import CodeGenerator, Steering
from passmgr.log.journal import pack_events
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.events import Checked
from passmgr.machine.patch import encode_patch
from passmgr.optimize.by_clock.building.units import Allocation, Unit


class ObjectJob(NamedTuple):
    unit: Unit
    output: Path
    patches: tuple[bytes, ...] | None = None  # by default, the recorded events give them


class StockJob(NamedTuple):
    unit: Unit
    output: Path
    wanted: Collection[int]  # the numbers of the functions whose allocations are to be returned
    plugin_files: Sequence[Path]


def compile_object(job: ObjectJob) -> tuple[bytes, ...]:
    """Returns the patch of each function."""
    toolchain, program = job.unit.program()
    patches: list[bytes] = []
    with job.unit.open() as log, temporary_folder() as workspace:
        generator, records = CodeGenerator(toolchain, workspace, ".o"), log.functions()
        with generator.on_program(program) as tool:
            for handover in Conversation(tool).functions():
                if job.patches is None:
                    patches.append(replayed_patch(log, next(records, None), handover))
                else:
                    patches.append(job.patches[len(patches)])
                tool.answer(patches[-1])
        move_object(generator.output, job.output)
    return tuple(patches)


def compile_as_stock(job: StockJob) -> dict[int, Allocation]:
    """Returns LLVM's own allocation of each wanted function, where the checker proves it."""
    toolchain, program = job.unit.program()
    if not program.optimises:  # LLVM runs no greedy there, and a pack changes nothing
        compile_object(ObjectJob(job.unit, job.output))
        return {}
    found: dict[int, Allocation] = {}
    with job.unit.open() as log:
        prover = Prover(log, job.plugin_files)
        numbers = {log.entries[number].name: number for number in job.wanted}

        def course_for(handover: Handover) -> Course:
            is_wanted = handover.name in numbers
            return Course(proof=ProofSettings(prover.target, checks=False) if is_wanted else None)

        steering: Steering = "recorded" if numbers else "scored"
        with steering_program(toolchain, program, course_for, ".o", steering) as steered:
            for each in steered.functions:
                if (number := numbers.get(each.handover.name)) is not None:
                    recorded = log.read(log.entries[number])
                    if allocation := _as_allocation_of(recorded, each, prover):
                        found[number] = allocation
            move_object(steered.output, job.output)
    return found


def _as_allocation_of(
    recorded: RecordedFunction, steered: Steered, prover: Prover
) -> Allocation | None:
    """LLVM's edits must apply to the recorded snapshot, which differs around a `setjmp`."""
    if not steered.function.rewritten or not takes_events(recorded, steered.handover):
        return None
    journal = [*recorded.rules, *steered.function.journal, Checked()]
    try:
        function = recorded.with_result(journal, b"").after_events()
        patch = encode_patch(function)
        score = score_function(function).total
        function.release()
        proof = prover.prove(recorded.with_result(journal, patch))
    except PassmgrError:  # it is wrong or breaks a rule, and so is no candidate
        return None
    proof.function.release()
    return None if proof.doubt else Allocation(pack_events(journal), patch, score)


def move_object(made: Path, place: Path) -> None:
    with writing(place):
        shutil.move(made, place)
