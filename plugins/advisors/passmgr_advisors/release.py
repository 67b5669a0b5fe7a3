"""The release mode: a trained model as plain code."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import passmgr
from passmgr_advisors import release_model
from passmgr_advisors.default import DefaultAdvisor


@dataclass(frozen=True)
class ReleaseOptions:
    model: Path | None = passmgr.option(None, help="Compile this in place of the shipped model.")


class ReleaseAdvisor(passmgr.LearnedAdvisor, DefaultAdvisor):
    """Follows the trained model that comes with passmgr."""

    name = "release"
    Options = ReleaseOptions
    feature_version = release_model.FEATURE_VERSION

    def __init__(self, function: passmgr.FunctionView, options: ReleaseOptions) -> None:
        super().__init__(function, options)
        self.policy = self.shared

    @classmethod
    def do_initialization(cls, options: ReleaseOptions) -> Any:
        return passmgr.Model.load(options.model).compile() if options.model else release_model
