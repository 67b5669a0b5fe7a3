"""Compiles an advisor's model ahead of time, into a plugin that steers LLVM's greedy."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Final

from passmgr.advice.features import FEATURE_NAMES
from passmgr.core.manager.controls import RunControls
from passmgr.core.passes.names import LLVM
from passmgr.core.support.errors import UsageError
from passmgr.driver.request import PipelineChoice
from passmgr.driver.scheduling import make_manager
from passmgr.export.folder import library_of, require_exportable, write_export
from passmgr.learn.model import BIAS, IS_DEFAULT, Model
from passmgr.llvm.native import SOURCE, sources_in
from passmgr.llvm.toolchain import Toolchain

_MODEL_SOURCE: Final = """\
// A model, compiled by `passmgr export`. policy.cpp turns it into answers.

#define EXPORT_KIND "model"

#include "advisor.h"
#include "reach.h"

namespace passmgr {{

static RegisterTargetPassConfigCallback Steer([](TargetMachine &, PassManagerBase &Passes,
                                                 TargetPassConfig *Config) {{
  static char ReachID;
  Passes.add(new Reach(ReachID, *Config));
  auto Model = std::make_shared<ModelPolicy>();
{scorers}
  for (ImmutablePass *Advisor : createAdvisors(Model))
    Passes.add(Advisor);
}});

}} // namespace passmgr
"""


def export_advisor(
    choice: PipelineChoice, folder: Path, toolchain: Toolchain, is_strict: bool = False
) -> None:
    require_exportable(folder, toolchain)
    files = [*sources_in("advisor"), SOURCE / "pack" / "reach.h"]
    sources = {file.name: file.read_bytes() for file in files}
    sources["model.cpp"] = to_cpp(_model_of(choice)).encode()
    plugin = library_of(toolchain, "the plugin", sources)
    write_export(folder, toolchain, plugin, sources, is_strict=is_strict)


def _model_of(choice: PipelineChoice) -> Model:
    manager = make_manager(replace(choice, allocator=LLVM), None, RunControls())
    spec = manager.context.pipeline.advisor
    # A subclass may have answers of its own, which the model does not hold.
    if "model_to_export" not in vars(spec.advisor_class):
        raise UsageError(
            f"advisor '{spec.name}' is Python code, and only a model can be exported. Train one"
            " with `passmgr train --allocator llvm`, and use --advisor release --set model=FILE."
        )
    with manager:  # which refuses a model that LLVM cannot serve
        model: Model = spec.advisor_class.model_to_export(spec.options)
        return model


def to_cpp(model: Model) -> str:
    """Of the model, only numbers reach the code."""
    lines = [f"  Model->ByWeight = {'true' if model.by_weight else 'false'};"]
    for scorer, weights in model.weights.items():
        if scorer == "save_cost":
            lines.append(f"  static SaveCost ForAllFunctions({float(weights.get(BIAS, 0))!r});")
            continue
        lines.append(f"  Model->{scorer.capitalize()} = Scorer{{{{")
        lines += [f"      {float(weights.get(name, 0))!r}, // {name}" for name in FEATURE_NAMES]
        lines.append(f"  }}, {float(weights.get(IS_DEFAULT, 0))!r}}};")
    return _MODEL_SOURCE.format(scorers="\n".join(lines))
