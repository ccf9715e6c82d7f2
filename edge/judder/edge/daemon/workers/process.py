"""A process that keeps objects for the daemon, and calls functions on them in turn."""

import os
import pickle
import queue
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Kept = dict[int, Any]
"""What a worker keeps, by a number that the daemon has chosen."""

_LENGTH = struct.Struct("!Q")


class WorkerLostError(Exception):
    """The process has ended, and all that it kept with it."""


class Reply(Generic[T]):
    def __init__(self, worker: "Worker") -> None:
        self.done = False
        self._worker = worker
        self._outcome: T | Exception

    def settle(self, outcome: T | Exception) -> None:
        self._outcome, self.done = outcome, True

    def result(self) -> T:
        """Waits. Raises what the function raised, or WorkerLostError."""
        while not self.done:
            self._worker.receive(self)
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome


class Worker:
    """Any thread may use it. It ends when it is closed, or when the daemon dies.

    The daemon has no thread that reads replies, as a process pool would: that thread would wait
    for the interpreter's lock behind the daemon's own analysis, and the worker would wait for it.
    """

    def __init__(self, shared_files: Sequence[int] = ()) -> None:
        self.started_s = time.monotonic()
        self.unwanted: deque[int] = deque()
        """What it need keep no longer."""
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"import {__name__} as w; w.serve({theirs.fileno()})"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), *shared_files],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                process_group=0,  # Ctrl-C is for the daemon, which needs us until it has saved
            )
        self._awaited: deque[Reply[Any]] = deque()
        self._sending, self._receiving = threading.Lock(), threading.Lock()

    def submit(self, function: Callable[..., T], *args: object) -> Reply[T]:
        """Have it call `function(kept, *args)`."""
        reply = Reply[T](self)
        with self._sending:
            unwanted = [self.unwanted.popleft() for _ in range(len(self.unwanted))]
            request = _encoded((unwanted, function, args))
            self._awaited.append(reply)
            with suppress(OSError):  # the reply will tell
                self._socket.sendall(request)
        return reply

    def receive(self, wanted: Reply[Any]) -> None:
        """Wait for the next reply, unless another thread has meanwhile read the one `wanted`."""
        with self._receiving:
            if not wanted.done:
                self._receive()

    def collect(self) -> None:
        """Read the replies that have come."""
        with self._receiving, suppress(ValueError):  # which is what select makes of a closed socket
            while self._awaited and select.select([self._socket], [], [], 0)[0]:
                self._receive()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()

    def _receive(self) -> None:
        try:
            outcome = _read(self._socket)
        except (EOFError, OSError):
            outcome = WorkerLostError()
        self._awaited.popleft().settle(outcome)


def serve(descriptor: int) -> None:
    """The worker's own main loop."""
    for number in (signal.SIGTERM, signal.SIGHUP):  # systemd signals every process of a service
        signal.signal(number, signal.SIG_IGN)
    daemon, replies, kept = socket.socket(fileno=descriptor), queue.SimpleQueue[bytes](), Kept()

    def send() -> None:  # on a thread, so that the work goes on while the daemon is busy
        with suppress(OSError):
            while True:
                daemon.sendall(replies.get())

    threading.Thread(target=send, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            unwanted, function, args = _read(daemon)
            for key in unwanted:
                kept.pop(key, None)
            try:
                replies.put(_encoded(function(kept, *args)))
            except Exception as error:
                replies.put(_encoded(error))


def _encoded(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(data)) + data


def _read(peer: socket.socket) -> Any:
    [length] = _LENGTH.unpack(_exactly(peer, _LENGTH.size))
    return pickle.loads(_exactly(peer, length))


def _exactly(peer: socket.socket, count: int) -> bytes:
    data = b""
    while len(data) < count:
        if not (part := peer.recv(count - len(data), socket.MSG_WAITALL)):
            raise EOFError
        data += part
    return data
