"""Builds objects in which some functions come from one log and the rest from another."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass

from passmgr.core.support.diagnostics import get_logger
from passmgr.driver.conversation import Conversation, Handover
from passmgr.driver.files import temporary_folder
from passmgr.driver.from_log.embedded import embedded_program, require_complete
from passmgr.driver.from_log.same_code import takes_patch
from passmgr.inspect.query.diff import paired_entries
from passmgr.inspect.whatif.reallocate import Reallocator
from passmgr.llvm.codegen import CodeGenerator
from passmgr.log.format import FunctionEntry, LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction


@dataclass(frozen=True)
class Pair:
    good: FunctionEntry
    bad: FunctionEntry


class Mixer:
    def __init__(
        self,
        good: LogReader,
        bad: LogReader,
        reallocator: Callable[[LogReader, str], Reallocator],
        llvm: str | None,
        trusted: bool,
        allow_mir: bool,
    ) -> None:
        _require_mixable(good, bad)
        self._good, self._bad, self._reallocator = good, bad, reallocator
        self._toolchain, self._program = embedded_program(good, llvm, trusted)
        require_complete(self._program, good.path, ".o", allow_mir)
        self._pairs = [Pair(a, b) for a, b in paired_entries(good.entries, bad.entries) if a and b]
        self._patches: dict[tuple[bool, Pair], tuple[RecordedFunction, bytes]] = {}

    def differing(self) -> list[Pair]:
        """The functions whose results differ, in the order of the run."""
        return [
            pair
            for pair in self._pairs
            if self._good.read(pair.good).result_hash != self._bad.read(pair.bad).result_hash
        ]

    def build(self, suffix: str, from_bad: Collection[Pair], special: dict[Pair, bytes]) -> bytes:
        """`special` holds patches that are in neither log."""
        waiting: dict[tuple[str, str], list[Pair]] = {}
        for pair in reversed(self._pairs):
            waiting.setdefault((pair.good.name, pair.good.stage), []).append(pair)
        with temporary_folder() as workspace:
            generator = CodeGenerator(self._toolchain, workspace, suffix, self._program.inserted)
            with generator.on_program(self._program) as tool:
                for handover in Conversation(tool).functions():
                    pairs = waiting.get((handover.name, handover.stage))
                    match = pairs.pop() if pairs else None
                    tool.answer(self._patch(handover, match, match in from_bad, special))
            return generator.output.read_bytes()

    def _patch(
        self, handover: Handover, pair: Pair | None, is_bad: bool, special: dict[Pair, bytes]
    ) -> bytes:
        log = self._bad if is_bad else self._good
        if pair is not None:
            if (is_bad, pair) not in self._patches:
                recorded = log.read(pair.bad if is_bad else pair.good)
                self._patches[is_bad, pair] = recorded, recorded.patch()
            recorded, patch = self._patches[is_bad, pair]
            if takes_patch(recorded, handover):
                return special.get(pair, patch)
        get_logger().warning(
            f"the logs do not both hold '{handover.name}' as LLVM hands it over;"
            " it is allocated afresh"
        )
        function = handover.load()
        return self._reallocator(log, function.stage).allocate_afresh(handover.snapshot, function)


def _require_mixable(good: LogReader, bad: LogReader) -> None:
    programs = []
    for log in (good, bad):
        log.require_whole()
        module = log.module()
        if log.header.allocator == "llvm":
            raise LogError(f"{log.path} is of LLVM's own allocator, and has no decisions to mix.")
        if log.header.stopped_early:
            raise LogError(f"{log.path} is of a run that stopped early, and makes no object.")
        if module is None:
            raise LogError(f"{log.path} holds no program, so no object can be built from it.")
        programs.append(module.identity)
    if programs[0] != programs[1]:
        raise LogError(
            f"{good.path} and {bad.path} are not of the same program and flags. Record the second"
            f" from the first, with `passmgr run {good.path} --record NEW` and what you changed."
        )
