"""`passmgr dataset`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from passmgr.cli import learning, reading, shared
from passmgr.core.support import file_kinds as kinds


def command(
    logs: learning.Logs,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE.parquet", readable=False, help="The table.")
    ],
    pipeline: reading.Pipeline = None,
    plugin_files: shared.PluginFiles = None,
    trust_log: shared.TrustLog = False,
    as_json: shared.AsJson = False,
) -> None:
    """Write a table with a row for each move of each recorded question."""
    from passmgr.core.support.memory import collect_garbage_seldom
    from passmgr.driver.request import PipelineChoice
    from passmgr.learn.frameworks.dataset import write_dataset
    from passmgr.log.folder import logs_at

    found = [file for path in logs for file in logs_at(path)]
    files = list({file.resolve(): file for file in found}.values())
    reading.require_output(output, kinds.DATASET, *files)
    choice = PipelineChoice(pipeline, "default", plugin_files=plugin_files or ())
    collect_garbage_seldom()
    with shared.plugin_output_diverted():
        summary = write_dataset(files, output, choice, trust_log)
    if as_json:
        reading.print_json({"dataset": str(output), **asdict(summary)})
        return
    size = (
        f"{shared.counted(summary.rows, 'row')} of {shared.counted(summary.questions, 'question')}"
    )
    lacking = f", {summary.without_features} without features" * bool(summary.without_features)
    reading.print_lines([f"wrote {output}: {size}{lacking}"])
