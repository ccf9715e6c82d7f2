"""What the steady part of a sensor's axes says about their unit: together they feel 1 g."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.recordings.shapes import is_pulse_train
from judder.core.units import g_per_unit

AXES = 3
TOLERANCE = 0.1  # a MEMS sensor's zero and gain are each good to some per cent
MAX_LEVEL_RATIO = 30  # between the axes of one sensor; a temperature beside them is far stiller

_UNITS = ("m/s2", "mg", "mm/s2")


def misread_gravity(channels: Sequence[Floats]) -> str:
    """Why channels that are taken to be in g cannot be, with the setting to change; or ''."""
    starts = range(max(1, len(channels) - AXES + 1))
    with np.errstate(all="ignore"):
        means = np.array([channel.mean(dtype=float) for channel in channels])
        pulls = [float(np.linalg.norm(means[at : at + AXES])) for at in starts]
    if any(abs(pull - 1) < TOLERANCE for pull in pulls):
        return ""
    for at, pull in zip(starts, pulls, strict=True):
        for unit in _UNITS:
            if abs(pull * g_per_unit(unit) - 1) < TOLERANCE and _alike(channels[at : at + AXES]):
                return (
                    f"gravity reads about {1 / g_per_unit(unit):,.1f} g, so the values seem to be "
                    f"in {unit}; give `unit: {unit}` (--unit {unit})"
                )
    return ""


def _alike(axes: Sequence[Floats]) -> bool:
    levels = [float(axis.std(dtype=float)) for axis in axes]
    return max(levels) < MAX_LEVEL_RATIO * min(levels) and not any(map(is_pulse_train, axes))
