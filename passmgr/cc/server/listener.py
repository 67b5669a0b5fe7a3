"""Keeps passmgr loaded between the calls of a build, and forks a worker for each.

The server itself reads no request, so no call leaves a trace in the next, and
it never holds a file of the build. It ends when it is idle or out of date.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import socket
import sys

from passmgr.cc.server import meeting
from passmgr.cc.server.preload import Preloaded
from passmgr.cc.server.worker import work


def main() -> None:
    """The arguments are the listening socket, its name, an LLVM's folder and a triple."""
    listener, name = socket.socket(fileno=int(sys.argv[1])), sys.argv[2]
    folder = meeting.open_folder()
    preloaded = Preloaded(*sys.argv[3:5])
    if connection := _Server(listener, folder, name, preloaded).serve():
        work(connection, preloaded)


class _Server:
    def __init__(self, listener: socket.socket, folder: int, name: str, loaded: Preloaded) -> None:
        self._listener, self._folder, self._name, self._loaded = listener, folder, name, loaded
        self._is_listening = True
        self._clients: dict[int, socket.socket] = {}  # by worker
        self._child_ended, self._wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())
        signal.signal(signal.SIGCHLD, lambda _number, _frame: None)
        signal.set_wakeup_fd(self._wake, warn_on_full_buffer=False)
        self._events = select.poll()
        self._events.register(listener, select.POLLIN)
        self._events.register(self._child_ended, select.POLLIN)

    def serve(self) -> socket.socket | None:
        """Returns in each new worker, with its client; and in the server when it is done."""
        patience = meeting.idle_seconds() * 1000
        while self._is_listening or self._clients:
            ready = dict(self._events.poll(None if self._clients else patience))
            self._kill_abandoned_workers(ready)
            if self._child_ended in ready:
                self._report_ended_workers()
            if self._listener.fileno() in ready and self._loaded.is_current():
                if connection := self._fork_worker():
                    return connection
            elif self._listener.fileno() in ready or not ready:
                self._stop_listening()
        return None

    def _fork_worker(self) -> socket.socket | None:
        connection, _ = self._listener.accept()
        worker = os.fork()
        if not worker:
            self._leave_to_parent()
            return connection
        os.setpgid(worker, worker)  # so that one signal reaches it and its tools
        self._clients[worker] = connection
        self._events.register(connection, select.POLLHUP)
        _tell(connection, worker)
        return None

    def _leave_to_parent(self) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for each in (self._listener, *self._clients.values()):
            each.close()
        for number in (self._folder, self._child_ended, self._wake):
            os.close(number)

    def _kill_abandoned_workers(self, ready: dict[int, int]) -> None:
        for worker, connection in self._clients.items():
            if connection.fileno() in ready:
                self._events.unregister(connection)
                connection.close()
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(worker, signal.SIGKILL)

    def _report_ended_workers(self) -> None:
        os.read(self._child_ended, 4096)
        for worker in list(self._clients):
            ended, status = os.waitpid(worker, os.WNOHANG)
            if ended and (connection := self._clients.pop(worker)).fileno() >= 0:
                _tell(connection, os.waitstatus_to_exitcode(status))
                self._events.unregister(connection)
                connection.close()

    def _stop_listening(self) -> None:
        """Whoever is in the queue finds the line dead, and starts a new server."""
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._name, dir_fd=self._folder)
        self._events.unregister(self._listener)
        self._listener.close()
        self._is_listening = False


def _tell(connection: socket.socket, number: int) -> None:
    with contextlib.suppress(ConnectionError):
        connection.sendall(meeting.packed(number))
