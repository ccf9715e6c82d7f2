"""Envelope spectra in many bands at once, since nobody knows where a new defect will ring."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import (
    MEDIAN_OF_NOISE,
    TINY,
    amplitudes,
    fast_length,
    over_floor,
    taper,
)

# Half-overlapping bands of each width, from 0 Hz up: narrow where resonances are narrow, and the
# same at every sample rate, so that a baseline from one recorder serves another.
_TILING = ((375, 4), (750, 14), (1500, 14), (3000, 11), (6000, 7), (12000, 3))
BANDS_HZ = np.array([(j * w / 2, j * w / 2 + w) for w, count in _TILING for j in range(count)])

TOP_HZ = 1000.0
_TONE_CLIP = 3.0  # times the local median magnitude, which noise all but never reaches
_CLEAN_SHARE = 0.65  # of a band's width: the highest modulation that it carries cleanly
_FLOOR_BINS = 96  # wider than the hump that a skidding ball leaves


@dataclass(frozen=True, eq=False)
class Envelopes:
    """Each band is demodulated twice: with tones clipped, which keeps weak defects, and fully
    whitened, which keeps only what is impulsive."""

    bands: np.ndarray
    """Which of BANDS_HZ the sample rate reaches."""
    ratio: Floats
    """(2, bands, bins) envelope power over its local floor: 1 on average for noise."""
    spikiness: Floats
    """(2, bands) log of the envelope's mean square over its squared mean, less that of noise."""
    bin_hz: float

    @cached_property
    def overall(self) -> Floats:
        """(bins,) the mean ratio over all bands, with tones clipped."""
        return np.asarray(self.ratio[0].mean(axis=0))

    @classmethod
    def of(cls, samples: Floats, rate_hz: float) -> Self:
        bin_hz = rate_hz / len(samples)
        spectrum = amplitudes((samples - samples.mean()) * taper(len(samples), 0.04))
        magnitude = np.abs(spectrum) + np.float32(TINY)
        phase = spectrum / magnitude
        flat = np.stack([phase * np.minimum(over_floor(magnitude, 128), _TONE_CLIP), phase])

        # Two per cent of grace, so that a clock a little slow loses no band.
        bands = np.flatnonzero(BANDS_HZ[:, 1] <= max(0.51 * rate_hz, BANDS_HZ[0, 1]))
        low_hz, width_hz = BANDS_HZ[bands, 0], np.diff(BANDS_HZ[bands])[:, 0]
        ratio = np.ones((2, len(bands), int(TOP_HZ / bin_hz)), np.float32)
        spikiness = np.zeros((2, len(bands)), np.float32)
        for width in np.unique(width_hz):
            rows = np.flatnonzero(width_hz == width)
            # An envelope is wider than its band: sample it fast enough to keep the strong aliases
            # off the part that is read.
            top_hz = min(_CLEAN_SHARE * width, TOP_HZ)
            size = fast_length(int(max(2.1 * top_hz, width) / bin_hz))
            starts = (low_hz[rows] / bin_hz).astype(int)
            envelope = _demodulate(flat, starts, int(width / bin_hz), size)
            level = envelope.mean(axis=-1, keepdims=True)
            envelope -= level
            variance = np.einsum("...i,...i", envelope, envelope) / envelope.shape[-1]
            spikiness[:, rows] = np.log((1 + variance / (level[..., 0] ** 2 + TINY)) * np.pi / 4)
            envelope *= taper(envelope.shape[-1], 0.3)
            bins = int(top_hz / bin_hz)
            power = np.square(np.abs(amplitudes(envelope)[..., :bins]))
            ratio[:, rows, :bins] = over_floor(power, _FLOOR_BINS) * MEDIAN_OF_NOISE
        return cls(bands, ratio, spikiness, bin_hz)


def _demodulate(spectra: np.ndarray, starts: np.ndarray, width: int, size: int) -> Floats:
    """(2, bins) to the envelopes of bands `width` bins wide, (2, starts, size)."""
    shifted: np.ndarray = np.zeros((2, len(starts), size), np.complex64)
    for row, start in enumerate(starts):
        band = spectra[:, start : start + width]
        shifted[:, row, : band.shape[-1]] = band
    return np.asarray(np.abs(np.fft.ifft(shifted, out=shifted)))
