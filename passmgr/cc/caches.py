"""Keeps the stand-ins' calls out of compiler caches.

A cache knows nothing of the pipeline, the advisor or the log, and on a hit it runs no compiler.
So no call may ever be stored.
"""

from __future__ import annotations

import os

_CACHES = (b"ccache", b"sccache")
_MAX_WRAPPERS = 4  # such as shell scripts, between the cache and this process


def calling_cache() -> str:
    """The name of the cache that is waiting for this call, if one is."""
    process = os.getppid()
    for _ in range(_MAX_WRAPPERS + 1):
        try:
            with open(f"/proc/{process}/stat", "rb", buffering=0) as status:
                parent = int(status.read().rpartition(b")")[2].split()[1])
            name = os.path.basename(os.readlink(b"/proc/%d/exe" % process))
        except OSError:
            break
        if name in _CACHES:
            return name.decode()
        process = parent
    return ""


def spoil_preprocessing(cache: str) -> None:
    """A cache makes its key of the preprocessor's output.

    If there is none, ccache gives the call up and has it run as it is. sccache would fail, so it
    gets a header that never was, nor will be again.
    """
    if cache == "ccache":
        os._exit(1)
    os.write(1, b'# 1 "/passmgr-uncached-%s.h"\n' % os.urandom(16).hex().encode())


def decline(output: str) -> None:
    """In its depend mode ccache does not preprocess, but gives up a call that leaves no object."""
    if os.path.isfile(output):
        os.unlink(output)
