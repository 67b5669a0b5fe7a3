"""The `passmgr` command: finds the subcommand, and turns every failure into one message."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any, Final

import typer
from typer.core import TyperGroup

from passmgr.core.diagnostics import get_logger
from passmgr.core.errors import PassmgrError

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
    "reg-usage",
    "pipeline",
    "plugins",
    "doctor",
]


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which cleans up as Ctrl-C does."""


class _ReportingGroup(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        with _reporting_failures():  # before typer makes its own of an interrupt
            return super().invoke(ctx)


def main() -> None:
    signal.signal(signal.SIGTERM, _terminate)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")  # names come from users' files
    with _reporting_failures():
        _application(sys.argv[1:2])(prog_name="passmgr")


def _application(first_word: list[str]) -> typer.Typer:
    app = typer.Typer(
        cls=_ReportingGroup,
        add_completion=False,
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


def _terminate(_number: int, _frame: object) -> None:
    raise _Terminated("terminated")


@contextmanager
def _reporting_failures() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except PassmgrError as error:
        _fail(error.message, error.exit_status)
    except BrokenPipeError:
        _discard_results()  # the reader has all that it wanted
        sys.exit(128 + signal.SIGPIPE)
    except OSError as error:
        _discard_results()
        place = f"{error.filename}: " if isinstance(error.filename, str) else ""
        _fail(f"{place}{error.strerror or error}", 1)
    except MemoryError:
        _fail("out of memory", 1)
    except KeyboardInterrupt as error:
        number = signal.SIGTERM if isinstance(error, _Terminated) else signal.SIGINT
        _fail(str(error) or "interrupted", 128 + number)


def _discard_results() -> None:
    """Or Python would fail again when it flushes them at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> None:
    get_logger().error(message)
    sys.exit(status)
