"""The speed from a damaged race's blows, for when noise has drowned the shaft's own tones."""

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ, Envelopes
from judder.core.dsp.spectra import amplitudes, fast_length
from judder.core.machine.bearings import Orders
from judder.core.speed.harmonics import Speed
from judder.core.speed.peaks import line_strength
from judder.core.speed.ridges import follow_ridges
from judder.core.speed.track import Track

_SPIKY = 0.008  # which noise in a band of 1.5 kHz seldom reaches in 2 s
_STEP = 4e-4  # of the speed, between candidates
_CLEAR_COMB = 1.1  # the mean strength of three harmonics: 9.5 dB, which noise does not reach
_SIDEBANDS_WEIGHT = 0.5
_INNER_TOLL = 0.15  # without sidebands, a comb is the outer race's
_CERTAINTY = 0.9  # under 1: rollers slip, so the speed may be 1.5 % off


def follow_impacts(spectrum: np.ndarray, envelopes: Envelopes) -> Track | None:
    """From a frame's `amplitudes`, by the envelope of the band that holds the sharpest blows."""
    row = envelopes.spikiness.argmax()
    if envelopes.spikiness[row] < _SPIKY:
        return None
    low, high = (BANDS_HZ[envelopes.bands[row]] / envelopes.bin_hz).astype(int)
    band = spectrum[low:high]
    envelope = np.abs(np.fft.ifft(band, fast_length(2 * len(band))))
    return follow_ridges(amplitudes(envelope - envelope.mean()))


def race_speed(
    envelopes: Envelopes, low_rpm: float, high_rpm: float, orders: Orders
) -> Speed | None:
    """The speed in a range at which a race would give the clearest comb in any one band."""
    candidates_hz = np.exp(np.arange(np.log(low_rpm / 60), np.log(high_rpm / 60), _STEP))
    rates = np.array([[order, 2 * order, 3 * order, order - 1, order + 1] for order in orders[:2]])
    bins = np.rint(np.multiply.outer(rates, candidates_hz / envelopes.bin_hz)).astype(int)
    lines = line_strength(envelopes.ratio).take(bins, axis=1, mode="clip")
    comb, sidebands = lines[:, :, :3].mean(axis=2), lines[:, :, 3:].mean(axis=2)
    score = comb + _SIDEBANDS_WEIGHT * sidebands - np.array([[0], [_INNER_TOLL]])
    best = np.unravel_index(score.argmax(), score.shape)
    return Speed(float(candidates_hz[best[-1]]), _CERTAINTY) if comb[best] >= _CLEAR_COMB else None
