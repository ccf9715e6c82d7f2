"""Cuts a stream of blocks into frames, the same ones whatever the size of the blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.dsp.spectra import fast_length
from judder.core.features.observation import FRAME_S
from judder.edge.sources.base import Block

_LEAST_TURNS = 12  # in fewer, a bearing's lines blur into the shaft's harmonics
_DRIVEN_TURNS = 5  # of a train's slowest part: its harmonics and sidebands then stand apart
_FINEST_ORDER = 1 / 30  # the axis of orders parts no slower shaft's, however long the frame
LONGEST_FRAME_S = 24.0  # 30 rpm
_LEAST_LEFTOVER = 0.05  # of a frame: less is not worth a verdict of its own
_LEAST_BEFORE_GAP_S = 1.0


@dataclass(frozen=True, eq=False)
class Cut:
    signal: Signal
    end_s: float
    fresh_s: float
    """The last frame of a file overlaps the one before it; this much of it is new."""
    contiguous: bool
    scaled: bool
    snapshot: bool
    """It begins a snapshot, a file or the stream, and does not just follow lost samples."""


def frame_length_s(
    rpm: float | None, present_s: float | None = None, slowest: float = 1.0
) -> float:
    """A slow shaft gets longer frames. The present length is kept while it is near enough.

    `rpm` is the first shaft's speed, and `slowest` the order of the slowest shaft or belt.
    """
    turns = max(_LEAST_TURNS, _DRIVEN_TURNS / max(slowest, _FINEST_ORDER))
    wanted_s = min(max(FRAME_S, 60 * turns / rpm), LONGEST_FRAME_S) if rpm else FRAME_S
    kept = present_s and wanted_s > FRAME_S and 0.75 <= present_s / wanted_s <= 1.6
    return present_s if present_s and kept else wanted_s


class Framer:
    """No frame spans a gap, a change of rate, or the end of a file."""

    def __init__(self, frame_s: float, channels: Sequence[int]) -> None:
        self.frame_s = frame_s
        """It may be changed, and holds from the next frame on."""
        self.channels = list(channels)
        self._rate_hz = self._start_s = 0.0
        self._buffer: Floats = np.empty((len(channels), 0), np.float32)
        self._previous: Floats | None = None
        self._filled = self._seen = 0
        self._scaled, self._after_end = True, True

    def push(self, block: Block) -> Iterator[Cut]:
        if block.gap or block.rate_hz != self._rate_hz:
            yield from self._finish(least_s=_LEAST_BEFORE_GAP_S)
            self._after_end &= not block.gap
        if not self._seen:
            self._rate_hz, self._start_s, self._scaled = block.rate_hz, block.start_s, block.scaled
        taken = 0
        while taken < block.samples.shape[1]:
            if not self._filled:
                length = fast_length(round(self.frame_s * block.rate_hz))
                self._buffer = np.empty((len(self.channels), length), np.float32)
            part = block.samples[
                self.channels, taken : taken + self._buffer.shape[1] - self._filled
            ]
            self._buffer[:, self._filled : self._filled + part.shape[1]] = part
            self._filled += part.shape[1]
            self._seen += part.shape[1]
            taken += part.shape[1]
            if self._filled == self._buffer.shape[1]:
                cut = self._cut(self._buffer)
                self._previous, self._filled = self._buffer, 0
                yield cut
        if block.last:
            yield from self._finish(least_s=0)
            self._after_end = True

    def _finish(self, least_s: float) -> Iterator[Cut]:
        rest, cut = self._buffer[:, : self._filled], None
        if self._previous is None:
            if self._filled > least_s * self._rate_hz:
                cut = self._cut(rest)
        elif self._filled > _LEAST_LEFTOVER * self._buffer.shape[1]:
            cut = self._cut(np.hstack([self._previous, rest])[:, -self._buffer.shape[1] :])
        self._previous, self._filled, self._seen = None, 0, 0
        if cut:
            yield cut

    def _cut(self, samples: Floats) -> Cut:
        return Cut(
            Signal(samples, self._rate_hz),
            end_s=self._start_s + self._seen / self._rate_hz,
            fresh_s=self._filled / self._rate_hz,
            contiguous=self._previous is not None,
            scaled=self._scaled,
            snapshot=self._after_end and self._previous is None,
        )


def cut_signal(signal: Signal, frame_s: float) -> list[Signal]:
    """The frames that a whole recording gives."""
    framer = Framer(frame_s, range(len(signal.samples)))
    return [cut.signal for cut in framer.push(Block(signal.samples, signal.rate_hz, 0, last=True))]
