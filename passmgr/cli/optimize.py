"""`passmgr optimize`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from passmgr.cli import learning, reading, shared
from passmgr.core.support.errors import PassmgrError, UsageError
from passmgr.core.support.memory import collect_garbage_seldom

if TYPE_CHECKING:
    from passmgr.optimize.run import Optimized


def command(
    logs: learning.Logs,
    output: Annotated[
        Path, Option("-o", "--output", metavar="NEW", readable=False, help="A folder, or one log.")
    ],
    seconds: Annotated[float, Option(metavar="N", help="Search for so long, by the clock.")] = 60.0,
    seed: learning.Seed = 0,
    pipeline: reading.Pipeline = None,
    plugin_files: shared.PluginFiles = None,
    trust_log: shared.TrustLog = False,
    jobs: learning.Jobs = 1,
    scheduler: learning.Scheduler = None,
    as_json: shared.AsJson = False,
) -> None:
    """Search for better allocations where they run most, and write new logs."""
    from passmgr.driver.request import PipelineChoice
    from passmgr.optimize.run import OptimizeRequest, optimize

    if not 0 < seconds < 1e9:
        raise UsageError("--seconds must be a number above 0, such as 60.")
    choice = PipelineChoice(pipeline, plugin_files=tuple(plugin_files or ()))
    placement = learning.placement(jobs, scheduler)
    collect_garbage_seldom()
    with shared.plugin_output_diverted():
        result, weighting = optimize(
            OptimizeRequest(logs, output, seconds, seed, choice, trust_log, placement)
        )
    if as_json:
        reading.print_json({"output": str(output), **asdict(result)})
    else:
        reading.print_lines(list(_lines(result, weighting, output)))
    if result.problems:
        raise PassmgrError(
            f"{shared.counted(len(result.problems), 'log')} could not be brought up to date:"
            f" {result.problems[0].rstrip('.')}. All other gains are in {output}."
        )


def _lines(result: Optimized, weighting: str, output: Path) -> Iterator[str]:
    yield (
        f"{shared.counted(result.attempts, 'attempt')} on {result.searched} of"
        f" {shared.counted(result.functions, 'function')}: {result.improved} better,"
        f" {result.at_bound} at the bound"
    )
    if result.unscored:
        count = shared.counted(result.unscored, "function")
        yield f"the totals leave out {count} that there was no time to score"
    yield weighting
    ratio = f" ({result.after / result.before:.4f})" if result.before else ""
    place = "in" if result.problems else "wrote"
    yield f"total {result.before:.2f} -> {result.after:.2f}{ratio}; {place} {output}"
