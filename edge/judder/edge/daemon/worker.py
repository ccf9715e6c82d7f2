"""A process that holds pipelines, because threads would only queue for the interpreter's lock."""

import io
import multiprocessing
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.edge.analysis.pipeline import Pipeline, builtin_model

Held = dict[str, Pipeline]
"""By machine."""
T = TypeVar("T")


class WorkerLostError(Exception):
    """The process has ended, and its pipelines with it."""


class _Wire:
    """One end of a pipe between two processes that have loaded the same models."""

    def __init__(self, pipe: Connection, models: Iterable[Model]) -> None:
        self.pipe, self._models = pipe, {model.digest: model for model in models}

    def send(self, message: object) -> None:
        buffer = io.BytesIO()
        _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(message)
        self.pipe.send_bytes(buffer.getbuffer())

    def receive(self) -> Any:
        return _Unpickler(self.pipe.recv_bytes(), self._models).load()


class _Pickler(pickle.Pickler):
    def persistent_id(self, obj: object) -> str | None:
        return obj.digest if isinstance(obj, Model) else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, message: bytes, models: Mapping[str, Model]) -> None:
        super().__init__(io.BytesIO(message))
        self._models = models

    def persistent_load(self, digest: str) -> Model:
        return self._models[digest]


class Worker:
    """Any thread may call it. It ends when it is closed, or when the daemon dies."""

    def __init__(self, model: Model, path: Path | None) -> None:
        """`path` is where the model was loaded from."""
        self.lost = False
        ours, theirs = multiprocessing.Pipe()
        self._process = multiprocessing.get_context("spawn").Process(
            target=_serve, args=(theirs, path, model.digest), name="judder worker"
        )
        with theirs:
            self._process.start()
        self._wire, self._lock = _Wire(ours, (model, builtin_model())), threading.Lock()
        self._greeted = False

    @property
    def ready(self) -> bool:
        """It takes a second to start, which nobody waits for."""
        with self._lock, suppress(WorkerLostError):
            if not (self._greeted or self.lost) and self._wire.pipe.poll():
                self._greeted = self._exchange()
        return self._greeted and not self.lost

    def call(self, function: Callable[..., T], *args: object) -> T:
        """`function(held, *args)` in the process. Raises what that raises, or WorkerLostError."""
        with self._lock:
            result: T | Exception = self._exchange((function, args))
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        self._wire.pipe.close()
        self._process.kill()
        self._process.join()

    def _exchange(self, request: object = None) -> Any:
        try:
            if request:
                self._wire.send(request)
            return self._wire.receive()
        except (EOFError, OSError) as error:
            self.lost = True
            raise WorkerLostError from error


def _serve(pipe: Connection, path: Path | None, digest: str) -> None:
    # A terminal and systemd signal the whole group, and the daemon needs us until it has saved.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    with suppress(JudderError, EOFError, OSError):
        if (model := Model.load(path) if path else builtin_model()).digest != digest:
            return  # the file has been replaced since the daemon loaded it
        wire, held = _Wire(pipe, (model, builtin_model())), Held()
        wire.send(True)
        while True:
            function, args = wire.receive()
            try:
                result = function(held, *args)
            except Exception as error:
                result = error
            wire.send(result)
