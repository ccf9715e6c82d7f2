"""Recordings, replayed as a stream."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from judder.core.dsp.signal import Floats
from judder.core.errors import JudderError
from judder.core.recordings import Recording, open_recording
from judder.edge.config.sources import FileSourceConfig
from judder.edge.sources.base import BLOCK_S, WAIT_S, Block

LONGEST_BLOCK_S = 2.0  # keeps a queue of blocks small, and a fast replay quick to stop


class FileSource:
    """Never drops a sample. A bad file raises a plain JudderError, since no retry can mend it."""

    live = False

    def __init__(self, config: FileSourceConfig) -> None:
        self._config = config
        self._speed = math.inf if config.speed == "max" else config.speed
        self._options = config.read_options
        self._blocks: Iterator[Block] | None = None
        self._waiting: Block | None = None
        self._origin = 0.0  # the host's time at the stream's time zero
        self._delivered_s = 0.0

    def open(self) -> None:
        for path in self._config.paths:
            if not path.is_file():
                raise JudderError(f"{path}: no such file; correct the source's paths")
        if self._blocks is None:
            self._blocks = self._replay(open_recording(self._config.paths[0], self._options))
        self._origin = time.monotonic() - self._delivered_s / self._speed

    def read(self, block_s: float = BLOCK_S) -> Block | None:
        assert self._blocks is not None, "open() comes first"
        self._waiting = self._waiting or next(self._blocks, None)
        if self._waiting is None:
            raise EOFError
        block, rest = _split(self._waiting, min(LONGEST_BLOCK_S, block_s * self._speed))
        wait_s = self._origin + _end_s(block) / self._speed - time.monotonic()
        if wait_s > 0:
            time.sleep(min(wait_s, WAIT_S))
        if wait_s > WAIT_S:
            return None
        self._waiting, self._delivered_s = rest, _end_s(block)
        return block

    def close(self) -> None:
        """Nothing to release: the replay keeps its place, and its file closes with it."""

    def _replay(self, recording: Recording) -> Iterator[Block]:
        start_s = 0.0
        for index, path in enumerate(self._config.paths):
            if index:
                recording = open_recording(path, self._options)
            # A snapshot longer than `every_s` delays the next, since time never runs backwards.
            start_s = max(start_s, index * (self._config.every_s or 0.0))
            blocks = _timed(recording, start_s)
            block = next(blocks)
            for following in blocks:
                yield block
                block = following
            yield replace(block, last=True)
            start_s = _end_s(block)


def block_of(recording: Recording, samples: Floats, start_s: float) -> Block:
    return Block(
        samples,
        recording.rate_hz,
        start_s,
        concern=recording.concern,
        scaled=recording.scaled,
        g_per_value=recording.g_per_value,
    )


def _timed(recording: Recording, start_s: float) -> Iterator[Block]:
    done = 0
    for samples in recording.blocks():
        yield block_of(recording, samples, start_s + done / recording.rate_hz)
        done += samples.shape[1]


def _split(block: Block, head_s: float) -> tuple[Block, Block | None]:
    size = math.ceil(head_s * block.rate_hz)
    if size >= block.samples.shape[1]:
        return block, None
    head = replace(block, samples=block.samples[:, :size], last=False)
    return head, replace(block, samples=block.samples[:, size:], start_s=_end_s(head))


def _end_s(block: Block) -> float:
    return block.start_s + block.duration_s
