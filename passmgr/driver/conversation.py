"""Turns the bridge's messages into the functions that LLVM hands over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import msgpack

from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.process import ToolProcess
from passmgr.log.writer import LogWriter
from passmgr.machine import events
from passmgr.machine.editor import Editor
from passmgr.machine.function import MachineFunction
from passmgr.machine.snapshot import function_from_snapshot
from passmgr.machine.target import Convention, RegisterFile


@dataclass
class Handover:
    snapshot: bytes
    convention: Convention
    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.fields["name"])

    @property
    def stage(self) -> str:
        return str(self.fields["stage"])

    def load(self) -> MachineFunction:
        return function_from_snapshot(self.fields, self.convention)


class Conversation:
    def __init__(
        self,
        tool: ToolProcess,
        log: LogWriter | None = None,
        loans: Mapping[str, Callable[[Any], bytes]] | None = None,
    ) -> None:
        """`loans` answer the messages that lend the module, by their kind."""
        self._tool = tool
        self._loans = loans or {}
        self._log = log
        self._targets: list[RegisterFile] = []
        self._conventions: list[Convention] = []
        self.remarks: dict[str, dict[str, str]] = {}  # by function and key

    def answer(self, patch: bytes) -> None:
        self._tool.answer(patch)

    def functions(self) -> Iterator[Handover]:
        """Each function. LLVM waits for its patch."""
        for _, body in self._messages():
            yield self._handover(body)

    def watched_functions(self) -> Iterator[tuple[bytes, MachineFunction]]:
        """Each snapshot, and its function with a tally of what LLVM's allocator did to it."""
        handover: Handover | None = None
        tally: bytes | None = None
        for kind, body in self._messages():
            if kind == "tally":
                tally = body
                continue
            if handover:
                yield _tallied(handover, tally)
            handover, tally = self._handover(body), None
        if handover:
            yield _tallied(handover, tally)

    def _handover(self, snapshot: bytes) -> Handover:
        fields = msgpack.unpackb(snapshot)
        self._tool.doing = f"at or after function '{fields['name']}'"
        return Handover(snapshot, self._conventions[fields["convention"]], fields)

    def _messages(self) -> Iterator[tuple[str, bytes]]:
        """Those about functions; descriptions are taken in on the way."""
        for kind, body in self._tool.messages():
            if kind == "target":
                self._targets.append(RegisterFile(msgpack.unpackb(body)))
                if self._log:
                    self._log.target(body)
            elif kind == "convention":
                fields = msgpack.unpackb(body)
                self._conventions.append(Convention(self._targets[fields["target"]], fields))
                if self._log:
                    self._log.convention(body)
            elif kind == "remark":
                function, key, value = msgpack.unpackb(body)
                self.remarks.setdefault(function, {})[key] = value
            elif kind in self._loans:
                self._tool.answer(self._loans[kind](msgpack.unpackb(body)))
            else:
                yield kind, body


def _tallied(handover: Handover, tally: bytes | None) -> tuple[bytes, MachineFunction]:
    if tally is None:
        raise PassmgrError(f"LLVM allocated '{handover.name}' in a way that passmgr cannot watch.")
    function, fields = handover.load(), msgpack.unpackb(tally)
    Editor(function).record(events.Tallied(fields["blocks"], fields["callee_saved"]))
    return handover.snapshot, function
