"""The log of each object in PASSMGR_RECORD_DIR."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from passmgr.cc.jobs import Job, Plan
from passmgr.core.atomic import cannot_write, move_into_place
from passmgr.driver.files import LOG_SUFFIX
from passmgr.log.folder import RECORD_VARIABLE


def log_name(job: Job, plan: Plan) -> str:
    """A name of its own for each object, and the same one in the next build."""
    source, output = job.source, job.output
    if output.startswith(plan.folder):
        output = plan.jobs[-1].output  # the program that it is linked into
    paths = b"\0".join(os.fsencode(os.path.abspath(job.located(path))) for path in (source, output))
    stem = "stdin" if source == "-" else Path(source).stem[:48]
    return f"{stem}-{hashlib.sha256(paths).hexdigest()[:12]}"


@contextmanager
def log_path(name: str) -> Iterator[Path | None]:
    """Where to record. The log gets its name if the block succeeds.

    So two calls that write one output, such as /dev/null, do not write one file, and the log of a
    failed compile does not spoil the folder.
    """
    folder = os.environ.get(RECORD_VARIABLE)
    if not folder:
        yield None
        return
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise cannot_write(f"logs into {RECORD_VARIABLE}={folder}", error) from None
    growing = Path(folder, f"{name}.{os.urandom(4).hex()}{LOG_SUFFIX}.partial")
    yield growing
    move_into_place(growing, Path(folder, name + LOG_SUFFIX))
