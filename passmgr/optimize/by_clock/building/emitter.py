"""Makes a module's object with other patches for a few functions, without compiling the rest again.

LLVM compiles those functions last, and a process waits before each of them (`bridge/trials.cpp`).
With the functions f and g, for example, one process waits before f. A copy of it has applied f's
patch, and waits before g. A new patch for g takes a copy of the second process. A new patch for f
ends the second process, and takes a copy of the first. So the largest function should come first.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path
from typing import Final

import msgspec

from passmgr.core.support.errors import PassmgrError
from passmgr.driver.conversation import Conversation, Handover
from passmgr.driver.files import temporary_folder
from passmgr.llvm.codegen import DEPENDENCES_ON_REQUEST, CodeGenerator
from passmgr.optimize.by_clock.building.objects import move_object
from passmgr.optimize.by_clock.building.units import Function, Unit

_FORK: Final = b"F"
_QUIT: Final = b"Q"


class _Named(msgspec.Struct):
    name: str


class Emitter:
    def __init__(self, unit: Unit, patches: Sequence[bytes], functions: Sequence[Function]) -> None:
        """`patches` has one for each function of the log."""
        self.functions = functions
        self.handovers: dict[Function, Handover] = {}  # with the dependences of all their blocks
        self._unit, self._patches = unit, patches
        self._cleanup = ExitStack()
        self._conversation: Conversation | None = None
        self._output = Path()
        self._patches_by_name: dict[str, Iterator[bytes]] = {}
        self._applied: list[bytes] = []  # by the process that waits, and those that it is a copy of

    def close(self) -> None:
        self._conversation = None
        self._cleanup.close()

    def emit(self, patches: Sequence[bytes], place: Path) -> None:
        """`patches` has one for each of `functions`. After a failure, the next call starts anew."""
        try:
            self._emit(self._conversation or self._start(), patches)
        except BaseException:
            self.close()
            raise
        move_object(self._output, place)

    def _start(self) -> Conversation:
        toolchain, program = self._unit.program()
        by_name: dict[str, list[bytes]] = {}  # several functions may have no name
        with self._unit.open() as log:
            for entry, patch in zip(log.entries, self._patches, strict=True):
                by_name.setdefault(entry.name, []).append(patch)
        self._patches_by_name = {name: cycle(each) for name, each in by_name.items()}
        workspace = self._cleanup.enter_context(temporary_folder())
        generator = CodeGenerator(toolchain, workspace, ".o", dependences=DEPENDENCES_ON_REQUEST)
        program = program.with_trials_of([each.name for each in self.functions])
        tool = self._cleanup.enter_context(generator.on_program(program))
        self._cleanup.callback(tool.kill_with_copies)
        self._output, self._applied = generator.output, []
        self._conversation = Conversation(tool)
        self._await(self._conversation, "waiting")
        return self._conversation

    def _emit(self, conversation: Conversation, patches: Sequence[bytes]) -> None:
        while self._applied != list(patches[: len(self._applied)]):
            conversation.answer(_QUIT)
            self._await(conversation, "ended")
            self._applied.pop()
        for at in range(len(self._applied), len(patches)):
            if self.functions[at] not in self.handovers:
                self.handovers[self.functions[at]] = conversation.again_with_dependences()
            conversation.answer(_FORK)
            self._await(conversation, "waiting")
            conversation.answer(patches[at])
            self._await(conversation, "waiting" if at + 1 < len(patches) else "ended")
        self._applied = list(patches[:-1])

    def _await(self, conversation: Conversation, expected: str) -> None:
        """The other functions get their patches on the way."""
        kind, body = conversation.receive()
        while kind == "snapshot":
            name = msgspec.msgpack.decode(body, type=_Named).name
            conversation.answer(next(self._patches_by_name[name]))
            kind, body = conversation.receive()
        status = msgspec.msgpack.decode(body) if kind == "ended" else 0
        if kind != expected or status:
            code = os.waitstatus_to_exitcode(status)
            raise PassmgrError(f"LLVM ended with status {code} on {self._unit.source}.")
