"""The `passmgr` command: finds the subcommand, and turns every failure into one message."""

from __future__ import annotations

import gc
import sys
from importlib import import_module
from typing import Annotated, Any, Final

import typer
from typer.core import TyperGroup

from passmgr.core.support.failures import end_cleanly, reporting_failures

# Each is a module of this package, with a function `command` or a typer `app`.
COMMANDS: Final = [
    "run",
    "replay",
    "check",
    "score",
    "log",
    "explain",
    "diff",
    "fork",
    "bisect",
    "report",
    "new-plugin",
    "eval",
    "tune",
    "train",
    "dataset",
    "bound",
    "optimize",
    "export",
    "compare",
    "reg-usage",
    "pipeline",
    "plugins",
    "doctor",
]


class _ReportingGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with reporting_failures():  # before typer makes its own of an interrupt
            return super().invoke(ctx)


def main() -> None:
    gc.set_threshold(50_000)  # importing makes many objects, and next to no garbage
    end_cleanly()
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")  # names come from users' files
    with reporting_failures():
        _application(sys.argv[1:2])(prog_name="passmgr")


def _application(first_word: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_ReportingGroup,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_top_level)
    # Importing only the command that runs keeps start-up quick.
    for name in [name for name in COMMANDS if name in first_word] or COMMANDS:
        module = import_module(f"passmgr.cli.{name.replace('-', '_')}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(name)(module.command)
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"passmgr {version('passmgr')}")
        raise typer.Exit


def _top_level(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """A pass manager and register allocator that runs inside stock clang and llc."""
