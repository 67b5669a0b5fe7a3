"""The advisors that come with passmgr."""

from __future__ import annotations

from pathlib import Path

import passmgr
from passmgr_advisors.default import DefaultAdvisor
from passmgr_advisors.development import DevelopmentAdvisor
from passmgr_advisors.release import ReleaseAdvisor

__all__ = ["SAMPLE_LOGS", "DefaultAdvisor", "DevelopmentAdvisor", "ReleaseAdvisor"]

SAMPLE_LOGS = Path(__file__).parent / "samples"  # a few functions that spill, for tests


@passmgr.hookimpl
def passmgr_advisors() -> list[type[passmgr.Advisor]]:
    return [DefaultAdvisor, DevelopmentAdvisor, ReleaseAdvisor]
