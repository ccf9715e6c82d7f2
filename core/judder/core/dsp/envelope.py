"""Envelope spectra in many bands at once, since nobody knows where a new defect will ring."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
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

# Half-overlapping bands of each width, from 0 Hz up, and the same at every sample rate, so that a
# baseline from one recorder serves another. The narrow ones are for slow sensors: higher up, they
# showed real defects no sooner than wide ones.
_TILING = ((375, 2), (750, 2), (1500, 14), (3000, 15))
BANDS_HZ = np.array([(j * w / 2, j * w / 2 + w) for w, count in _TILING for j in range(count)])

TOP_HZ = 1000.0
_TONE_CLIP = 3.0  # times the local median magnitude, which noise all but never reaches
_CLEAN_SHARE = 0.65  # of a band's width: the highest modulation that it carries cleanly
_FLOOR_BINS = 96  # wider than the hump that a skidding ball leaves
_WHINE_FROM_HZ = 1000.0  # a drive switches faster; lower tones stay narrow enough to be clipped
_WHINE_BINS, _WHINE_FLOOR = 16, 24  # bins in a block, and blocks in its floor
_WHINE = 4.0  # a block's power over that floor, which noise never reaches


@dataclass(frozen=True, eq=False)
class Envelopes:
    """Each band is demodulated with its floor made flat and its tones clipped. Whitening it fully
    would lose weak defects."""

    bands: np.ndarray
    """Which of BANDS_HZ the sample rate reaches."""
    ratio: Floats
    """(bands, bins) envelope power over its local floor: 1 on average for noise."""
    spikiness: Floats
    """(bands,) log of the envelope's mean square over its squared mean, less that of noise."""
    bin_hz: float
    shares: Floats
    """(bands,) of all the bands, that each row stands for; alike until they are `merged`."""

    @cached_property
    def overall(self) -> Floats:
        """(bins,) the mean ratio over all bands."""
        return np.asarray(self.shares @ self.ratio)

    def merged(self, groups: np.ndarray) -> Self:
        """With one row for each group's mean. `groups` gives each of BANDS_HZ a number."""
        own = groups[self.bands]
        members = own == np.flatnonzero(np.bincount(own))[:, None]
        shares = members @ self.shares
        mean = members * self.shares / shares[:, None]
        return replace(
            self,
            bands=self.bands[members.argmax(axis=1)],
            ratio=mean @ self.ratio,
            spikiness=mean @ self.spikiness,
            shares=shares,
        )

    @classmethod
    def of(cls, samples: Floats, rate_hz: float) -> Self:
        bin_hz = rate_hz / len(samples)
        bands, widths = _plan(len(samples), rate_hz)
        spectrum = amplitudes((samples - samples.mean()) * taper(len(samples), 0.04))
        magnitude = np.abs(spectrum) + np.float32(TINY)
        flat = np.zeros(max(len(spectrum), *(w.last_bin for w in widths)), np.complex64)
        flattening = np.minimum(over_floor(magnitude, 128), _TONE_CLIP) / magnitude
        np.multiply(spectrum, flattening, out=flat[: len(spectrum)])

        ratio = np.ones((len(bands), int(TOP_HZ / bin_hz)), np.float32)
        moments = np.zeros((2, len(bands)), np.float32)
        for width in widths:
            envelope = width.demodulate(flat)
            level = envelope @ np.full(width.size, 1 / width.size, np.float32)
            envelope -= level[..., None]
            moments[:, width.rows] = level, np.vecdot(envelope, envelope) / width.size
            envelope *= taper(width.size, 0.3)
            power = np.abs(amplitudes(envelope)[..., : width.read])
            power *= power
            over = over_floor(power, _FLOOR_BINS)
            np.multiply(over, MEDIAN_OF_NOISE, out=ratio[width.rows, : width.read])
        spikiness = np.log((1 + moments[1] / (moments[0] ** 2 + TINY)) * np.pi / 4)
        return cls(bands, ratio, spikiness, bin_hz, np.full(len(bands), 1 / len(bands), np.float32))


def without_whine(spectrum: np.ndarray, bin_hz: float) -> np.ndarray | None:
    """`amplitudes` with their high tones lowered to the floor; None if they have none.

    A drive's switching tones do not follow the shaft. Resampled to its angle they grow too broad to
    be clipped, and their beat would stand in the envelopes as a defect's line does.
    """
    first = int(_WHINE_FROM_HZ / bin_hz)
    span = slice(first, first + (len(spectrum) - first) // _WHINE_BINS * _WHINE_BINS)
    blocks = spectrum[span].reshape(-1, _WHINE_BINS)
    if len(blocks) < _WHINE_FLOOR:
        return None
    ratio = over_floor(np.vecdot(blocks, blocks).real, _WHINE_FLOOR)
    if ratio.max() < _WHINE:
        return None
    lowered = spectrum.copy()
    lowered[span] *= np.repeat(np.where(ratio < _WHINE, 1, ratio) ** -0.5, _WHINE_BINS)
    return lowered


@dataclass(frozen=True)
class _Width:
    """The bands of one width, in bins."""

    rows: slice
    starts: tuple[int, ...]
    bins: int
    size: int
    """Samples of each envelope."""
    read: int
    """Bins of its spectrum that are kept."""

    @property
    def last_bin(self) -> int:
        return self.starts[-1] + self.bins

    def demodulate(self, spectrum: np.ndarray) -> Floats:
        """(bins,) to the envelopes, (starts, size)."""
        shifted: np.ndarray = np.empty((len(self.starts), self.size), np.complex64)
        shifted[..., self.bins :] = 0
        for row, start in enumerate(self.starts):
            shifted[row, : self.bins] = spectrum[start : start + self.bins]
        return np.asarray(np.abs(np.fft.ifft(shifted, out=shifted)))


@lru_cache(maxsize=32)
def _plan(n: int, rate_hz: float) -> tuple[np.ndarray, list[_Width]]:
    bin_hz = rate_hz / n
    # Two per cent of grace, so that a clock a little slow loses no band.
    bands = np.flatnonzero(BANDS_HZ[:, 1] <= max(0.51 * rate_hz, BANDS_HZ[0, 1]))
    low_hz, widths_hz = BANDS_HZ[bands, 0], np.diff(BANDS_HZ[bands])[:, 0]
    widths = []
    for width_hz in np.unique(widths_hz):
        rows = np.flatnonzero(widths_hz == width_hz)
        # An envelope is wider than its band: sample it fast enough to keep the strong aliases off
        # the part that is read.
        top_hz = min(_CLEAN_SHARE * width_hz, TOP_HZ)
        size = fast_length(int(max(2.1 * top_hz, width_hz) / bin_hz))
        starts = tuple(int(hz / bin_hz) for hz in low_hz[rows])
        bins, read = int(width_hz / bin_hz), int(top_hz / bin_hz)
        widths.append(_Width(slice(rows[0], rows[-1] + 1), starts, bins, size, read))
    return bands, widths
