"""Runs the passes of the `ir` stage on the optimised module."""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace
from typing import Final

from passmgr.core.errors import PassmgrError
from passmgr.core.manager import PassManager
from passmgr.llvm.ir import IRModule
from passmgr.llvm.program import Program
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import Note
from passmgr.log.writer import LogWriter

STAGE: Final = "ir"


def run_ir_stage(
    manager: PassManager, toolchain: Toolchain, program: Program, log: LogWriter | None
) -> Program:
    with closing(IRModule(toolchain, program.data)) as module:
        changed = manager.run_module(STAGE, module, lambda name: _mark_pass(module, name))
        if log:
            _record_notes(module, log)
        if not changed:
            return program  # writing the module again would reorder its uses, and so the object
        if problem := module.problem():
            names = dict.fromkeys(event[1] for event in module.journal if event[0] == "pass")
            raise PassmgrError(f"the IR is invalid after {', '.join(names)}: {problem}")
        return replace(program, data=module.bitcode())


def _mark_pass(module: IRModule, name: str) -> None:
    module.journal.append(("pass", name))


def _record_notes(module: IRModule, log: LogWriter) -> None:
    author = ""
    for kind, *fields in module.journal:
        if kind == "pass":
            author = fields[0]
            continue
        function, text, details = fields
        log.note(Note(stage=STAGE, pass_name=author, function=function, text=text, details=details))
