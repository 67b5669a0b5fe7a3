"""passmgr's public API; docs/api.md describes it. Each name is imported on first use."""

from __future__ import annotations

TYPE_CHECKING = False  # importing `typing` would slow every call of passmgr-cc
if TYPE_CHECKING:
    from typing import Any

    from passmgr.core.errors import PassmgrError
    from passmgr.core.hooks import InsertedStage, Target, hookimpl
    from passmgr.core.options import option
    from passmgr.core.passes import (
        AnalysisUsage,
        FunctionAnalysis,
        FunctionPass,
        ImmutablePass,
        ModuleAnalysis,
        ModulePass,
    )
    from passmgr.inspect.api import Log, LoggedFunction, open_log
    from passmgr.inspect.events import (
        AssignEvent,
        EnqueueEvent,
        Event,
        EvictEvent,
        QuestionEvent,
        SpillEvent,
        SplitEvent,
    )
    from passmgr.learn.learned import LearnedAdvisor
    from passmgr.learn.model import Model
    from passmgr.learn.testing import check_advisor
    from passmgr.learn.training_log import TrainingLog
    from passmgr.machine.editor import Editor
    from passmgr.machine.function import Block, MachineFunction
    from passmgr.machine.instruction import Instruction, Operand
    from passmgr.regalloc.advisor import Advisor
    from passmgr.regalloc.cost_features import COST_FEATURE_NAMES, COST_FEATURE_VERSION
    from passmgr.regalloc.features import FEATURE_NAMES, FEATURE_VERSION
    from passmgr.regalloc.views import Candidate, FunctionView, IntervalView

_MODULES = {
    "core.errors": ("PassmgrError",),
    "core.hooks": ("InsertedStage", "Target", "hookimpl"),
    "core.options": ("option",),
    "core.passes": (
        "AnalysisUsage",
        "FunctionAnalysis",
        "FunctionPass",
        "ImmutablePass",
        "ModuleAnalysis",
        "ModulePass",
    ),
    "inspect.api": ("Log", "LoggedFunction", "open_log"),
    "inspect.events": (
        "AssignEvent",
        "EnqueueEvent",
        "Event",
        "EvictEvent",
        "QuestionEvent",
        "SpillEvent",
        "SplitEvent",
    ),
    "learn.learned": ("LearnedAdvisor",),
    "learn.model": ("Model",),
    "learn.testing": ("check_advisor",),
    "learn.training_log": ("TrainingLog",),
    "machine.editor": ("Editor",),
    "machine.function": ("Block", "MachineFunction"),
    "machine.instruction": ("Instruction", "Operand"),
    "regalloc.advisor": ("Advisor",),
    "regalloc.cost_features": ("COST_FEATURE_NAMES", "COST_FEATURE_VERSION"),
    "regalloc.features": ("FEATURE_NAMES", "FEATURE_VERSION"),
    "regalloc.views": ("Candidate", "FunctionView", "IntervalView"),
}

__all__ = [
    "COST_FEATURE_NAMES",
    "COST_FEATURE_VERSION",
    "FEATURE_NAMES",
    "FEATURE_VERSION",
    "Advisor",
    "AnalysisUsage",
    "AssignEvent",
    "Block",
    "Candidate",
    "Editor",
    "EnqueueEvent",
    "Event",
    "EvictEvent",
    "FunctionAnalysis",
    "FunctionPass",
    "FunctionView",
    "ImmutablePass",
    "InsertedStage",
    "Instruction",
    "IntervalView",
    "LearnedAdvisor",
    "Log",
    "LoggedFunction",
    "MachineFunction",
    "Model",
    "ModuleAnalysis",
    "ModulePass",
    "Operand",
    "PassmgrError",
    "QuestionEvent",
    "SpillEvent",
    "SplitEvent",
    "Target",
    "TrainingLog",
    "check_advisor",
    "hookimpl",
    "open_log",
    "option",
]


def __getattr__(name: str) -> Any:
    from importlib import import_module

    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"passmgr.{module}"), name)
    raise AttributeError(f"module 'passmgr' has no attribute {name!r}")
