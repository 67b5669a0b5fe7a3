"""A user's command as the test of a bisection. Its status is read as by `git bisect run`."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from passmgr.core.support.atomic import write_atomically
from passmgr.core.support.errors import PassmgrError
from passmgr.log.folder import OBJECTS_VARIABLE, RECORD_VARIABLE

_SKIP = 125
_STANDARD_ERROR = 2


@dataclass
class CommandTest:
    """The command finds the object, or a folder of them, at `path`, `{}` and `$PASSMGR_OBJECT`."""

    words: Sequence[str]
    path: Path
    builds: int = 0

    def __call__(self, content: bytes) -> bool | None:
        write_atomically(self.path, content)
        return self.run()

    def run(self) -> bool | None:
        place = str(self.path.absolute())
        settings = {"PASSMGR_OBJECT": place}
        if self.path.is_dir():  # a build takes its objects from there, and leaves the logs alone
            settings |= {OBJECTS_VARIABLE: place, RECORD_VARIABLE: ""}
        try:
            status = subprocess.run(
                [word.replace("{}", place) for word in self.words],
                env=os.environ | settings,
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                check=False,
            ).returncode
        except OSError as error:
            raise PassmgrError(f"cannot run '{self.words[0]}': {error.strerror}") from None
        if not 0 <= status < 128:
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
            raise PassmgrError(
                f"'{self.words[0]}' {ending}, which stops the search, as in `git bisect run`."
                " If that means a bad build, end the command with `|| exit 1`."
            )
        self.builds += 1
        verdict = {0: "good", _SKIP: "skipped"}.get(status, "bad")
        print(f"passmgr: build {self.builds} is {verdict}", file=sys.stderr)
        return None if status == _SKIP else status == 0
