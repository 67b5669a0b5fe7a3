"""Runs the passes of the IR stages: one inside LLVM's optimiser, and one after it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing

from passmgr.core.errors import PassmgrError
from passmgr.core.manager import PassManager
from passmgr.llvm.ir import IRModule
from passmgr.llvm.program import BITCODE_MAGIC
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import Note


def run_ir_stage(
    manager: PassManager,
    stage: str,
    toolchain: Toolchain,
    on_note: Callable[[Note], object] | None,
    bitcode: bytes,
) -> bytes | None:
    """Return the new bitcode, or None if no pass changed it."""
    with closing(IRModule(toolchain, bitcode)) as module:
        before = str(module)
        changed = manager.run_module(stage, module, lambda name: _mark_pass(module, name))
        if on_note:
            for note in _notes(module, stage):
                on_note(note)
        # The C API counts no edits, and a pass may have returned False by mistake.
        if not changed and bitcode.startswith(BITCODE_MAGIC) and str(module) == before:
            return None  # writing the module again would reorder its uses, and so the object
        if problem := module.problem():
            names = dict.fromkeys(event[1] for event in module.journal if event[0] == "pass")
            raise PassmgrError(f"the IR is invalid after {', '.join(names)}: {problem}")
        return module.bitcode()


def _mark_pass(module: IRModule, name: str) -> None:
    module.journal.append(("pass", name))


def _notes(module: IRModule, stage: str) -> Iterator[Note]:
    author = ""
    for kind, *fields in module.journal:
        if kind == "pass":
            author = fields[0]
            continue
        function, text, details = fields
        yield Note(stage=stage, pass_name=author, function=function, text=text, details=details)
