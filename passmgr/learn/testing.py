"""A check of any advisor, for its author's tests."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgpack

from passmgr.core.controls import RunControls
from passmgr.core.errors import PassmgrError
from passmgr.core.manager import PassManager
from passmgr.core.passes import Context
from passmgr.core.pipeline import AdvisorSpec
from passmgr.core.plugin import check_class
from passmgr.driver.request import PipelineChoice
from passmgr.driver.scheduling import make_manager
from passmgr.learn.corpus import read_corpus
from passmgr.log.reader import LogReader
from passmgr.log.recorded import RecordedFunction
from passmgr.machine.editor import Editor
from passmgr.machine.events import apply_event
from passmgr.machine.patch import encode_patch
from passmgr.regalloc.advisor import Advisor

_Result = tuple[bytes, bytes]  # the journal and the patch


def check_advisor(advisor: type[Advisor], *logs: str | os.PathLike[str], **options: Any) -> None:
    """Assert that on these logs, or folders of logs, the advisor's answers are legal, that they
    are the same in a second run, and that the run replays."""
    __tracebackhide__ = True
    try:
        spec = AdvisorSpec(check_class(advisor), advisor, advisor.Options(**options))
        if not logs:
            raise PassmgrError("give at least one log, such as passmgr_advisors.SAMPLE_LOGS.")
        for log in read_corpus([Path(each) for each in logs]).logs:
            context = make_manager(PipelineChoice(), log.triple, RunControls()).context
            context = replace(context, pipeline=replace(context.pipeline, advisor=spec))
            with LogReader(log.path) as reader:
                runs = _allocate(reader, context), _allocate(reader, context)
                for recorded, first, second in zip(reader.functions(), *runs, strict=True):
                    _compare(spec.name, recorded, first, second)
    except PassmgrError as error:
        raise AssertionError(error.message) from error


def _allocate(reader: LogReader, context: Context) -> list[_Result]:
    results = []
    with PassManager(context.pipeline, context.registry, target=context.target) as manager:
        for recorded in reader.functions():
            function = recorded.load()
            manager.run_function(function.stage, function)
            results.append((msgpack.packb(function.journal), encode_patch(function)))
    return results


def _compare(name: str, recorded: RecordedFunction, first: _Result, second: _Result) -> None:
    if first != second:
        raise PassmgrError(
            f"{recorded.place}: advisor '{name}' is not deterministic: a second run took another"
            " course. Seed any randomness from its options and the function's name."
        )
    twin = recorded.load()
    editor = Editor(twin)
    for event in msgpack.unpackb(first[0]):
        apply_event(editor, event)
    if encode_patch(twin) != first[1]:
        raise PassmgrError(
            f"{recorded.place}: the run with advisor '{name}' does not replay. It must change"
            " nothing, and only answer."
        )
