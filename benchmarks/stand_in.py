"""passmgr-cc behind the interface of the other compilers."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from benchmarks.commands import DEFAULT_TIME_LIMIT
from benchmarks.compilers import COMMON_FLAGS, Passmgr, log_of


class StandIn(Passmgr):
    """Records beside the object. It takes no options of `passmgr run`."""

    def command(self, source: Path, output: Path, flags: Sequence[str]) -> list[str]:
        return [
            *("env", f"PASSMGR_RECORD_DIR={output.parent}", f"PASSMGR_LLVM={self.llvm}"),
            *(f"{self.executable}-cc", f"--target={self.target.triple}", *COMMON_FLAGS),
            *(*flags, *self.clang_flags, "-c", str(source), "-o", str(output)),
        ]

    def require_same_replay(
        self, objects: Sequence[Path], time_limit: float = DEFAULT_TIME_LIMIT
    ) -> None:
        for each in objects:
            (log,) = each.parent.glob(f"{each.stem}-*.pmlog")
            log.rename(log_of(each))
        super().require_same_replay(objects, time_limit)
