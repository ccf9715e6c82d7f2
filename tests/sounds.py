"""Pieces from which to build the sound of a machine or a hall."""

import numpy as np
from scipy.signal import iirpeak, lfilter

from tests.machines import RATE_HZ

FIXED_HZ = (24.3, 50, 100, 124, 173)


def tones(seconds, peak_g, *hz, rate_hz=RATE_HZ):
    t = np.arange(round(seconds * rate_hz)) / rate_hz
    return sum(peak_g * np.sin(2 * np.pi * f * t) for f in hz)


def rumble(gains, seed=0):
    """A machine with no tones of its own."""
    white = np.random.default_rng(seed).normal(size=len(gains))
    return 0.1 * gains * (0.3 * white + 3 * lfilter(*iirpeak(1500, 3, RATE_HZ), white))


def held(seconds, value):
    return np.full(seconds * RATE_HZ, value, float)


def shaft(hz, peak_g=0.012, orders=range(1, 7)):
    """Harmonics of a speed that is given for each sample."""
    turns = np.cumsum(hz) / RATE_HZ
    return sum(peak_g * np.sin(2 * np.pi * order * turns + order) for order in orders)


def path(*corners):
    """A value for each sample, along straight lines between (seconds, value) corners."""
    times, values = zip(*corners, strict=True)
    return np.interp(np.arange(times[-1] * RATE_HZ) / RATE_HZ, times, values)
