"""An advisor or pipeline that is to be measured, in a form that can be sent to a worker."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from passmgr.core.manager.controls import RunControls
from passmgr.core.passes.names import LLVM
from passmgr.core.pipeline.resolved import Pipeline
from passmgr.driver.request import PipelineChoice
from passmgr.driver.scheduling import make_manager
from passmgr.log.format import digest


@dataclass(frozen=True)
class Compiler:
    """How the programs of logs are compiled, where LLVM allocates."""

    llvm: str | None = None
    trusts_logs: bool = False


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to build a pipeline."""

    pipeline: str  # as JSON
    plugin_files: tuple[Path, ...]
    stamp: str  # changes with the code and the files that the pipeline uses
    compiler: Compiler | None  # if LLVM allocates


@dataclass(frozen=True)
class Contender:
    name: str
    pipelines: Mapping[str, Pipeline]  # by triple
    recipes: Mapping[str, Recipe]

    @property
    def steers_llvm(self) -> bool:
        return any(recipe.compiler for recipe in self.recipes.values())


def contender_for(
    name: str, choice: PipelineChoice, triples: Sequence[str], compiler: Compiler | None = None
) -> Contender:
    pipelines = {
        triple: make_manager(choice, triple, RunControls()).context.pipeline for triple in triples
    }
    recipes = {
        triple: recipe_for(pipeline, choice.plugin_files, compiler)
        for triple, pipeline in pipelines.items()
    }
    return Contender(name, pipelines, recipes)


def recipe_for(
    pipeline: Pipeline, plugin_files: Sequence[Path], compiler: Compiler | None = None
) -> Recipe:
    files = tuple(path.absolute() for path in plugin_files)
    return Recipe(
        *(json.dumps(pipeline.to_data()), files, _stamp(pipeline, files)),
        (compiler or Compiler()) if pipeline.allocator == LLVM else None,
    )


def _stamp(pipeline: Pipeline, plugin_files: Sequence[Path]) -> str:
    passes = [spec for specs in pipeline.stages.values() for spec in specs]
    classes = [spec.pass_class for spec in passes]
    classes += [spec.advisor_class for spec in pipeline.advisors]
    packages = {base.__module__.partition(".")[0] for cls in classes for base in cls.__mro__}
    files = {*plugin_files, *(file for package in packages for file in _code_of(package))}
    specs: list[Any] = [*passes, *pipeline.advisors]
    for spec in specs:
        values = (getattr(spec.options, field.name) for field in fields(spec.options))
        files.update(value for value in values if isinstance(value, Path) and value.is_file())
    states = [(str(file), file.stat().st_mtime_ns, file.stat().st_size) for file in sorted(files)]
    return digest(json.dumps(states).encode())


def _code_of(package: str) -> Iterator[Path]:
    module = sys.modules.get(package)
    for folder in getattr(module, "__path__", ()):
        yield from (file for file in Path(folder).rglob("*.py") if file.is_file())
    if (file := getattr(module, "__file__", None)) and Path(file).is_file():
        yield Path(file)
