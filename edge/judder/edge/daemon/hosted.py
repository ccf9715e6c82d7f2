"""A machine's pipeline, wherever it runs: in the daemon's own process, or in a worker's."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.readings import Context, Example, Reading
from judder.edge.daemon.worker import Held, Worker, WorkerLostError
from judder.edge.sources.base import Block


class Hosted:
    """Only blocks and baselines travel. For anything rarer, the pipeline itself comes back."""

    def __init__(self, machine: str, pipeline: Pipeline) -> None:
        self.wanted: Worker | None = None
        """Where it moves before its next block."""
        self.worker_cpu_s = 0.0
        """What its blocks have cost in workers."""
        self._machine, self._pipeline = machine, pipeline
        self._worker: Worker | None = None
        self._dumped = b""
        self._taught: list[Example] = []

    @property
    def here(self) -> Pipeline:
        if worker := self._worker:
            self._worker = None
            try:
                self._pipeline = worker.call(dict.pop, self._machine)
            except WorkerLostError:  # the copy that stayed goes on, as after a restart
                self._pipeline.restore(self._dumped)
        return self._pipeline

    def feed(
        self, source: str, block: Block, context: Callable[[], Context]
    ) -> Iterator[list[Reading]]:
        with suppress(WorkerLostError):
            if worker := self._moved():
                frames, cpu_s = worker.call(_feed, self._machine, source, block, context())
                self.worker_cpu_s += cpu_s
                yield from frames
                return
        yield from self.here.feed(source, block, context)

    def teach(self, examples: list[Example]) -> None:
        if examples != self._taught:
            self.here.teach(examples)
            self._taught = examples

    def dump(self) -> bytes:
        with suppress(WorkerLostError):
            if self._worker:
                self._dumped = self._worker.call(_dump, self._machine)
                return self._dumped
        return self.here.dump()

    def _moved(self) -> Worker | None:
        if self.wanted and self._worker is not self.wanted:
            pipeline = self.here
            self.wanted.call(dict.update, {self._machine: pipeline})
            self._worker, self._dumped = self.wanted, pipeline.dump()
            pipeline.resume(None)
        return self.wanted


def _feed(
    held: Held, machine: str, source: str, block: Block, context: Context
) -> tuple[list[list[Reading]], float]:
    began_s = time.process_time()
    return list(held[machine].feed(source, block, lambda: context)), time.process_time() - began_s


def _dump(held: Held, machine: str) -> bytes:
    return held[machine].dump()
