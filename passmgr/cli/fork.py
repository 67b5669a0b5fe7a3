"""`passmgr fork`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from passmgr.cli import reading, shared
from passmgr.core.support import file_kinds as kinds


def command(
    path: reading.Log,
    function: reading.Function,
    at: Annotated[
        int, typer.Option(metavar="N", help="The question, as `explain` and `log dump` number it.")
    ],
    choose: Annotated[
        str,
        typer.Option(
            metavar="X", help="A candidate register, the %value to evict, none, yes or no."
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            *("-o", "--output", "--record"),
            metavar="NEW",
            readable=False,
            help="The new log. Default: NAME.fork.pmlog beside LOG.",
        ),
    ] = None,
    stage: reading.Stage = None,
    pipeline: reading.Pipeline = None,
    advisor: shared.Advisor = None,
    plugin_files: shared.PluginFiles = None,
    settings: shared.Settings = None,
    llvm: shared.Llvm = None,
    trust_log: shared.TrustLog = False,
    as_json: reading.Json = False,
) -> None:
    """Answer one question differently, and see what that costs.

    The answers before it are kept, and the advisor gives those after it.
    """
    from passmgr.driver.request import PipelineChoice
    from passmgr.inspect.query.demangle import demangle
    from passmgr.inspect.query.selection import find_function
    from passmgr.inspect.query.text import describe_answer
    from passmgr.inspect.whatif.fork import fork_log
    from passmgr.log.reader import LogReader

    choice = PipelineChoice(pipeline, advisor, settings or (), plugin_files or ())
    with LogReader(path) as log:
        output = output or path.with_suffix(".fork.pmlog")
        reading.require_output(output, kinds.LOG, path)
        recorded = find_function(log, function, stage)
        with shared.plugin_output_diverted():
            fork = fork_log(log, recorded, at, choose, output, choice, trust_log, llvm)
    if as_json:
        reading.print_json({**vars(fork), "change": fork.change, "log": str(output)})
        return
    new, old = describe_answer(fork.answer), describe_answer(fork.recorded_answer)
    costs = f"{fork.score_before:.2f} -> {fork.score_after:.2f} ({fork.change:+.2f})"
    reading.print_lines(
        [
            f"{demangle(fork.name)}, question {at}: {new} for {fork.register}, in place of {old}",
            f"cost {costs}; wrote {output}",
        ]
    )
