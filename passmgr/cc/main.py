"""The stand-ins' entry points.

Clang's driver says which jobs a command line means. If none of them generates code, clang itself
takes over. Builds make many such calls, so that way imports as little as it can.
"""

from __future__ import annotations

import os
import sys

from passmgr.cc.jobs import ask_driver
from passmgr.core.errors import PassmgrError
from passmgr.llvm.toolchain import find_toolchain


def main_c() -> None:
    _stand_in("clang")


def main_cxx() -> None:
    _stand_in("clang++")


def _stand_in(name: str) -> None:
    words = sys.argv[1:]
    try:
        toolchain = find_toolchain()
        driver = toolchain.tool(name)
        plan = ask_driver(driver, words)
        if plan is None:
            _become(driver, words)
        else:
            from passmgr.cc.build import carry_out

            sys.exit(carry_out(plan, toolchain, words))
    except (PassmgrError, OSError, KeyboardInterrupt) as error:
        from passmgr.core.failures import reporting_failures

        with reporting_failures():
            raise error from None


def _become(driver: str, words: list[str]) -> None:
    import signal

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(driver, [driver, *words])
