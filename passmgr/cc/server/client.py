"""Hands a call to the server, and waits as if it did the work itself.

The server says the id of a new worker, the client sends the worker its request, and the server
says how the worker ended. Before that, the worker may name a driver that is to take over.
"""

from __future__ import annotations

import _socket  # `socket` takes as long to import as all else here
import marshal
import os
import sys

from passmgr.cc.server import meeting
from passmgr.core.support.errors import PassmgrError
from passmgr.core.support.inheritance import (
    ENDING_SIGNALS,
    MAX_DESCRIPTORS,
    ignored_signals,
    inherited_files,
    signal,
)

_START = (
    "import sys; sys.path[:] = sys.argv[5:]; from passmgr.cc.server.listener import main; main()"
)


class Call:
    def __init__(self, driver: str, words: list[str], folder: str) -> None:
        self.driver = driver  # clang or clang++
        self.words = words
        self.folder = folder  # for temporary files


def delegate(call: Call, starting: tuple[str, str] | None = None) -> int | str | None:
    """The exit status, minus a signal, or a driver's path; None if no server has done anything.

    With `starting`, which is an LLVM's folder and a triple, a server is started for those.
    """
    if not meeting.idle_seconds():
        return None
    try:
        files = inherited_files()
        found = _find_worker(starting) if len(files) < MAX_DESCRIPTORS else None
    except OSError:  # `passmgr doctor` says why
        return None
    if found is None:
        return None
    connection, worker = found
    ignored, umask = ignored_signals(), os.umask(0o077)
    os.umask(umask)
    request = {
        "call": (call.driver, call.words, call.folder),
        "environment": dict(os.environb),
        "files": files,
        "umask": umask,
        "ignored_signals": ignored,
    }
    _forward_signals(worker, ignored)
    _send(connection, marshal.dumps(request), [os.open(os.curdir, os.O_PATH), *files])
    driver, status = "", _receive_number(connection)
    if status is not None and status > meeting.PATH_FOLLOWS:
        driver = os.fsdecode(connection.recv(status - meeting.PATH_FOLLOWS, _socket.MSG_WAITALL))
        status = _receive_number(connection)
    if status is None:
        _signal_group(worker, signal.SIGKILL)
        raise PassmgrError(
            f"the server ended during the compile. {meeting.IDLE_VARIABLE}=0 compiles without it."
        )
    if status < 0 and -status not in ENDING_SIGNALS:
        raise PassmgrError(f"the compile died of signal {-status} ({signal.strsignal(-status)}).")
    return status or driver or 0


def _find_worker(starting: tuple[str, str] | None) -> tuple[_socket.socket, int] | None:
    name, folder = meeting.socket_name(), meeting.open_folder()
    try:
        for _ in range(3):  # a server hangs up when it is out of date, or was about to end
            connection = _connect(folder, name)
            if connection is None:
                if starting is None:
                    break
                connection = _start_server(folder, name, starting)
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


def _start_server(folder: int, name: str, starting: tuple[str, str]) -> _socket.socket:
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
            arguments = [str(passed), name, *starting, *meeting.module_path()]
            server = subprocess.Popen(
                [sys.executable, "-c", _START, *arguments],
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

    for number in ENDING_SIGNALS:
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
