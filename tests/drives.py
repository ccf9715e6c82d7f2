"""A machine on a drive, written from the textbook and apart from the simulator."""

import numpy as np
from scipy.signal import iirpeak, lfilter

RATE_HZ = 6400
BPFO, BPFI = 3.585, 5.415  # of a 6205
_LINES_MM_S = {1: 1.0, 2: 0.35, 3: 0.15, 6: 0.3, 12: 0.06}


def wandering(seconds, share, period_s, rpm=1500, phase=0.0):
    """(n,) speeds in rpm that swing by `share` either way."""
    t = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    return rpm * (1 + share * np.sin(2 * np.pi * t / period_s + phase))


def turns_of(rpm):
    return np.cumsum(rpm) / 60 / RATE_HZ


def pulses(rpm, per_rev=1):
    return (5.0 * (turns_of(rpm) * per_rev % 1 < 0.3)).astype("f4")


def _ring(x, hz, q):
    return lfilter(*iirpeak(hz, q, RATE_HZ), x)


def drive(rpm, fault_g=0.0, order=BPFO, seed=0, fixed_g=0.05):
    """(n,) samples in g. A resonance at 150 Hz lifts the 6x line as it passes; the mains' hum and
    the drive's whine do not follow the shaft."""
    rng = np.random.default_rng(seed)
    turns, speed = turns_of(rpm), rpm / 1500
    t, white = np.arange(len(rpm)) / RATE_HZ, rng.normal(size=len(rpm))
    noise = 0.03 * (white + 3 * _ring(white, 700, 5) + 4 * _ring(white, 2200, 10)) * speed
    lines = sum(
        mm_s * k * 0.0227 * speed**2 * np.sin(2 * np.pi * k * turns + k)
        for k, mm_s in _LINES_MM_S.items()
    )
    fixed = fixed_g * (0.4 * np.sin(2 * np.pi * 100 * t) + np.sin(2 * np.pi * 1730 * t))
    samples = noise + lines + 3 * _ring(lines, 150, 15) + fixed
    if fault_g:
        when = np.cumsum(rng.normal(1, 0.005, int(turns[-1] * order))) / order
        hits = np.zeros(len(rpm))
        at = np.searchsorted(turns, when[when < turns[-1]])
        hits[at] = 1 + (order == BPFI) * 0.8 * np.cos(2 * np.pi * turns[at])
        rung = _ring(hits, 2200, 10)
        samples += fault_g * speed * rung / rung.std()
    return samples.astype("f4")
