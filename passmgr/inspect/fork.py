"""What if one question had been answered differently?"""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass

from passmgr.driver.request import PipelineChoice
from passmgr.inspect.reallocate import Question, Reallocator, questions_of
from passmgr.inspect.scores import score_recorded
from passmgr.inspect.text import listed
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.log.writer import LogWriter
from passmgr.machine.function import MachineFunction
from passmgr.machine.listing import register_name

_FORKED_BY = "fork"  # stands in the log as the advisor of the changed answer


@dataclass(frozen=True)
class Fork:
    name: str
    stage: str
    question: int
    register: str
    recorded_answer: str | None
    answer: str | None
    score_before: float
    score_after: float

    @property
    def change(self) -> float:
        return self.score_after - self.score_before


def fork_log(
    log: LogReader,
    recorded: RecordedFunction,
    at: int,
    choose: str,
    path: str | os.PathLike[str],
    choice: PipelineChoice,
    trusted: bool = False,
) -> Fork:
    """Write a log in which question `at` of the function is answered with `choose`."""
    log.require_whole()
    if log.header.stopped_early:
        raise LogError(f"{log.path} is of a run that stopped early. Fork the log of a whole run.")
    before = score_recorded(recorded).score
    questions = questions_of(recorded.journal)
    if not 0 <= at < len(questions):
        known = f"its questions are 0 to {len(questions) - 1}" if questions else "it has none"
        raise LogError(
            f"{recorded.place} has no question {at}: {known}."
            " `passmgr log dump --kind question` lists them."
        )
    function, asked = recorded.load(), questions[at]
    with recorded.making_sense():
        answer = _answer(function, asked, at, choose)
        old, new = (register_name(function, each) if each else None for each in (asked[4], answer))
    given = [*questions[:at], [*asked[:4], answer, _FORKED_BY]]
    reallocator = Reallocator.of_log(log, recorded.stage, choice, trusted)
    patch, after = reallocator.allocate(recorded.snapshot_bytes, function, given)

    origin = {"log": os.path.basename(log.path), "function": recorded.name, "question": at}
    header = dataclasses.replace(log.header, derived={"command": "fork", **origin})
    with LogWriter(path, header, keep_on_failure=False) as writer:
        for note in log.notes():
            writer.note(note)
        if module := log.module():
            writer.module(module)
        writer.copy_descriptions(log)
        for each in log.functions():
            if each.offset == recorded.offset:
                writer.function(recorded.snapshot_bytes, function, patch)
            else:
                writer.copy_function(each)
    return Fork(recorded.name, recorded.stage, at, f"%{~asked[2]}", old, new, before, after)


def _answer(function: MachineFunction, question: Question, at: int, choose: str) -> int:
    """A register by name, the one that a value holds, or none."""
    wanted, moves = choose.lower(), question[3]
    if wanted in ("none", "no"):
        return 0
    for physical, victims, *_ in moves:
        spellings = [register_name(function, reg) for reg in (physical, *victims)]
        if wanted in spellings or f"${wanted}" in spellings or (wanted, len(moves)) == ("yes", 1):
            return int(physical)
    choices = listed([*(function.registers.names[move[0]] for move in moves), "none"], len(moves))
    raise LogError(
        f"'{choose}' is no answer to question {at}, about %{~question[2]}. Its choices: {choices}."
    )
