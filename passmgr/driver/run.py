"""A run: from a source file or a log, through the pipeline, to an output and a new log."""

from __future__ import annotations

from contextlib import ExitStack, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from passmgr.core.atomic import atomic_output
from passmgr.core.diagnostics import get_logger
from passmgr.core.errors import UsageError
from passmgr.core.manager import PassManager
from passmgr.core.names import IR_STAGES
from passmgr.driver.allocation import Allocation
from passmgr.driver.embedded import embedded_program
from passmgr.driver.files import FINISHED_SUFFIXES, LOG_SUFFIX, check_files, temporary_folder
from passmgr.driver.generation import Generation
from passmgr.driver.inputs import Source
from passmgr.driver.recording import header_for, recording
from passmgr.driver.request import RunRequest
from passmgr.driver.resume import Start
from passmgr.driver.scheduling import inserted_stages, make_manager, stops_early
from passmgr.driver.summary import RunSummary
from passmgr.driver.triggers import always_runs, is_triggered, must_stay_text
from passmgr.llvm.codegen import require_observable
from passmgr.llvm.program import BitcodeEditor, Program
from passmgr.log.format import Module, digest
from passmgr.log.reader import LogReader
from passmgr.log.writer import LogWriter


def run(request: RunRequest) -> RunSummary:
    check_files(request.input, request.output, request.record)
    with ExitStack() as cleanup:
        if LOG_SUFFIX in Path(request.input).suffixes[-2:]:  # LOG.pmlog.partial too
            return _Run(request, cleanup).on_log(cleanup.enter_context(LogReader(request.input)))
        return _Run(request, cleanup).on_source(Source.of(request))


def run_source(request: RunRequest, source: Source) -> RunSummary:
    """A run on a source that the caller has worked out, and whose files it has checked."""
    with ExitStack() as cleanup:
        return _Run(request, cleanup).on_source(source)


class _Run:
    def __init__(self, request: RunRequest, cleanup: ExitStack) -> None:
        self._request = request
        self._cleanup = cleanup
        self._manager: PassManager | None = None  # none when LLVM allocates
        self._log: LogWriter | None = None
        self._summary = RunSummary("llvm")

    def on_source(self, source: Source) -> RunSummary:
        request = self._request
        if request.llvm_allocates:
            require_observable(source.toolchain, source.flags.level)
        self._schedule(source.triple, has_ir=not source.is_mir)
        inserted = inserted_stages(self._manager, source.toolchain)
        self._open_log(source.toolchain.version, source.triple, Path(source.name).name)
        workspace = self._cleanup.enter_context(temporary_folder())
        with self._manager or nullcontext():
            program = replace(self._compile(source, workspace), inserted=inserted)
            self._embed(program)
            generation = Generation(request, source.toolchain, program, workspace, self._log)
            output = generation.run(self._allocation(), self._summary, source.flags)
        return self._finish(output)

    def on_log(self, old: LogReader) -> RunSummary:
        request, header = self._request, old.header
        if request.clang_flags or request.cpu or request.triple not in (None, header.triple):
            raise UsageError("a log fixes its target, CPU and clang flags. Leave them out.")
        if old.damages():
            old.require_whole("`passmgr replay --partial` goes through those.")
        if problem := old.problem():
            get_logger().warning(f"it may lack some functions: {problem}")
        self._schedule(header.triple, has_ir=False)
        if request.output is None and self._manager is not None:
            self._open_derived_log(old, header.llvm_version)
            with self._manager:
                self._allocate_recorded(old, self._manager)
            return self._finish(None)

        toolchain, program = embedded_program(old, request.llvm, request.trust_log)
        if request.llvm_allocates:
            require_observable(toolchain, program.flags.level)
        program = replace(program, inserted=inserted_stages(self._manager, toolchain))
        self._open_derived_log(old, toolchain.version)
        self._embed(program)
        workspace = self._cleanup.enter_context(temporary_folder())
        with self._manager or nullcontext():
            generation = Generation(request, toolchain, program, workspace, self._log, old)
            output = generation.run(self._allocation(), self._summary, program.flags)
        return self._finish(output)

    def _schedule(self, triple: str, *, has_ir: bool) -> None:
        request = self._request
        if request.llvm_allocates:
            return
        manager = self._manager = make_manager(request.pipeline, triple, request.controls)
        self._summary.allocator = manager.context.pipeline.name
        if stops_early(manager) and request.suffix in FINISHED_SUFFIXES:
            raise UsageError(
                f"a run that stops early cannot write '{request.output}'."
                " Write a .mir file, or only a log with --record."
            )
        if manager.context.target:
            self._summary.left_to_llvm = list(manager.context.target.left_to_llvm)
        for stage in IR_STAGES:
            if always_runs(manager.context.pipeline, stage) and not has_ir:
                get_logger().warning(
                    f"{request.input} is past the stage '{stage}', whose passes do not run"
                )

    def _compile(self, source: Source, workspace: Path) -> Program:
        """Take the source through LLVM's optimiser and the IR stages."""
        pipeline = self._manager.context.pipeline if self._manager else None
        if pipeline and must_stay_text(pipeline, source.name):
            source = replace(source, as_text=True)
        early, late = IR_STAGES
        program = source.compile(self._request.output, workspace, self._ir_stage(early, source))
        has_work = pipeline and (
            source.as_text or always_runs(pipeline, late) or is_triggered(pipeline, program.data)
        )
        editor = self._ir_stage(late, source) if has_work else None
        edited = editor(program.data) if editor else None
        return replace(program, data=edited) if edited else program

    def _ir_stage(self, stage: str, source: Source) -> BitcodeEditor | None:
        if not self._manager or stage not in self._manager.stages or source.is_mir:
            return None
        from passmgr.driver.ir_stage import run_ir_stage

        on_note = self._log.note if self._log else None
        return partial(run_ir_stage, self._manager, stage, source.toolchain, on_note)

    def _allocation(self) -> Allocation | None:
        if self._manager is None:
            return None
        must_finish = self._request.suffix in FINISHED_SUFFIXES
        return Allocation(self._manager, self._log, self._summary, must_finish)

    def _allocate_recorded(self, old: LogReader, manager: PassManager) -> None:
        if self._log:
            self._log.copy_descriptions(old)
            if module := old.module():
                self._log.module(replace(module, output_kind=""))
        if len({entry.stage for entry in old.entries}) > 1:
            get_logger().warning("without -o, each stage is allocated alone, from its snapshot")
        allocation = Allocation(manager, self._log, self._summary, must_finish=False)
        start = Start(manager.context, self._request.controls)
        for recorded in old.functions():
            allocation.patch_for(recorded.snapshot_bytes, start.resume(recorded))

    def _open_derived_log(self, old: LogReader, llvm_version: str) -> None:
        derived = {"command": "run", "log": Path(old.path).name}
        self._open_log(llvm_version, old.header.triple, old.header.input, derived=derived)
        if self._log:
            for note in old.notes():
                self._log.note(note)

    def _open_log(self, llvm_version: str, triple: str, input: str, **fields: object) -> None:
        request, manager = self._request, self._manager
        if request.record is None:
            return
        fields["stopped_early"] = request.suffix == ".ll" or bool(manager and stops_early(manager))
        header = header_for(
            manager, llvm_version=llvm_version, triple=triple, input=input, **fields
        )
        self._log = self._cleanup.enter_context(recording(request.record, header))

    def _embed(self, program: Program) -> None:
        if self._log:
            flags, suffix = program.flags.words(), self._request.suffix or ""
            self._log.module(
                Module(
                    kind=program.format,
                    data=program.data,
                    flags=flags,
                    output_kind=suffix,
                    stages=program.inserted.for_log(),
                )
            )

    def _finish(self, output: bytes | None) -> RunSummary:
        path = self._request.output
        if path is None or output is None:
            if self._log:
                self._log.finish()
        else:
            with atomic_output(path) as unfinished:  # it appears only if the log is whole
                unfinished.write_bytes(output)
                if self._log:
                    self._log.finish(digest(output))
        if self._manager:
            self._summary.timings = self._manager.timings()
        return self._summary
