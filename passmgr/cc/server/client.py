"""Hands a plan to the server, which it starts if need be, and waits as if it did the work itself.

The server says the id of a new worker, the client sends the worker its request, and the server
says how the worker ended.
"""

from __future__ import annotations

import _socket  # `socket` takes as long to import as all else here
import marshal
import os
import signal
import sys

from passmgr.cc.server import meeting
from passmgr.core.support.errors import PassmgrError
from passmgr.llvm.jobs import Plan
from passmgr.llvm.toolchain import Toolchain

_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_START = (
    "import sys; sys.path[:] = sys.argv[3:]; from passmgr.cc.server.listener import main; main()"
)


def delegate(plan: Plan, toolchain: Toolchain) -> int | None:
    """The exit status, or minus a signal; None if there is no server and nothing is done."""
    if not meeting.idle_seconds():
        return None
    try:
        files = _inherited_files()
        found = _find_worker() if len(files) < meeting.MAX_DESCRIPTORS else None
    except OSError:  # `passmgr doctor` says why
        return None
    if found is None:
        return None
    connection, worker = found
    ignored = [int(each) for each in _ENDING_SIGNALS if signal.getsignal(each) == signal.SIG_IGN]
    request = {
        "plan": (plan.command, plan.answer, plan.folder),
        "toolchain": (toolchain.folder, toolchain.version, toolchain.default_triple),
        "environment": dict(os.environb),
        "files": files,
        "umask": os.umask(0o077),
        "ignored_signals": ignored,
    }
    _forward_signals(worker, ignored)
    _send(connection, marshal.dumps(request), [os.open(os.curdir, os.O_PATH), *files])
    status = _receive_number(connection)
    if status is None:
        _signal_group(worker, signal.SIGKILL)
        raise PassmgrError(
            f"the server ended during the compile. {meeting.IDLE_VARIABLE}=0 compiles without it."
        )
    if status < 0 and -status not in _ENDING_SIGNALS:
        raise PassmgrError(f"the compile died of signal {-status} ({signal.strsignal(-status)}).")
    return status


def _inherited_files() -> list[int]:
    """All of them, since a command can name any as /dev/fd/N."""
    numbers = [int(name) for name in os.listdir("/proc/self/fd")]
    still_open = [number for number in numbers if os.path.lexists(f"/proc/self/fd/{number}")]
    return [number for number in still_open if os.get_inheritable(number)]


def _find_worker() -> tuple[_socket.socket, int] | None:
    name, folder = meeting.socket_name(), meeting.open_folder()
    try:
        for _ in range(3):  # a server hangs up when it is out of date, or was about to end
            connection = _connect(folder, name) or _start_server(folder, name)
            if worker := _receive_number(connection):
                return connection, worker
            connection.close()
        return None
    finally:
        os.close(folder)


def _address(folder: int, name: str) -> str:
    return f"/proc/self/fd/{folder}/{name}"  # the real path may be too long for a socket


def _connect(folder: int, name: str) -> _socket.socket | None:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.connect(_address(folder, name))
    except (FileNotFoundError, ConnectionError):
        connection.close()
        return None
    return connection


def _start_server(folder: int, name: str) -> _socket.socket:
    """The socket listens before the server runs, so calls just queue up while it loads."""
    import contextlib
    import fcntl
    import subprocess

    fcntl.flock(folder, fcntl.LOCK_EX)
    try:
        if connection := _connect(folder, name):  # whoever held the lock has started one
            return connection
        with contextlib.suppress(FileNotFoundError):
            os.unlink(name, dir_fd=folder)
        with contextlib.closing(_socket.socket(_socket.AF_UNIX)) as listener:
            listener.bind(_address(folder, name))
            listener.listen(_socket.SOMAXCONN)
            connection = _socket.socket(_socket.AF_UNIX)
            connection.connect(_address(folder, name))
            # Out of the way of the standard streams, which the caller may have closed.
            passed = fcntl.fcntl(listener.fileno(), fcntl.F_DUPFD, 3)
            server = subprocess.Popen(
                [sys.executable, "-c", _START, str(passed), name, *meeting.module_path()],
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[passed],
                start_new_session=True,
            )
            server.returncode = 0  # it is meant to outlive this process
            os.close(passed)
        return connection
    finally:
        fcntl.flock(folder, fcntl.LOCK_UN)


def _forward_signals(worker: int, ignored: list[int]) -> None:
    def forward(number: int, _frame: object) -> None:
        _signal_group(worker, number)

    def suspend(_number: int, _frame: object) -> None:
        _signal_group(worker, signal.SIGSTOP)
        signal.signal(signal.SIGTSTP, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTSTP)
        signal.signal(signal.SIGTSTP, suspend)
        _signal_group(worker, signal.SIGCONT)

    for number in _ENDING_SIGNALS:
        if number not in ignored:
            signal.signal(number, forward)
    if signal.getsignal(signal.SIGTSTP) != signal.SIG_IGN:
        signal.signal(signal.SIGTSTP, suspend)


def _signal_group(worker: int, number: int) -> None:
    try:
        os.killpg(worker, number)
    except ProcessLookupError:
        return  # it has just ended


def _send(connection: _socket.socket, request: bytes, files: list[int]) -> None:
    rights = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, b"".join(map(meeting.packed, files)))
    try:
        connection.sendmsg([meeting.packed(len(request))], [rights])
        connection.sendall(request)
    except ConnectionError:
        return  # what the server says next, or its silence, tells why


def _receive_number(connection: _socket.socket) -> int | None:
    try:
        data = connection.recv(meeting.NUMBER_BYTES, _socket.MSG_WAITALL)
    except ConnectionError:
        return None
    return meeting.unpacked(data) if data else None
