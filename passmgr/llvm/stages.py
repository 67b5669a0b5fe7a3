"""The stages that the bridge inserts into LLVM's pipeline for a target that takes no -regalloc."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Final

from passmgr.core.passes.target import InsertedStage
from passmgr.core.support.errors import PassmgrError

FIRST_LLVM: Final = 22  # before it, a plugin cannot insert a pass

_ENTRY: Final = re.compile(r"([\w-]+):([\w-]+):(\w*|\*)(?::[\w-]+)*")
_SWITCH: Final = re.compile(r"(?:\w+-)*enable-[\w-]")  # how one that a log may turn off starts


@dataclass(frozen=True)
class InsertedStages:
    """Those of one compile. With none, the bridge is the allocator that -regalloc chooses."""

    stages: tuple[InsertedStage, ...] = ()

    @classmethod
    def of_log(cls, entries: list[str]) -> InsertedStages:
        return cls(tuple(map(_stage_of_log, entries)))

    def for_log(self) -> list[str]:
        return [":".join((s.name, s.after, s.registers, *s.turns_off)) for s in self.stages]

    def for_bridge(self, from_mir: bool) -> str:
        entries = []
        for number, stage in enumerate(self.stages):
            early = from_mir and self.allocates and number < self._first_allocating
            entries.append(
                f"{stage.name}:{self.mir_start if early else stage.after}:{stage.registers}"
            )
        return ",".join(entries)

    @property
    def allocates(self) -> bool:
        return any(stage.registers for stage in self.stages)

    @property
    def mir_start(self) -> str:
        """A .mir file is past the passes before this one, so the earlier stages follow it too."""
        return self.stages[self._first_allocating].after

    @property
    def passes(self) -> list[str]:
        return [f"passmgr-stage-{number}" for number in range(len(self.stages))]

    def llvm_options(self) -> list[str]:
        # That analysis takes debug values out, and puts them back only if nothing invalidates it.
        switches = ["live-debug-variables", *(s for each in self.stages for s in each.turns_off)]
        return [f"-{switch}=false" for switch in switches]

    @property
    def _first_allocating(self) -> int:
        return next(number for number, stage in enumerate(self.stages) if stage.registers)


def _stage_of_log(entry: str) -> InsertedStage:
    found = _ENTRY.fullmatch(entry)
    switches = tuple(entry.split(":")[3:])
    if not found or not all(map(_SWITCH.match, switches)):
        raise PassmgrError(f"'{entry[:200]}' does not describe a stage.")
    return InsertedStage(found[1], found[2], found[3], switches)
