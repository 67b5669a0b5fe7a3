"""Takes each machine function through the pipeline, and into the log and the summary."""

from __future__ import annotations

from passmgr.core.diagnostics import get_logger
from passmgr.core.errors import PassmgrError
from passmgr.core.manager import PassManager
from passmgr.driver.audit import Audit, outside_passes
from passmgr.driver.summary import RunSummary
from passmgr.log.writer import LogWriter
from passmgr.machine.editor import EditError
from passmgr.machine.function import MachineFunction
from passmgr.machine.patch import encode_patch


class Allocation:
    def __init__(
        self, manager: PassManager, log: LogWriter | None, summary: RunSummary, must_finish: bool
    ) -> None:
        self.manager = manager
        self._log = log
        self._summary = summary
        self._must_finish = must_finish
        self._outside_passes = outside_passes(manager.context.pipeline)
        self._missing_passes = _missing_passes(manager) if must_finish else []

    def patch_for(self, snapshot: bytes, function: MachineFunction) -> bytes:
        """Run the function's stage. The function is used up."""
        get_logger().info("allocating", function=function.name, stage=function.stage)
        patch = None
        try:
            patch = self._run_passes(snapshot, function)
        finally:
            if self._log:
                self._log.function(snapshot, function, patch)
        self._summary.add(function, allocated=function.rewritten)
        function.release()
        return patch

    def _run_passes(self, snapshot: bytes, function: MachineFunction) -> bytes:
        self._require_passes(function)
        audit = Audit(function, self._outside_passes)
        self.manager.run_function(function.stage, function, audit.pass_starts)
        audit.pass_ended()
        if self._must_finish and function.allocates and not function.rewritten:
            raise PassmgrError(
                f"pipeline '{self.manager.context.pipeline.name}' leaves virtual registers in"
                f" function '{function.name}', so LLVM cannot emit it. It needs an allocator and"
                " then virtregrewriter; or write a .mir file."
            )
        try:
            patch = encode_patch(function)
        except EditError as error:
            raise PassmgrError(f"in function '{function.name}': {error}") from error
        audit.prove(snapshot, patch)
        return patch

    def _require_passes(self, function: MachineFunction) -> None:
        for class_name, pass_name in self._missing_passes:
            if function.registers.class_named(class_name).id in function.classes:
                raise PassmgrError(
                    f"function '{function.name}' has registers of class {class_name}, which need"
                    f" the pass {pass_name}. Add it to pipeline"
                    f" '{self.manager.context.pipeline.name}'."
                )


def _missing_passes(manager: PassManager) -> list[tuple[str, str]]:
    context = manager.context
    present = {spec.name for specs in context.pipeline.stages.values() for spec in specs}
    needed = context.target.class_passes if context.target else ()
    return [(class_name, name) for class_name, name in needed if name not in present]
