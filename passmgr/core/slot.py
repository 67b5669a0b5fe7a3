"""One instance of a pass in a run: what it declared, how long it took, whom its errors name."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from passmgr.core.blame import describe_exception, locate, source_of
from passmgr.core.diagnostics import Logger
from passmgr.core.errors import PassmgrError
from passmgr.core.passes import (
    Analysis,
    Context,
    Function,
    FunctionAnalysis,
    ImmutablePass,
    ModuleAnalysis,
    Pass,
)
from passmgr.core.readonly import ReadOnlyError

if TYPE_CHECKING:
    from passmgr.core.runner import Runner


class Slot:
    def __init__(
        self, cls: type[Pass], options: Any, plugin: str | None, context: Context, runner: Runner
    ) -> None:
        self.cls = cls
        self.name = cls.name
        self.plugin = plugin
        self.is_immutable = issubclass(cls, ImmutablePass)
        self.is_function_analysis = issubclass(cls, FunctionAnalysis)
        self.is_module_analysis = issubclass(cls, ModuleAnalysis)
        self.required: list[Slot] = []
        self.declared: dict[type[Pass] | str, Slot] = {}  # the same, by class and by name
        self.preserved: set[type[Pass]] = set()
        self.preserves_all = False
        self.preserves_cfg = False
        self.seconds = 0.0
        self.runs = 0
        self._runner = runner
        self.instance: Any = cls.__new__(cls)
        self.instance.options, self.instance.context, self.instance._host = options, context, self
        self.call("__init__", cls.__init__, self.instance)

    def __str__(self) -> str:
        kind = "analysis" if issubclass(self.cls, Analysis | ImmutablePass) else "pass"
        return f"{kind} '{self.name}'" + (f" of plugin '{self.plugin}'" if self.plugin else "")

    def preserves(self, analysis: Slot) -> bool:
        return (
            self.preserves_all
            or analysis.cls in self.preserved
            or (self.preserves_cfg and analysis.instance.cfg_only)
        )

    def logger(self) -> Logger:
        bound = {"pass": self.name}
        if self._runner.function is not None:
            bound["function"] = self._runner.function.name
        return Logger(bound)

    def result(self, analysis: type[Pass] | str, function: Function | None, take: bool) -> Any:
        wanted = self.declared.get(analysis)
        if wanted is None:
            name = getattr(analysis, "name", analysis)
            raise PassmgrError(
                f"{self} uses analysis '{name}' without declaring it."
                " Add it with usage.add_required in get_analysis_usage."
            )
        return self._runner.result(self, wanted, function, take)

    def call(self, phase: str, method: Callable[..., object], *arguments: object) -> None:
        """Call into the pass outside any function or module."""
        try:
            method(*arguments)
        except (Exception, SystemExit) as error:
            raise self.blamed(error, f"in {phase}", None)  # noqa: B904 - it sets the cause

    def blamed(self, error: BaseException, where: str, function: Function | None) -> PassmgrError:
        """The error to show for an exception that left this pass."""
        source = source_of(self.cls)
        if isinstance(error, ReadOnlyError):
            blamed = PassmgrError(
                f"{self} failed {where}: {locate(error, source)}: {error}."
                " Copy it, or use take_analysis to own it."
            )
        elif isinstance(error, PassmgrError):
            if function is not None and not _mentions(error.message, function.name):
                error.args = PassmgrError(f"in function '{function.name}': {error}").args
            return error
        else:
            blamed = PassmgrError(f"{self} failed {where}: {describe_exception(error, source)}")
        blamed.__cause__ = error
        return blamed


def _mentions(message: str, name: str) -> bool:
    # A bare word is not enough: functions have names such as `a` and `register`.
    name = re.escape(name)
    return re.search(rf"['\"`]{name}['\"`]|(^|function |@){name}(?![\w.])", message) is not None
