"""The first shaft's harmonics, which a baseline watches line by line."""

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum, decibels
from judder.core.speed.harmonics import Speed

SHAFT_ORDERS = np.concatenate([[0.5, 1, 1.5, 2, 2.5, 3, 3.5], np.arange(4, 11)])


def shaft_lines(spectrum: Spectrum, speed: Speed) -> Floats:
    """(2, SHAFT_ORDERS): each harmonic's velocity in dB re 1 mm/s, and its dB over the floor."""
    velocity = spectrum.velocity_power(
        (SHAFT_ORDERS[-1] + 2) * speed.shaft_hz + 4 * spectrum.bin_hz
    )
    slack = 0.003 if speed.certainty >= 1 else 0.03
    found = np.zeros((2, len(SHAFT_ORDERS)))
    for i, at in enumerate(SHAFT_ORDERS * speed.shaft_hz / spectrum.bin_hz):
        low, high = max(round(at * (1 - slack)), 1), round(at * (1 + slack)) + 1
        if high + 1 < len(velocity):
            peak = low + int(velocity[low : max(high, low + 1)].argmax())
            found[:, i] = velocity[peak - 1 : peak + 2].sum(), spectrum.prominence[peak]
    return np.maximum(decibels(found), [[-70], [0]])
