"""Checks packs, link-time optimisation and `compare` on real projects.

Exits with 1 if an object has other bytes than it must, or a program fails its tests.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.release.builds import check_lto, check_pack
from benchmarks.release.edits import check_edits
from benchmarks.release.tools import Tools
from benchmarks.release.verdicts import check_verdicts
from benchmarks.support.arguments import common_parser, names_among, work_folder
from benchmarks.support.commands import BenchmarkError

_CHECKS: dict[str, Callable[[Tools, Path], None]] = {
    "pack": check_pack,
    "edits": check_edits,
    "lto": check_lto,
    "compare": check_verdicts,
}


def main() -> None:
    parser = common_parser("benchmarks.release", __doc__)
    parser.add_argument("--checks", type=names_among(_CHECKS), default=list(_CHECKS))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the builds")
    arguments = parser.parse_args()
    passmgr = Path(shutil.which(arguments.passmgr) or arguments.passmgr).absolute()
    os.environ["PASSMGR_LLVM"] = str(arguments.llvm)
    with work_folder(arguments.keep) as folder:
        for name in arguments.checks:
            (folder / name).mkdir()
            _CHECKS[name](Tools(passmgr, arguments.llvm, arguments.jobs), folder / name)


if __name__ == "__main__":
    try:
        main()
    except BenchmarkError as error:
        sys.exit(f"error: {error}")
