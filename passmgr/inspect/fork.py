"""What if one question had been answered differently?"""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass

from passmgr.driver.request import PipelineChoice
from passmgr.inspect.reallocate import Reallocator
from passmgr.inspect.scores import score_recorded
from passmgr.inspect.script import Question, questions_of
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
    recorded_answer: str | bool | None
    answer: str | bool | None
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
        old, new = _named(function, asked[4]), _named(function, answer)
    given = [*questions[:at], [*asked[:4], answer, _FORKED_BY]]
    result = Reallocator.of_log(log, recorded.stage, choice, trusted).allocate_again(
        recorded, given
    )

    origin = {"log": os.path.basename(log.path), "function": recorded.name, "question": at}
    header = dataclasses.replace(log.header, derived={"command": "fork", **origin})
    with LogWriter(path, header, keep_on_failure=False, source=log.path) as writer:
        for note in log.notes():
            writer.note(note)
        if module := log.module():
            writer.module(module)
        writer.copy_descriptions(log)
        for each in log.functions():
            if each.offset == recorded.offset:
                writer.function(recorded.snapshot_bytes, result.function, result.patch)
            else:
                writer.copy_function(each)
    return Fork(recorded.name, recorded.stage, at, f"%{~asked[2]}", old, new, before, result.score)


def _answer(function: MachineFunction, question: Question, at: int, choose: str) -> int:
    """A register by name, the one that a value holds, none, or yes or no."""
    topic, moves, names = question[1], question[3], function.registers.names
    choices: dict[str, int] = {names[move[0]]: move[0] for move in moves}
    if topic == "split":
        choices = {"yes": True, "no": False}
    elif topic != "free":
        choices["none"] = 0
    synonyms = {f"%{~victim}": move[0] for move in reversed(moves) for victim in move[1]}
    if len(moves) == 1:
        synonyms.update(yes=moves[0][0], no=0)
    answer: int | None = {**synonyms, **choices}.get(choose.lower().removeprefix("$"))
    if answer is None:
        raise LogError(
            f"'{choose}' is no answer to question {at}, about %{~question[2]}."
            f" Its choices: {listed(list(choices), len(choices))}."
        )
    return answer


def _named(function: MachineFunction, answer: int) -> str | bool | None:
    if isinstance(answer, bool):
        return answer
    return register_name(function, answer) if answer else None
