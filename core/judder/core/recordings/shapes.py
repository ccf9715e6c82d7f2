"""Series that are plainly no vibration, known by their shape."""

import numpy as np

from judder.core.recordings.contents import Block

_MIN_RAMP_ROWS = 8  # noise seldom rises so many times in a row
_MIN_PULSE_HEIGHT = 1.0  # a digital input gives 0 and 1; the last bit of a sensor in g is less
_MIN_PULSE_SAMPLES = 64
_ON_LEVEL_SHARE = 0.8  # of the samples on each side of the middle; the rest lie on the edges
_LEVEL_WIDTH = 0.1  # of the step between the levels; noise and sines spend under a third there


def is_ramp(values: Block) -> bool:
    """Whether the values climb steadily, as times and counters do and vibration never does."""
    steps = np.diff(values.astype(float))
    climbs = len(values) >= _MIN_RAMP_ROWS and np.count_nonzero(steps > 0) > 2
    # A clock that wraps or restarts now and then is still a clock.
    return bool(climbs and np.mean(steps >= 0) > 0.99 and np.mean(steps > 0) > 0.01)


def is_straight(values: Block) -> bool:
    """Whether a ramp keeps its slope, which the rising part of a slow wave does not."""
    line = np.linspace(float(values[0]), float(values[-1]), len(values))
    return bool(np.abs(values - line).max() <= 0.01 * (line[-1] - line[0]))


def is_pulse_train(values: Block) -> bool:
    """Whether the values switch between two levels, as a tacho's do.

    A clipped sensor does so too, but evenly about zero and for equal times.
    """
    if len(values) < _MIN_PULSE_SAMPLES:
        return False
    low, high = float(values.min()), float(values.max())
    if not _MIN_PULSE_HEIGHT <= high - low < min(3 * abs(high + low), np.inf):
        return False
    up = values > (low + high) / 2
    # A spike or an impact lasts a sample or two; a pulse holds its level.
    if np.count_nonzero(up[1:] != up[:-1]) >= min(up.sum(), (~up).sum()):
        return False
    sides = (values[up], values[~up])
    levels = [float(np.median(side)) for side in sides]
    width = _LEVEL_WIDTH * (levels[0] - levels[1])
    return all(
        np.mean(np.abs(side - level) < width) > _ON_LEVEL_SHARE
        for side, level in zip(sides, levels, strict=True)
    )
