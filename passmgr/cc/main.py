"""The stand-ins' entry points.

Clang's driver says which jobs a command line means. If none of them generates code, clang itself
takes over. Otherwise the server carries them out or, where there is none, this process.
"""

from __future__ import annotations

import os
import signal
import stat
import sys

from passmgr.cc import caches
from passmgr.core.support.errors import PassmgrError, end_cleanly_when_signalled
from passmgr.llvm.jobs import Plan, ask_driver, remove_folder
from passmgr.llvm.toolchain import Toolchain, find_toolchain


def main_c() -> None:
    _stand_in("clang")


def main_cxx() -> None:
    _stand_in("clang++")


def _stand_in(name: str) -> None:
    words = sys.argv[1:]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, no tool's status can be read
    try:
        end_cleanly_when_signalled()
        words = [_readable_again(word) for word in words]
        toolchain = find_toolchain()
        driver = toolchain.tool(name)
        cache = caches.calling_cache()
        if cache and "-E" in words:
            caches.spoil_preprocessing(cache)
        plan = ask_driver(driver, words)
        if plan is None:
            _become(driver, words)
        elif cache == "ccache" and any(job.action for job in plan.jobs):
            remove_folder(plan.folder)
            caches.decline(plan.jobs[-1].located(plan.jobs[-1].output))
        else:
            _see_through(plan, toolchain)
    except (PassmgrError, OSError, KeyboardInterrupt) as error:
        from passmgr.core.support.failures import reporting_failures

        with reporting_failures():
            raise error from None


def _readable_again(word: str) -> str:
    """The driver reads a response file more than once, so a pipe is copied."""
    if not word.startswith("@") or not os.path.exists(word[1:]):
        return word
    if not stat.S_ISFIFO(os.stat(word[1:]).st_mode):
        return word
    copy = os.memfd_create("response", 0)
    with open(word[1:], "rb") as pipe, open(copy, "wb", closefd=False) as file:
        file.write(pipe.read())
    return f"@/dev/fd/{copy}"


def _see_through(plan: Plan, toolchain: Toolchain) -> None:
    from passmgr.cc.server.client import delegate

    try:
        status = delegate(plan, toolchain)
        if status is None:
            from passmgr.cc.build import carry_out

            _fill_closed_streams()
            sys.exit(carry_out(plan, toolchain))
    finally:
        remove_folder(plan.folder)
    if status < 0:  # make looks at how its child ended
        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status)  # this process has written nothing, and need not take Python apart


def _fill_closed_streams() -> None:
    """With the null device, which a worker has there too. Each gets the lowest free number."""
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            stream = open(os.devnull, "r+", errors="backslashreplace")  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)
            setattr(sys, f"__{name}__", stream)


def _become(driver: str, words: list[str]) -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(driver, [driver, *words])
