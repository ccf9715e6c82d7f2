"""A description of a frame that tells a site's own labels apart, across speeds and loads.

Speed moves a machine's tones and tilts its spectrum; it leaves the resonances where they are. So
the signature is mostly the fine shape of the noise floor, with a little of everything else. The
weights put a distance of about 2 between recordings of one condition at different loads.
"""

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import decibels
from judder.core.features.observation import Frame

_BANDS = 64
_LOW_EDGES_HZ = np.array([8.0, 25, 80, 250, 800])
SIGNATURE_SIZE = 2 * _BANDS + len(_LOW_EDGES_HZ) + 2 + len(BANDS_HZ)

_FORCED_BELOW_HZ = 2500.0  # lower down, the floor is crowded with lines that move with speed
_SMOOTH = np.exp(
    -0.5 * (np.subtract.outer(np.arange(_BANDS), np.arange(-32, _BANDS + 32)) / 8) ** 2
)
_SMOOTH /= _SMOOTH.sum(axis=1, keepdims=True)

_TILT, _LOW, _LEVEL, _VELOCITY = 0.4, 0.1, 0.15, 0.12  # per dB; the fine shape has 1
_SPIKINESS, _SPIKINESS_BY_BAND = 5.0, 10.0


def signature(frame: Frame, top_hz: float) -> Floats:
    """(SIGNATURE_SIZE,) float32, from below `top_hz`, which all that is compared must share."""
    spectrum = frame.spectrum
    edges_hz = np.linspace(4, top_hz, _BANDS + 1)
    edges = (edges_hz / spectrum.bin_hz).astype(int)
    power = spectrum.power[: edges[-1]]
    # The mean of the log, not the log of the mean: a tone then barely counts.
    floor = np.add.reduceat(decibels(power), edges[:-1]) / np.maximum(np.diff(edges), 1)
    floor -= floor.mean()
    tilt = _SMOOTH @ np.pad(floor, 32, mode="edge")
    fine = (floor - tilt) * np.sqrt(np.minimum(edges_hz[1:] / min(_FORCED_BELOW_HZ, top_hz / 2), 1))

    level = decibels(power.sum(keepdims=True))
    low = decibels(spectrum.power_between(_LOW_EDGES_HZ[:-1], _LOW_EDGES_HZ[1:])) - level
    velocity = spectrum.velocity_power(1000)[max(int(8 / spectrum.bin_hz), 2) :].sum(keepdims=True)

    envelopes = frame.envelopes
    low_hz, high_hz = BANDS_HZ[envelopes.bands].T
    wide = (high_hz <= max(1.2 * top_hz, 375)) & (high_hz - low_hz >= min(1500, top_hz / 3))
    spikiness = np.sqrt(np.maximum(envelopes.spikiness[wide], 0) + 0.003)
    by_band = np.zeros(len(BANDS_HZ))
    by_band[envelopes.bands[wide]] = (spikiness - spikiness.mean()) / np.sqrt(wide.sum())

    parts = [
        fine / np.sqrt(_BANDS),
        _TILT * tilt / np.sqrt(_BANDS),
        _LOW * low / np.sqrt(len(low)),
        _LEVEL * level,
        _VELOCITY * (decibels(velocity) - level),
        _SPIKINESS * spikiness.mean(keepdims=True),
        _SPIKINESS_BY_BAND * by_band,
    ]
    return np.concatenate(parts).astype(np.float32)
