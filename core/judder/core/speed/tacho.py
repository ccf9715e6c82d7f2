"""Shaft speed from a tacho's pulses."""

import numpy as np
from numpy.polynomial import Legendre

from judder.core.dsp.signal import Floats
from judder.core.speed.track import MIDDLES, Track

_PULSES_PER_TERM, _MOST_TERMS = 4, 6  # of the curve that is fitted to the shaft's angle
_MISFIT_TURNS = 0.02  # RMS; a sudden change of speed fits no smooth curve


def tacho_track(pulses: Floats, rate_hz: float, pulses_per_rev: int) -> tuple[float, Track | None]:
    """Mean speed in rpm in (n,) samples of a tacho, or 0; and its track, unless it jumped or
    gave too few pulses."""
    low, high = float(pulses.min()), float(pulses.max())
    # A Schmitt trigger: noise on an edge must not count twice.
    side = (pulses > low + 0.7 * (high - low)).astype(np.int8) - (pulses < low + 0.3 * (high - low))
    decided = np.flatnonzero(side)
    edges = decided[1:][np.diff(side[decided]) > 0]
    periods = np.diff(edges)
    if len(periods) < 2:  # a slow shaft, which needs a longer frame
        return len(edges) / pulses_per_rev * 60 * rate_hz / len(pulses), None
    # Noise on an idle input triggers too, but at random.
    if np.median(np.abs(np.diff(periods))) > 0.1 * np.median(periods) + 1:
        return 0.0, None
    # A missed pulse counts as two, and a stray one as none.
    counts = np.rint(periods / np.median(periods))
    turns = np.concatenate([[0], np.cumsum(counts)]) / pulses_per_rev
    degree = int(np.clip(len(edges) // _PULSES_PER_TERM, 2, _MOST_TERMS))
    angle = Legendre.fit(edges / len(pulses), turns, degree, domain=[0, 1])
    rpm = angle.deriv()(MIDDLES) * 60 * rate_hz / len(pulses)
    misfit = np.std(angle(edges / len(pulses)) - turns)
    if misfit > _MISFIT_TURNS + 0.5 / (np.median(periods) * pulses_per_rev) or rpm.min() <= 0:
        return float(60 * rate_hz / (periods.mean() * pulses_per_rev)), None
    return float(rpm.mean()), Track.of(rpm)
