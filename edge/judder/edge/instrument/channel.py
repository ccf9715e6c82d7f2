"""The statistics that several checks share."""

from typing import Any

import numpy as np

from judder.core.dsp.signal import Floats

PARTS = 8  # a lasting fault shows in most eighths of a frame; a hammer blow does not
LIVELY_QUANTA = 3.5  # steps this large are signal, not a converter's last bit


class Channel:
    """One channel of a frame."""

    def __init__(self, samples: Floats, rate_hz: float, full_scale_g: float | None) -> None:
        self.samples = samples
        self.rate_hz = rate_hz
        self.full_scale_g = full_scale_g
        self.low, self.high = samples.min(), samples.max()
        self.mean = mean_of(samples)
        self.centred = samples - self.mean
        self.rms = float(np.sqrt(self.centred @ self.centred / len(samples)))
        self.steps = samples[1:] - samples[:-1]
        self.step_sizes = np.abs(self.steps)
        self.repeats = self.steps == 0


def quantum_of(step_sizes: Floats) -> float:
    """The smallest step that is not zero: the converter's resolution, or more."""
    return float(np.where(step_sizes > 0, step_sizes, np.inf).min())


def mean_of(values: Floats) -> Any:
    """Along the last axis. As a product it is several times as fast as `mean`."""
    return values @ np.full(values.shape[-1], 1 / values.shape[-1], values.dtype)


def parts(values: np.ndarray, count: int = PARTS) -> np.ndarray:
    return values[: len(values) // count * count].reshape(count, -1)
