"""Sampled acceleration, and how it is resampled and cut into windows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]

STANDARD_GRAVITY_M_S2 = 9.80665


@dataclass(frozen=True, eq=False)
class Signal:
    """An unbroken run of samples in g, shaped (channels, n)."""

    samples: Floats
    rate_hz: float

    @property
    def duration_s(self) -> float:
        return float(self.samples.shape[-1] / self.rate_hz)


def resample(samples: Floats, from_hz: float, to_hz: float) -> Floats:
    """(channels, n) at one rate to (channels, m) at another, without the mean.

    A stream is resampled frame by frame, so memory is bounded and a saved frame gives the same
    result as the live one. The mean goes first: an offset would ring at both ends.
    """
    centred = (samples - samples.mean(axis=-1, keepdims=True)).astype(np.float32, copy=False)
    if from_hz == to_hz:
        return np.asarray(centred)
    return np.stack([soxr.resample(row, from_hz, to_hz) for row in centred])


def cut_windows(samples: Floats, length: int, hop: int) -> Floats:
    """(channels, n) to a view of whole windows `hop` apart, shaped (windows, channels, length)."""
    if samples.shape[-1] < length:
        return np.empty((0, len(samples), length), samples.dtype)
    return np.lib.stride_tricks.sliding_window_view(samples, length, -1)[:, ::hop].swapaxes(0, 1)


def covering_windows(samples: Floats, length: int) -> Floats:
    """The fewest evenly spaced windows that leave no sample out: (windows, channels, length)."""
    n = samples.shape[-1]
    every = cut_windows(samples, length, 1)
    if n < length:
        return every
    return np.asarray(every[np.linspace(0, n - length, -(-n // length)).astype(int)])
