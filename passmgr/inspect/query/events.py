"""A function's events as objects, with registers, classes and opcodes by name."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

from passmgr.inspect.query.text import number
from passmgr.log.recorded import RecordedFunction
from passmgr.machine import events
from passmgr.machine.function import MachineFunction

_SUBJECTS = ("register", "question", "name", "text")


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
    """The event `enqueue`."""


class AssignEvent(Event):
    """The event `assign`."""


class EvictEvent(Event):
    """The event `evict`."""


class QuestionEvent(Event):
    """The event `question`."""


class SplitEvent(Event):
    """The event `split`."""


class SpillEvent(Event):
    """The event `spill`."""


_CLASSES = {each.__name__.removesuffix("Event").lower(): each for each in Event.__subclasses__()}


def named_events(recorded: RecordedFunction, function: MachineFunction) -> Iterator[Event]:
    """Replay a freshly loaded function, and give each event once it is applied."""
    questions = count()
    for position, record in enumerate(recorded.steps(function)):
        fields: dict[str, Any] = {}
        if isinstance(record, events.Unknown):
            fields["values"] = list(record.values())
        elif isinstance(record, events.Asked):
            fields["question"] = next(questions)
        for name, field, _ in events.columns_of(type(record)):
            value = getattr(record, name)
            fields[name] = value if type(value) is bool else field.shown(function, value)
            if name == "instruction":
                fields["opcode"] = function.instructions[value].opcode
        yield _CLASSES.get(record.kind, Event)(position, record.kind, fields)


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
