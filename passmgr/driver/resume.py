"""Starts a recorded function in the middle of a pipeline, from the earlier passes' events."""

from __future__ import annotations

from itertools import islice

from passmgr.core.controls import RunControls
from passmgr.core.errors import PassmgrError
from passmgr.core.names import select
from passmgr.core.pipeline import PassSpec, Pipeline
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.function import MachineFunction


def resumed(
    recorded: RecordedFunction, pipeline: Pipeline, controls: RunControls
) -> MachineFunction:
    """The function as the first pass that runs should find it."""
    function = recorded.load()
    start = controls.start_before or controls.start_after
    specs = pipeline.stages.get(recorded.stage, ())
    places = select(start, [(recorded.stage, spec.name) for spec in specs]) if start else []
    if places:
        count = _events_before(recorded, specs[: places[0] + 1], bool(controls.start_after))
        for _ in islice(recorded.steps(function), count):
            pass
    return function


def _events_before(recorded: RecordedFunction, specs: tuple[PassSpec, ...], after: bool) -> int:
    """How many events come before the last of these passes, or `after` it."""
    journal = recorded.journal
    starts = [number for number, event in enumerate(journal) if event[0] == "pass"]
    names = [journal[number][1] for number in starts]
    starts.append(len(journal))
    # The recorded pipeline may have had other passes, so pair off those that both have.
    paired = 0
    for spec in specs[:-1]:
        if spec.name in names[paired:]:
            paired = names.index(spec.name, paired) + 1
    last = specs[-1]
    if last.name in names[paired:]:
        return starts[names.index(last.name, paired) + after]
    if after and not last.pass_class.optional:
        raise PassmgrError(
            f"{recorded.place} has no events of pass '{last.name}' to start after."
            f" Its passes were: {', '.join(names) or 'none'}."
        )
    return starts[paired] if paired else 0
