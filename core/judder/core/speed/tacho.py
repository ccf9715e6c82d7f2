"""Shaft speed from a tacho's pulses."""

import numpy as np

from judder.core.dsp.signal import Floats


def tacho_rpm(pulses: Floats, rate_hz: float, pulses_per_rev: int) -> tuple[float, float]:
    """Mean speed in (n,) samples of a tacho, and how much it changed, as a fraction of it."""
    low, high = float(pulses.min()), float(pulses.max())
    # A Schmitt trigger: noise on an edge must not count twice.
    side = (pulses > low + 0.7 * (high - low)).astype(np.int8) - (pulses < low + 0.3 * (high - low))
    decided = np.flatnonzero(side)
    periods = np.diff(decided[1:][np.diff(side[decided]) > 0])
    # Noise on an idle input triggers too, but at random.
    if len(periods) < 2 or np.median(np.abs(np.diff(periods))) > 0.1 * np.median(periods) + 1:
        return 0.0, 0.0
    early, late = (half.mean() for half in np.array_split(periods, 2))
    rpm = 60 * rate_hz / (periods.mean() * pulses_per_rev)
    return float(rpm), float(2 * abs(early - late) / periods.mean())
