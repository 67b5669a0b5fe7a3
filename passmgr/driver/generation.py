"""The part of a run in which LLVM generates code and hands over each function."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from passmgr.core.diagnostics import get_logger
from passmgr.core.errors import PassmgrError
from passmgr.core.hooks import Target
from passmgr.core.manager import PassManager
from passmgr.driver.allocation import Allocation
from passmgr.driver.conversation import Conversation, Handover
from passmgr.driver.files import FINISHED_SUFFIXES
from passmgr.driver.pairing import Records
from passmgr.driver.request import RunRequest
from passmgr.driver.resume import Start
from passmgr.driver.summary import RunSummary
from passmgr.llvm.codegen import CodeGenerator
from passmgr.llvm.flags import ClangFlags
from passmgr.llvm.process import ToolProcess
from passmgr.llvm.program import MIR, Program, ir_text
from passmgr.llvm.toolchain import Toolchain
from passmgr.log.format import EMITTED, Note
from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter
from passmgr.machine.patch import encode_patch


@dataclass(frozen=True)
class Generation:
    request: RunRequest
    toolchain: Toolchain
    program: Program
    workspace: Path
    log: LogWriter | None
    old: LogReader | None = None  # the log that the program comes from

    def run(
        self, allocation: Allocation | None, summary: RunSummary, flags: ClangFlags
    ) -> bytes | None:
        """Return the output. With no `allocation`, LLVM allocates."""
        suffix = self.request.suffix
        if suffix == ".ll":
            return ir_text(self.toolchain, self.program, self.request.input)
        if self.program.format == MIR and suffix in FINISHED_SUFFIXES:
            get_logger().warning(
                "a .mir file lacks some of LLVM's state, so code built from one can be wrong;"
                " build programs from source or IR"
            )
        target = allocation.manager.context.target if allocation else None
        generator = CodeGenerator(
            *(self.toolchain, self.program, self.workspace, suffix),
            observe=allocation is None,
            opcodes=allocation.manager.opcodes if allocation else (),
            diagnostic_flags=flags.diagnostic_words(),
            remarks=target.usage_remarks if target else "",
        )
        with generator.running() as tool:
            if allocation:
                conversation = Conversation(tool, self.log)
                self._allocate(conversation, tool, allocation)
                if target:
                    self._note_emitted_usage(conversation.remarks, target, summary)
            else:
                self._watch(tool, summary)
        if not summary.functions:
            self._require_no_functions()
        return generator.output.read_bytes() if suffix else None

    def _allocate(
        self, conversation: Conversation, tool: ToolProcess, allocation: Allocation
    ) -> None:
        manager = allocation.manager
        records = self.old and Records(self.old, Start(manager.context, self.request.controls))
        for handover in conversation.functions():
            if records:
                function = records.starting_point(handover)
            else:
                _require_known_target(handover, manager)
                function = handover.load()
            tool.answer(allocation.patch_for(handover.snapshot, function))

    def _note_emitted_usage(
        self, remarks: dict[str, dict[str, str]], target: Target, summary: RunSummary
    ) -> None:
        """A figure that depends on another module comes as a formula, and is left out."""
        for function, usage in summary.usage.items():
            told = remarks.get(function, {})
            final = {
                name: int(told[key])
                for key, name in target.usage_names
                if told.get(key, "").isdecimal()
            }
            usage.update(final)
            if final and self.log:
                self.log.note(
                    Note(
                        stage=EMITTED,
                        pass_name=target.usage_remarks,
                        function=function,
                        text="usage",
                        details=final,
                    )
                )

    def _watch(self, tool: ToolProcess, summary: RunSummary) -> None:
        for snapshot, function in Conversation(tool, self.log).watched_functions():
            if self.log:
                self.log.function(snapshot, function, encode_patch(function))
            summary.add(function, allocated=True)
            function.release()

    def _require_no_functions(self) -> None:
        """All functions take the same way through LLVM, so either all reach us or none."""
        text = self.program.data
        if self.program.format != MIR:
            text = ir_text(self.toolchain, self.program, self.request.input)
        if re.search(rb"^\s*define (?!available_externally)", text, re.MULTILINE):
            raise PassmgrError(
                f"LLVM handed over no function of {self.request.input}: for"
                f" '{self.program.triple}' it has no allocator that passmgr can replace."
            )


def _require_known_target(handover: Handover, manager: PassManager) -> None:
    """A flag such as -m32 changes the triple after the pipeline is chosen."""
    triple, target = handover.convention.registers.triple, manager.context.target
    if target and not target.serves(triple):
        raise PassmgrError(
            f"the flags make clang compile for '{triple}', but the pipeline was chosen for"
            f" {target.name}. Give that triple as --target."
        )
