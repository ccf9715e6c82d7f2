"""A machine made of resonances and impacts alone, which owes nothing to the simulator."""

import numpy as np
from scipy.signal import iirpeak, lfilter

RATE_HZ = 12_800
OUTER, INNER = 3.585, 5.415


def machine(
    rpm=1500, order=None, ringing_hz=(3200,), shaft_g=0.1, impacts_g=3, seconds=4.0, seed=0
):
    rng, n = np.random.default_rng([seed, rpm]), int(seconds * RATE_HZ)

    def rung(values, peaks_hz):
        total = sum(lfilter(*iirpeak(hz, 25, RATE_HZ), values) for hz in peaks_hz)
        return total / total.std()

    samples = 0.3 * rng.normal(size=n) + rung(rng.normal(size=n), (900, 2100, 4400))
    samples += shaft_g * np.sin(2 * np.pi * rpm / 60 * np.arange(n) / RATE_HZ)
    if order:
        at = np.cumsum(rng.normal(1, 0.005, 5000)) * RATE_HZ * 60 / (rpm * order)
        impacts = np.bincount(at[at < n].astype(int), minlength=n).astype(float)
        samples += impacts_g * rung(impacts, ringing_hz)
    return samples
