"""TS-SSML's four augmentations, eq. 2 to 5, on windows of unit variance."""

import numpy as np

from judder.core.signal import Floats

# The paper gives no strengths.
_NOISE = 0.2  # 14 dB down: it covers the floor between resonances, not the resonances
_GAIN = (0.8, 1.2)  # a remounted or swapped sensor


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
