"""Runs LLVM's code generator on a program, with the bridge at the place of allocation."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from passmgr.core.errors import UsageError
from passmgr.llvm.bridge_cache import ensure_bridge
from passmgr.llvm.process import ToolProcess
from passmgr.llvm.program import MIR, Program
from passmgr.llvm.toolchain import Toolchain

_FIRST_OBSERVABLE: Final = 22
_OBSERVED_PASSES: Final = "passmgr-snapshot,greedy,virtregrewriter,passmgr-tally"


def require_observable(toolchain: Toolchain, optimisation_level: str) -> None:
    if toolchain.major < _FIRST_OBSERVABLE:
        raise UsageError(
            f"--allocator llvm needs LLVM {_FIRST_OBSERVABLE}: in LLVM {toolchain.major} a plugin"
            " cannot watch the allocator."
        )
    if optimisation_level == "0":
        raise UsageError("--allocator llvm watches greedy, which LLVM does not run at -O0.")


@dataclass(frozen=True)
class CodeGenerator:
    toolchain: Toolchain
    program: Program
    workspace: Path
    suffix: str | None  # ".o", ".s", ".mir", or None for no output
    observe: bool = False  # LLVM allocates, and the bridge only watches
    opcodes: Sequence[str] = ()
    diagnostic_flags: Sequence[str] = ()

    @contextmanager
    def running(self) -> Iterator[ToolProcess]:
        """Start it. The caller answers all its messages, and may then read `output`."""
        # Through standard input, so that no path finds its way into the output.
        module = self.workspace / "module"
        module.write_bytes(self.program.data)
        settings = {"PASSMGR_BRIDGE_OPCODES": ",".join(self.opcodes)}
        if self.observe:
            settings["PASSMGR_BRIDGE_OBSERVE"] = "1"
        from_mir = self.program.format == MIR
        needs_emitting = from_mir and self.suffix in (".o", ".s")
        allocated = self.workspace / "allocated.mir" if needs_emitting else self.output
        command = self._allocate_mir(allocated) if from_mir else self._compile_bitcode()
        with ToolProcess(command, "in code generation", stdin=module, settings=settings) as tool:
            yield tool
        if needs_emitting:
            with ToolProcess(self._emit_mir(), "after allocation", stdin=allocated) as tool:
                tool.wait()

    @property
    def output(self) -> Path:
        return self.workspace / f"output{self.suffix or ''}"

    def _compile_bitcode(self) -> list[str]:
        options = [] if self.observe else ["-regalloc=passmgr", "-optimize-regalloc"]
        if self.suffix in (".mir", None):
            options.append("-stop-after=" + ("virtregrewriter" if self.observe else "passmgr"))
        action = {".o": ["-c"], None: ["-S", "-Xclang", "-emit-codegen-only"]}
        return [
            *(self.toolchain.tool("clang"), f"--target={self.program.triple}"),
            *(*self.program.flags.words(), *self.diagnostic_flags),
            *("-Qunused-arguments", "-Wno-override-module", "-Wno-unknown-warning-option"),
            *("-fno-crash-diagnostics", f"-fplugin={ensure_bridge(self.toolchain)}"),
            *(word for option in options for word in ("-mllvm", option)),
            *("-Xclang", "-disable-llvm-passes", *action.get(self.suffix, ["-S"])),
            *("-o", str(self.output), "-x", "ir", "-"),
        ]

    def _allocate_mir(self, allocated: Path) -> list[str]:
        passes = _OBSERVED_PASSES if self.observe else "passmgr"
        destination = str(allocated) if self.suffix else os.devnull
        return [*self._llc(), f"-run-pass={passes}", "-o", destination]

    def _emit_mir(self) -> list[str]:
        # In LLVM 19 this pass crashes on a function that was read from a file.
        workaround = ["-disable-postra-machine-licm"] if self.toolchain.major < 20 else []
        return [
            *(*self._llc(), "-start-after=virtregrewriter", *workaround),
            *(f"-filetype={'obj' if self.suffix == '.o' else 'asm'}", "-o", str(self.output)),
        ]

    def _llc(self) -> list[str]:
        return [
            *(self.toolchain.tool("llc"), f"-load={ensure_bridge(self.toolchain)}"),
            *(f"-mtriple={self.program.triple}", *self.program.flags.for_llc(), "-x", "mir"),
        ]
