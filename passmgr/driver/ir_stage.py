"""Runs the passes of the IR stages: one inside LLVM's optimiser, and one after it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from itertools import pairwise

from passmgr.core.manager.manager import PassManager
from passmgr.core.support.errors import PassmgrError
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
        starts: list[tuple[str, int]] = []  # each pass, and how many notes came before it
        changed = manager.run_module(
            stage, module, lambda name: starts.append((name, len(module.notes)))
        )
        for (name, first), (_, end) in pairwise([*starts, ("", len(module.notes))]):
            for function, text, details in module.notes[first:end]:
                note = Note(
                    stage=stage, pass_name=name, function=function, text=text, details=details
                )
                if on_note:
                    on_note(note)
        # The C API counts no edits, and a pass may have returned False by mistake.
        if not changed and bitcode.startswith(BITCODE_MAGIC) and str(module) == before:
            return None  # writing the module again would reorder its uses, and so the object
        if problem := module.problem():
            names = dict.fromkeys(name for name, _ in starts)
            raise PassmgrError(f"the IR is invalid after {', '.join(names)}: {problem}")
        return module.bitcode()
