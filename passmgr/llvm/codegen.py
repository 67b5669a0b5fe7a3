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
from passmgr.llvm.program import MIR, NO_DEVICE_LIBRARY, Program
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
    remarks: str = ""  # the pass whose remarks the bridge sends

    @contextmanager
    def running(self) -> Iterator[ToolProcess]:
        """Start it. The caller answers all its messages, and may then read `output`."""
        # Through standard input, so that no path finds its way into the output.
        module = self.workspace / "module"
        module.write_bytes(self.program.data)
        from_mir, inserted = self.program.format == MIR, self.program.inserted
        settings = {
            "PASSMGR_BRIDGE_OPCODES": ",".join(self.opcodes),
            "PASSMGR_BRIDGE_REMARKS": self.remarks,
            "PASSMGR_BRIDGE_STAGES": inserted.for_bridge(from_mir),
        }
        if self.observe:
            settings["PASSMGR_BRIDGE_OBSERVE"] = "1"
        needs_emitting = from_mir and self._emits and not inserted.stages
        allocated = self.workspace / "allocated.mir" if needs_emitting else self.output
        if not from_mir:
            command = self._compile_bitcode()
        else:
            command = self._resume_mir() if inserted.allocates else self._allocate_mir(allocated)
        with ToolProcess(command, "in code generation", stdin=module, settings=settings) as tool:
            yield tool
        if needs_emitting:
            with ToolProcess(self._emit_mir(), "after allocation", stdin=allocated) as tool:
                tool.wait()

    @property
    def output(self) -> Path:
        return self.workspace / f"output{self.suffix or ''}"

    @property
    def _emits(self) -> bool:
        return self.suffix in (".o", ".s")

    def _llvm_options(self) -> list[str]:
        inserted = self.program.inserted
        if self.observe:
            options, last = [], "virtregrewriter"
        elif inserted.stages:
            options, last = [*inserted.llvm_options(), "-optimize-regalloc"], inserted.passes[-1]
        else:
            options, last = ["-regalloc=passmgr", "-optimize-regalloc"], "passmgr"
        return options if self._emits else [*options, f"-stop-after={last}"]

    def _compile_bitcode(self) -> list[str]:
        action = {".o": ["-c"], None: ["-S", "-Xclang", "-emit-codegen-only"]}
        return [
            *(self.toolchain.tool("clang"), f"--target={self.program.triple}"),
            *(*self.program.flags.words(), *self.diagnostic_flags, NO_DEVICE_LIBRARY),
            *("-Qunused-arguments", "-Wno-override-module", "-Wno-unknown-warning-option"),
            # Clang would take a place in the source for one in the bitcode, and quote that.
            *("-fno-caret-diagnostics", "-fno-show-source-location"),
            *("-fno-crash-diagnostics", f"-fplugin={ensure_bridge(self.toolchain)}"),
            *(word for option in self._llvm_options() for word in ("-mllvm", option)),
            *("-Xclang", "-disable-llvm-passes", *action.get(self.suffix, ["-S"])),
            *("-o", str(self.output), "-x", "ir", "-"),
        ]

    def _allocate_mir(self, allocated: Path) -> list[str]:
        own = ",".join(self.program.inserted.passes) or "passmgr"
        passes = _OBSERVED_PASSES if self.observe else own
        destination = str(allocated) if self.suffix else os.devnull
        return [*self._llc(), f"-run-pass={passes}", "-o", destination]

    def _resume_mir(self) -> list[str]:
        """LLVM has passes of its own between inserted stages, so its pipeline runs from there."""
        return [
            *(*self._llc(), f"-start-before={self.program.inserted.mir_start}"),
            *(*self._llvm_options(), f"-filetype={'obj' if self.suffix == '.o' else 'asm'}"),
            *("-o", str(self.output) if self.suffix else os.devnull),
        ]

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
