"""A machine's pipeline, wherever it lives: in the daemon's own process, or in a worker's."""

import itertools
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from judder.core.errors import JudderError
from judder.core.model.file import Model
from judder.edge.analysis.pipeline import Pipeline, builtin_model
from judder.edge.analysis.readings import Context, Example, Reading
from judder.edge.config.machine import MachineConfig
from judder.edge.config.sources import SourceConfig
from judder.edge.daemon.workers.blocks import SharedBlock
from judder.edge.daemon.workers.process import Kept, Reply, Worker, WorkerLostError
from judder.edge.daemon.workers.sharing import Share
from judder.edge.sources.base import Block

T = TypeVar("T")
Samples = Callable[[], Sequence[Example]]
Frames = list[list[Reading]]

_keys = itertools.count()
_models = weakref.WeakValueDictionary[str, Model]()  # those that a worker has loaded, by digest


@dataclass(frozen=True)
class Recipe:
    machine: MachineConfig
    sources: Mapping[str, SourceConfig]
    model_path: Path | None


class Hosted:
    """It is built where its share is, and stays there. If that worker dies, it is built again
    and taught as before."""

    def __init__(self, recipe: Recipe, model: Model, share: Share) -> None:
        self.rebuilt: Callable[[], None] = lambda: None
        """Called when it has been built again, and lacks its baselines."""
        self._recipe, self._model, self._share = recipe, model, share
        self._key = next(_keys)
        self._home: Pipeline | Worker
        self._taught: list[Example] = []
        self._ahead: deque[Reply[Frames]] = deque()
        try:
            self._build(share.worker)
        except WorkerLostError:
            self._recover()

    @property
    def remote(self) -> bool:
        return isinstance(self._home, Worker)

    @property
    def answered(self) -> bool:
        """`feed` need not wait for what was sent ahead."""
        return not self._ahead or self._ahead[-1].done

    def send_ahead(self, source: str, block: Block, context: Context) -> None:
        """Let its worker start on a block. `feed` must follow for each, in the same order."""
        if isinstance(worker := self._home, Worker):
            shared = self._share.blocks.share(block)
            self._ahead.append(worker.submit(_apply, self._key, _feed, source, shared, context))

    def feed(
        self, source: str, block: Block, context: Callable[[], Context]
    ) -> Iterator[list[Reading]]:
        if self._ahead:
            try:
                return iter(self._ahead.popleft().result())
            except WorkerLostError:
                self._recover()
        if isinstance(self._home, Pipeline):
            return self._home.feed(source, block, context)
        return iter(self._call(_feed, source, SharedBlock(block), context()))

    def teach(self, examples: list[Example]) -> None:
        if examples != self._taught:
            self._call(Pipeline.teach, examples)
            self._taught = examples

    def confirm(self) -> None:
        self._call(Pipeline.confirm)

    def dump(self) -> bytes:
        return self._call(Pipeline.dump)

    def restore(self, dumped: bytes | None, samples: Samples) -> None:
        try:
            self._call(_restore, dumped, None if self.remote else samples)
        except _SamplesWantedError:  # which is rare, and they are many
            self._call(_restore, dumped, list(samples()).copy)

    def resume(self, old: "Hosted") -> None:
        """Carry on from the stream of an earlier config's pipeline."""
        if isinstance(self._home, Pipeline) and isinstance(old._home, Pipeline):
            self._home.resume(old._home.stream)
        elif isinstance(worker := self._home, Worker) and worker is old._home:
            worker.submit(_resume, self._key, old._key)

    def _call(self, function: Callable[..., T], *args: object) -> T:
        while isinstance(worker := self._home, Worker):
            try:
                reply: Reply[T] = worker.submit(_apply, self._key, function, *args)
                return reply.result()
            except WorkerLostError:
                self._recover()
        return function(self._home, *args)

    def _build(self, worker: Worker | None) -> None:
        if worker is None:
            self._home = Pipeline(self._recipe.machine, self._model, self._recipe.sources)
            return
        self._home = worker
        weakref.finalize(self, worker.unwanted.append, self._key)
        worker.submit(_build, self._key, self._recipe, self._model.digest).result()

    def _recover(self) -> None:
        self._ahead.clear()
        try:
            self._build(self._share.replace(self._home))
        except (WorkerLostError, JudderError):
            self._share.replace(self._home, again=False)
            self._build(None)
        self._call(Pipeline.teach, self._taught)
        self.rebuilt()


# What follows runs in a worker.


class _SamplesWantedError(Exception):
    pass


def _build(kept: Kept, key: int, recipe: Recipe, digest: str) -> None:
    path = recipe.model_path
    model = _models.get(digest) or (Model.load(path) if path else builtin_model())
    if model.digest != digest:
        raise JudderError(f"{path} has changed since it was loaded; reload judder")
    _models[digest] = model
    kept[key] = Pipeline(recipe.machine, model, recipe.sources)


def _apply(kept: Kept, key: int, function: Callable[..., T], *args: object) -> T:
    return function(kept[key], *args)


def _resume(kept: Kept, key: int, old_key: int) -> None:
    kept[key].resume(kept[old_key].stream)


def _feed(pipeline: Pipeline, source: str, shared: SharedBlock, context: Context) -> Frames:
    frames = pipeline.feed(source, shared.read(), lambda: context)
    return [list(map(_light, frame)) for frame in frames]


def _light(reading: Reading) -> Reading:
    """Without what its spectrum has cached, which is three times the spectrum's size."""
    if (spectra := reading.spectra) is None:
        return reading
    return replace(reading, spectra=replace(spectra, spectrum=replace(spectra.spectrum)))


def _restore(pipeline: Pipeline, dumped: bytes | None, samples: Samples | None) -> None:
    def wanted() -> Sequence[Example]:
        raise _SamplesWantedError

    pipeline.restore(dumped, samples or wanted)
