"""Proves a log's allocations again."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

from passmgr.check.checker import check_stage
from passmgr.log.format import LogError
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.function import MachineFunction

if TYPE_CHECKING:
    from passmgr.core.hooks import Target


def require_provable(log: LogReader) -> None:
    if log.header.allocator == "llvm":
        raise LogError(
            f"{log.path} cannot be proved: LLVM's own allocator made it, and of that a log keeps"
            f" only the cost. `passmgr run {log.path} --record NEW` allocates it with passmgr's."
        )
    if log.header.stopped_early and not log.entries:
        raise LogError(f"{log.path} cannot be proved: its run stopped before allocation.")


def prove(recorded: RecordedFunction, stopped_early: bool) -> None:
    """Prove it where the run did, since later passes may change what it computes."""
    function = recorded.load()
    proved_at = -1  # the function's revision then
    for event, following in zip_longest(recorded.steps(function), recorded.journal[1:]):
        is_last_chance = proved_at < 0 and _starts_lowering(function, event, following)
        if event[0] == "checked" or is_last_chance:
            with recorded.making_sense():
                _check(function)
            proved_at = function.revision
    if proved_at < 0:
        if function.allocates and not function.rewritten and (stopped_early or recorded.failed):
            ending = "failed" if recorded.failed else "stopped"
            raise LogError(
                f"{recorded.place} cannot be proved: the run {ending} before its registers were"
                " rewritten."
            )
        with recorded.making_sense():
            _check(function)
    elif proved_at != function.revision:  # a later pass of the target's has edited it
        with recorded.making_sense():
            for proof in _target_proofs(function):
                proof(function)
    recorded.checked_patch(function)
    function.release()


def _starts_lowering(
    function: MachineFunction, event: list[Any], following: list[Any] | None
) -> bool:
    """Whether a pass that a register class needs is about to edit the rewritten function.

    Only the target can prove what comes of that, so it is the last chance of a run with no check.
    """
    if event[0] != "pass" or not function.rewritten or following is None or following[0] == "pass":
        return False
    target = _target_of(function)
    return target is not None and any(name == event[1] for _, name in target.class_passes)


def _check(function: MachineFunction) -> None:
    check_stage(function, _target_proofs(function))


def _target_proofs(function: MachineFunction) -> tuple[Callable[[MachineFunction], None], ...]:
    target = _target_of(function)
    return target.proofs if target else ()


def _target_of(function: MachineFunction) -> Target | None:
    """Plugins are loaded only for a function that a target's passes have had a say in."""
    needs_target = function.facts or function.restrictions or function.terms.shapes
    return _installed_target(function.registers.triple) if needs_target else None


@cache
def _installed_target(triple: str) -> Target | None:
    from passmgr.core.registry import Registry

    registry = Registry.discover(())
    return registry.target_for_triple(triple) if registry.has_target_for(triple) else None
