"""The log of each object in PASSMGR_RECORD_DIR."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path

from passmgr.core.support.atomic import writing
from passmgr.driver.files import LOG_SUFFIX
from passmgr.llvm.jobs import Job, Plan
from passmgr.log.folder import RECORD_VARIABLE


def log_name(job: Job, plan: Plan) -> str:
    """A name of its own for each object, and the same one in the next build."""
    source, output = job.source, job.output
    if output.startswith(plan.folder):
        output = plan.jobs[-1].output  # the program that it is linked into
    paths = b"\0".join(os.fsencode(os.path.abspath(job.located(path))) for path in (source, output))
    stem = "stdin" if source == "-" else Path(source).stem[:48]
    return f"{stem}-{hashlib.sha256(paths).hexdigest()[:12]}"


def log_path(name: str) -> Path | None:
    folder = os.environ.get(RECORD_VARIABLE)
    if not folder:
        return None
    with writing(f"logs into {RECORD_VARIABLE}={folder}"):
        os.makedirs(folder, exist_ok=True)
    return Path(folder, name + LOG_SUFFIX)
