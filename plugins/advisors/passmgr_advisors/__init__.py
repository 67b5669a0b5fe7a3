"""The advisors that come with passmgr."""

from __future__ import annotations

import passmgr
from passmgr_advisors.default import DefaultAdvisor

__all__ = ["DefaultAdvisor"]


@passmgr.hookimpl
def passmgr_advisors() -> list[type[passmgr.Advisor]]:
    return [DefaultAdvisor]
