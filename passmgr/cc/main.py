"""The stand-ins' entry points.

Clang's driver says which jobs a command line means. If none of them generates code, clang itself
takes over. Otherwise the server carries them out or, where there is none, this process. Once a
server runs, it asks the driver too, and this process imports next to nothing.
"""

import os
import stat
import sys

from passmgr.cc.caches import keep_out_of_caches
from passmgr.cc.server.client import Call, delegate
from passmgr.core.support.errors import PassmgrError, end_cleanly_when_signalled
from passmgr.core.support.inheritance import fill_closed_streams, signal
from passmgr.core.support.scratch import ScratchFolder


def main_c() -> None:
    _stand_in("clang")


def main_cxx() -> None:
    _stand_in("clang++")


def _stand_in(name: str) -> None:
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, no tool's status can be read
    try:
        end_cleanly_when_signalled()
        words = [_readable_again(word) for word in sys.argv[1:]]
        keep_out_of_caches(words)
        with ScratchFolder() as folder:
            call = Call(name, words, folder)
            outcome = delegate(call)
            if outcome is None:
                outcome = _without_running_server(call)
        if "-c" not in words:
            _look_at_rules(words, outcome)
        if isinstance(outcome, str):
            _become(outcome, words)
        elif outcome < 0:  # make looks at how its child ended
            signal.signal(-outcome, signal.SIG_DFL)
            signal.raise_signal(-outcome)
        else:
            os._exit(outcome)  # this process has written nothing, and need not take Python apart
    except (PassmgrError, OSError, KeyboardInterrupt) as error:
        from passmgr.core.support.failures import reporting_failures

        with reporting_failures():
            raise error from None


def _look_at_rules(words: list[str], outcome: int | str) -> None:
    if os.environ.get("PASSMGR_PIPELINE") and (isinstance(outcome, str) or outcome == 0):
        from passmgr.cc.rule_ledger import warn_at_link

        warn_at_link(words)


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


def _without_running_server(call: Call) -> int | str:
    """The exit status, or the driver that is to take over."""
    from passmgr.llvm.jobs import ask_driver
    from passmgr.llvm.toolchain import find_toolchain

    toolchain = find_toolchain()
    plan = ask_driver(toolchain.tool(call.driver), call.words, call.folder)
    if plan is None:
        return toolchain.tool(call.driver)
    triple = plan.jobs[0].value_of("-triple") or toolchain.default_triple
    outcome = delegate(call, starting=(toolchain.folder, triple))
    if outcome is not None:
        return outcome
    from passmgr.cc.build import carry_out

    fill_closed_streams()
    status = carry_out(plan, toolchain)
    _look_at_rules(call.words, status)
    sys.exit(status)  # plugins may count on exit handlers


def _become(driver: str, words: list[str]) -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(driver, [driver, *words])
