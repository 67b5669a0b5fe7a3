"""A function's events as objects, with registers, classes and opcodes by name."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from passmgr.inspect.text import number
from passmgr.log.event_validation import FIELDS, has_candidates
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.function import MachineFunction
from passmgr.machine.instruction import Operand
from passmgr.machine.listing import format_operand, register_name

_REGISTERS = ("register", "parent", "by", "source", "physical")
_SUBJECTS = ("register", "question", "name", "text")
_RENAMED = {"class": "register_class", "number": "attempt"}


class Event:
    """One event of a function. Each of its `fields` is also an attribute."""

    def __init__(self, number: int, kind: str, fields: dict[str, Any]) -> None:
        self.number = number
        self.kind = kind
        self.fields = fields

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["fields"][name]
        except KeyError:
            raise AttributeError(f"this event has no field '{name}'") from None

    def __repr__(self) -> str:
        return f"<event {self.number}: {self}>"

    def __str__(self) -> str:
        words = [
            _text(value) if not place and name in _SUBJECTS else f"{name}={_text(value)}"
            for place, (name, value) in enumerate(self.fields.items())
            if value is not None or name == "answer"
        ]
        return " ".join([self.kind, *words])

    def to_data(self) -> dict[str, Any]:
        return {"number": self.number, "kind": self.kind, **self.fields}


class EnqueueEvent(Event):
    register: str
    stage: str
    priority: float
    weight: float
    reason: str


class AssignEvent(Event):
    register: str
    physical: str
    reason: str


class EvictEvent(Event):
    register: str
    physical: str | None
    by: str | None
    reason: str


class QuestionEvent(Event):
    question: int  # counts the function's questions, from 0
    topic: str
    register: str
    candidates: list[dict[str, Any]]  # each has "physical", "evicts" and "weight"
    answer: str | bool | None  # a register or None; for the topic "split", yes or no
    advisor: str
    features: Any


class SplitEvent(Event):
    register: str
    pieces: list[str]
    physical: str | None
    reason: str


class SpillEvent(Event):
    register: str
    slot: int | None  # None if it is rematerialised
    weight: float
    reason: str


_CLASSES: dict[str, type[Event]] = {
    "enqueue": EnqueueEvent,
    "assign": AssignEvent,
    "evict": EvictEvent,
    "question": QuestionEvent,
    "split": SplitEvent,
    "spill": SpillEvent,
}


def named_events(recorded: RecordedFunction, function: MachineFunction) -> Iterator[Event]:
    """Replay a freshly loaded function, and give each event once it is applied."""
    questions = 0
    for position, raw in enumerate(recorded.steps(function)):
        with recorded.making_sense():
            fields = _named_fields(function, raw)
        if raw[0] == "question":
            fields = {"question": questions, **fields}
            questions += 1
        yield _CLASSES.get(raw[0], Event)(position, raw[0], fields)


def _named_fields(function: MachineFunction, raw: Sequence[Any]) -> dict[str, Any]:
    if raw[0] not in FIELDS:
        return {"values": list(raw[1:])}
    fields: dict[str, Any] = {}
    for name, value in zip(FIELDS[raw[0]], raw[1:], strict=False):
        fields[_RENAMED.get(name, name)] = _named(function, name, value)
        if name == "instruction":
            fields["opcode"] = function.instructions[value].opcode
    if has_candidates(raw):
        fields["candidates"] = [
            {
                "physical": register_name(function, physical),
                "evicts": _named(function, "pieces", victims),
                "weight": weight,
            }
            for physical, victims, weight, *_ in raw[3]
        ]
        fields["answer"] = _named(function, "physical", raw[4])
    return fields


def _named(function: MachineFunction, name: str, value: Any) -> Any:
    if name in _REGISTERS:
        return register_name(function, value) if value else None
    if name in ("pieces", "callee_saved", "allowed"):
        return [register_name(function, reg) for reg in value]
    if name in ("before", "slot"):
        return None if value == -1 else value
    if name == "class":
        return function.registers.classes[value].name
    if name == "classes":
        return [_named(function, "class", each) for each in value]
    if name == "limits":  # classes and counts in turn
        return [
            each if at % 2 else _named(function, "class", each) for at, each in enumerate(value)
        ]
    if name == "operand":
        return format_operand(function, Operand.from_fields(value))
    if name == "operands":
        return [_named(function, "operand", fields) for fields in value]
    if name == "live_ins":
        return [_named(function, "pieces", live_ins[::2]) for live_ins in value]
    return value


def _text(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, value)) + "]"
    if isinstance(value, dict):
        return "{" + " ".join(f"{key}={_text(each)}" for key, each in value.items()) + "}"
    if isinstance(value, str):
        return value if value.split() == [value] else f'"{value}"'
    if isinstance(value, float):
        return number(value)
    return "none" if value is None else str(value)
