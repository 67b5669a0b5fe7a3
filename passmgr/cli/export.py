"""`passmgr export`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

from passmgr.cli import shared


def command(
    advisor: Annotated[str, Option(metavar="NAME", help="The advisor whose model it is.")],
    output: Annotated[
        Path, Option("-o", "--output", metavar="DIR", readable=False, help="The folder to write.")
    ],
    settings: shared.Settings = None,
    plugin_files: shared.PluginFiles = None,
    llvm: shared.Llvm = None,
) -> None:
    """Compile a model into a plugin for stock clang.

    With `clang @DIR/flags` it steers LLVM's greedy, and needs neither Python nor passmgr.
    """
    from passmgr.driver.request import PipelineChoice
    from passmgr.export.model import export_advisor
    from passmgr.llvm.toolchain import find_toolchain

    toolchain = find_toolchain(llvm)
    choice = PipelineChoice(None, advisor, settings or (), plugin_files or ())
    with shared.plugin_output_diverted():
        export_advisor(choice, output, toolchain)
    shared.print_text(f"wrote {output}; compile with: clang-{toolchain.major} @{output / 'flags'}")
