"""The time in the header of a Windows object, which LLVM takes from the clock.

It does so for Microsoft's incremental linker, and otherwise writes 0.
"""

from __future__ import annotations

import hashlib
import os
from typing import Final

from passmgr.core.support.errors import PassmgrError
from passmgr.log.reader import LogReader

# How a COFF object starts: for x86, x86-64, MIPS, Thumb, AArch64, Arm64EC and Arm64X.
_MACHINES: Final = (0x14C, 0x8664, 0x166, 0x1C4, 0xAA64, 0xA641, 0xA64E)
_BIG_OBJECT: Final = b"\0\0\xff\xff"  # with more than 65,279 sections
_SEARCHED_BYTES: Final = 1 << 31  # a few seconds of hashing
_CLOCK_SKEW: Final = 2  # seconds


def time_stamp_in(output: bytes) -> int:
    """0 if it has none."""
    at = _offset(output)
    return int.from_bytes(output[at : at + 4], "little") if at else 0


def with_recorded_time(output: bytes, log: LogReader) -> bytes:
    """The output of a replay, with the time of the recorded object, or 0 if the run wrote none."""
    if not time_stamp_in(output):
        return output
    module, end = log.module(), log.end
    if not (module and module.output_kind == ".o" and end and end.output_hash):
        return _stamped(output, 0)
    return _stamped(output, end.time_stamp or _find_time(output, end.output_hash, log.path))


def _offset(output: bytes) -> int:
    if output.startswith(_BIG_OBJECT):
        return 8
    return 4 if int.from_bytes(output[:2], "little") in _MACHINES else 0


def _stamped(output: bytes, time: int) -> bytes:
    at = _offset(output)
    return output[:at] + time.to_bytes(4, "little") + output[at + 4 :]


def _find_time(output: bytes, output_hash: str, path: str) -> int:
    """An old log has only the object's hash. The object was made before the log's last write."""
    at, trial = _offset(output), bytearray(output)
    latest = min(int(os.path.getmtime(path)) + _CLOCK_SKEW, (1 << 32) - 1)
    seconds = max(_SEARCHED_BYTES // max(len(output), 1 << 10), 60)
    for time in range(latest, max(latest - seconds, 0), -1):
        trial[at : at + 4] = time.to_bytes(4, "little")
        if hashlib.sha256(trial).hexdigest() == output_hash:
            return time
    raise PassmgrError(
        f"{path}: every function replays, but the recorded object has a time stamp that this log"
        f" does not keep, and no time in the {seconds} seconds before the log's last change gives"
        f" the recorded bytes. `passmgr log extract {path} -o NEW` makes a log that replays without"
        " that comparison."
    )
