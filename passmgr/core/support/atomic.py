"""Outputs that appear whole or not at all. A file already at the place survives any failure."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from passmgr.core.support.errors import PassmgrError


def cannot_write(path: str | os.PathLike[str], error: OSError) -> PassmgrError:
    return PassmgrError(f"cannot write {os.fspath(path)}: {error.strerror or error}")


@contextlib.contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Within it, a failure such as a full disk names this file."""
    try:
        yield
    except OSError as error:
        raise cannot_write(path, error) from None


def write_all(file: BinaryIO, content: bytes) -> None:
    """To a file without a buffer, whose closing then cannot fail."""
    rest = memoryview(content)
    while rest:
        rest = rest[file.write(rest) :]


def is_special(path: str | os.PathLike[str]) -> bool:
    """Whether the path is a device or a pipe, which must be written and never replaced."""
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return False
    return not stat.S_ISREG(mode) and not stat.S_ISDIR(mode)


def require_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after the work, if an output cannot be put at this path."""
    code = _obstacle(path)
    if code:
        raise cannot_write(path, OSError(code, os.strerror(code)))


def _obstacle(path: str | os.PathLike[str]) -> int:
    try:
        if stat.S_ISDIR(os.stat(path).st_mode):
            return errno.EISDIR
        if not os.access(path, os.W_OK):
            return errno.EACCES
    except FileNotFoundError:
        pass
    except OSError as error:
        return error.errno or errno.EIO
    if is_special(path):
        return 0
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        return errno.ENOENT
    return 0 if os.access(folder, os.W_OK | os.X_OK) else errno.EACCES


def move_into_place(temporary: Path, path: str | os.PathLike[str]) -> None:
    """Rename over the file that `path` means, through any link, and keep its permissions."""
    target = os.path.realpath(path)
    with contextlib.suppress(FileNotFoundError):
        shutil.copymode(target, temporary)
    os.replace(temporary, target)


@contextlib.contextmanager
def atomic_output(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Give a temporary file to fill, which becomes `path` unless the block raises."""
    require_writable(path)
    special = is_special(path)
    temporary = _create_temporary(path, special)
    try:
        yield temporary
        with writing(path):
            if special:
                with open(temporary, "rb") as source, open(path, "wb") as sink:
                    shutil.copyfileobj(source, sink)
            else:
                move_into_place(temporary, path)
    finally:
        temporary.unlink(missing_ok=True)


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    with atomic_output(path) as temporary, writing(path):
        temporary.write_bytes(content)


def _create_temporary(path: str | os.PathLike[str], special: bool) -> Path:
    if special:
        import tempfile

        folder = Path(tempfile.gettempdir())
    else:
        folder = Path(os.path.realpath(path)).parent
    temporary = folder / f".passmgr-{os.urandom(6).hex()}.tmp"
    with writing(path):
        temporary.touch(0o666, exist_ok=False)  # mkstemp would make the output private
    return temporary
