"""TS-SSML's four augmentations, eq. 2 to 5, and two of judder's own."""

import numpy as np

from judder.core.dsp.signal import Floats
from judder.trainer.windows import add_noise

# The paper gives no strengths.
_NOISE = 0.05  # 26 dB down: more would bury the weak bands that hold at another load
_GAIN = (0.8, 1.2)  # a remounted or swapped sensor

_COLOUR_DB = 8.0  # about as much as a band moves between loads
_SNR_DB = (-8.0, 12.0)  # from buried in noise to where noise no longer changes a verdict


def _noise(windows: Floats, rng: np.random.Generator) -> Floats:
    return windows + _NOISE * rng.standard_normal(windows.shape, np.float32)


def _scale(windows: Floats, rng: np.random.Generator) -> Floats:
    return windows * rng.uniform(*_GAIN, (len(windows), 1, 1))


def _shift(windows: Floats, rng: np.random.Generator) -> Floats:
    """By any amount, since a window may start anywhere in a fault's cycle."""
    n = windows.shape[-1]
    index = (np.arange(n) + rng.integers(n, size=(len(windows), 1, 1))) % n
    return np.take_along_axis(windows, index, -1)


def _invert(windows: Floats, rng: np.random.Generator) -> Floats:
    return np.where(rng.random((len(windows), 1, 1)) < 0.5, -windows, windows)


AUGMENTATIONS = (_noise, _scale, _shift, _invert)


def augment(windows: Floats, rng: np.random.Generator) -> Floats:
    """(B, sensors, window) scaled to unit variance, each window then through two of the four."""
    views: Floats = windows / (windows.std(axis=-1, keepdims=True) + np.float32(1e-12))
    chosen = rng.permuted(np.tile([True, True, False, False], (len(windows), 1)), axis=1)
    for augmentation, rows in zip(AUGMENTATIONS, chosen.T, strict=True):
        views[rows] = augmentation(views[rows], rng)
    return views


def add_random_noise(windows: Floats, rng: np.random.Generator) -> Floats:
    """(B, sensors, n), each window in white noise of its own strength."""
    return add_noise(windows, rng.uniform(*_SNR_DB, (len(windows), 1, 1)), rng)


def recolour(windows: Floats, rng: np.random.Generator, knots: int = 6) -> Floats:
    """(B, sensors, n), each window through a random smooth filter with so many free gains.

    Which resonance is loudest changes with load. A network that never sees it change names a fault
    by that alone.
    """
    spectra = np.fft.rfft(windows)
    position = np.linspace(0, knots - 1, spectra.shape[-1])
    ramps = np.maximum(0, 1 - np.abs(position - np.arange(knots)[:, None]))
    gain_db = rng.normal(0, _COLOUR_DB, (*windows.shape[:2], knots)) @ ramps
    return np.fft.irfft(spectra * 10 ** (gain_db.astype(np.float32) / 20), windows.shape[-1])
