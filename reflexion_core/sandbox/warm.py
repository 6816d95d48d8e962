"""Warm parents, seen from the app. On Linux they spare each program the start of an interpreter.

A warm parent is a new interpreter, not a fork of the app, so it holds none of the app's memory.
"""

import atexit
import contextlib
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from reflexion_core.errors import StoppedError
from reflexion_core.sandbox import launch

_TRIES = 2
_POLL_S = 0.05
_CLEAN_END = b"0"

_lock = threading.Lock()
_parents: dict[tuple[int, bytes], "_Parent"] = {}


class Fork:
    """A warm parent's fork, with as much of Popen's interface as `Process` uses."""

    def __init__(self, link: socket.socket, output: int, handle: int) -> None:
        self.stdin = _Input(link)
        self.stdout = os.fdopen(output, "rb", buffering=0)
        self.returncode: int | None = None
        self._link, self._handle = link, handle

    def poll(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout: float | None = None) -> int:
        if self.returncode is None:
            if not _is_readable(self._handle, timeout):
                raise subprocess.TimeoutExpired("sandbox", timeout or 0)
            # Only a parent can have the exit status, so a supervisor that has tidied up says so.
            self.returncode = -signal.SIGKILL
            with self._link, contextlib.suppress(OSError):
                if self._link.recv(1, socket.MSG_DONTWAIT) == _CLEAN_END:
                    self.returncode = 0
            os.close(self._handle)
        return self.returncode

    def kill(self) -> None:
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._handle, signal.SIGKILL)


class _Input:
    def __init__(self, link: socket.socket) -> None:
        self._link = link

    def write(self, data: bytes | memoryview) -> int:
        return self._link.send(data, socket.MSG_NOSIGNAL)

    def close(self) -> None:
        self._link.shutdown(socket.SHUT_WR)


def fork(setup: bytes, cancel: threading.Event, timeout_s: float) -> Fork:
    """Fork the warm parent that has loaded `setup`, or raise OSError.

    A parent that is dead, or does not answer in `timeout_s`, is replaced.
    """
    key = (os.getpid(), setup)  # A fork of the app needs a parent that follows it.
    for _ in range(_TRIES):
        with _lock:
            parent = _parents[key] = _parents.get(key) or _Parent(setup)
        if forked := parent.fork(cancel, timeout_s):
            return forked
        with _lock:
            if _parents.get(key) is parent:
                del _parents[key]
        reason = parent.end()
    raise OSError(reason or "no reason given")


@atexit.register
def _end_all() -> None:
    for (app, _), parent in list(_parents.items()):
        if app == os.getpid():
            parent.end()


class _Parent:
    def __init__(self, setup: bytes) -> None:
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self._using = threading.Lock()
        self._said = ""
        with theirs:
            arguments = [str(theirs.fileno()), str(os.getpid())]
            self._process = launch.python(Path("/"), arguments=arguments, keep=[theirs.fileno()])
        assert self._process.stdin
        with self._process.stdin as pipe:
            launch.write(pipe, setup)

    def fork(self, cancel: threading.Event, timeout_s: float) -> Fork | None:
        deadline = time.monotonic() + timeout_s
        with contextlib.ExitStack() as unless_forked:
            link, their_link = socket.socketpair()
            unless_forked.enter_context(link)
            with their_link:
                output, their_output = os.pipe()
                unless_forked.callback(os.close, output)
                self._ask([their_link.fileno(), their_output])
                os.close(their_output)
            # If the parent is dead, nobody holds the other end now, and the link reads as closed.
            while not _is_readable(link.fileno(), _POLL_S):
                if cancel.is_set():
                    raise StoppedError
                if time.monotonic() > deadline:
                    return None
            if not (handles := socket.recv_fds(link, 1, 1)[1]):
                return None
            os.set_inheritable(handles[0], False)
            unless_forked.pop_all()
        return Fork(link, output, handles[0])

    def end(self) -> str:
        """End the parent, though not its forks, and return the last thing that it said."""
        with self._using:
            self._control.close()
            self._process.kill()
            self._process.wait()
            assert self._process.stdout
            if not self._process.stdout.closed:
                with self._process.stdout as said:
                    os.set_blocking(said.fileno(), False)
                    self._said = (said.read() or b"").decode(errors="replace")
        return launch.last_line(self._said)

    def _ask(self, descriptors: Sequence[int]) -> None:
        with self._using, contextlib.suppress(OSError):
            socket.send_fds(self._control, [b"."], descriptors)


def _is_readable(descriptor: int, timeout_s: float | None) -> bool:
    poller = select.poll()  # select.select fails on descriptors above 1023.
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(None if timeout_s is None else timeout_s * 1000))
