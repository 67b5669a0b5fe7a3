"""Keeps the stand-ins' calls out of compiler caches.

A cache knows nothing of the pipeline, the advisor or the log, and on a hit it runs no compiler.
So no call may ever be stored.
"""

from __future__ import annotations

import os

from passmgr.core.support.errors import PassmgrError

_MAX_WRAPPERS = 4  # such as shell scripts, between the cache and this process


def keep_out_of_caches(words: list[str]) -> None:
    """A process may have a cache's name and be something else, so no output is ever touched."""
    child, parent = os.getpid(), os.getppid()
    for _ in range(_MAX_WRAPPERS + 1):
        try:
            with open(f"/proc/{parent}/stat", "rb", buffering=0) as status:
                grandparent = int(status.read().rpartition(b")")[2].split()[1])
            name = os.path.basename(os.readlink(f"/proc/{parent}/exe"))
        except OSError:
            return
        if name == "sccache" and "-E" in words:
            _spoil_preprocessing()
        elif name.startswith("ccache"):
            _hand_back_to_ccache(child)
        child, parent = parent, grandparent


def _spoil_preprocessing() -> None:
    """sccache makes its key of this output. It gets a header that never was, nor will be again."""
    os.write(1, b'# 1 "/passmgr-uncached-%s.h"\n' % os.urandom(16).hex().encode())


def _hand_back_to_ccache(its_child: int) -> None:
    """In every mode, ccache collects the messages of a call that it may store in temporary files.

    If those are gone, it gives the call up, and runs the command again in its own place.
    """
    streams = [os.path.realpath(f"/proc/{its_child}/fd/{number}") for number in (1, 2)]
    if collecting := [path for path in streams if _is_ccaches(path)]:
        for path in collecting:
            os.unlink(path)
        os._exit(1)
    if "CCACHE_DISABLE" in os.environ:  # which the real one sets for its compiler
        raise PassmgrError(
            "ccache may store this call, since its messages are redirected, and a later hit would"
            " ignore the pipeline and write no log. Build without ccache."
        )


def _is_ccaches(path: str) -> bool:
    """Its versions say tmp.stderr.XXXXXX, or stderr.tmp.XXXXXX.tmp."""
    parts = os.path.basename(path).split(".")
    first, second = (each.removeprefix("cpp_") for each in [*parts, ""][:2])
    is_named_so = {first, second} in ({"tmp", "stdout"}, {"tmp", "stderr"}) and len(parts) > 2
    return is_named_so and os.path.isfile(path)
