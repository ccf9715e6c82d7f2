"""The spectrum of one frame, its local floor, and its level in bands that no sample rate moves."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from judder.core.dsp.signal import STANDARD_GRAVITY_M_S2, Floats

TINY = 1e-20
MEDIAN_OF_NOISE = np.float32(np.log(2))  # over its mean, in a periodogram
USABLE_TOP = 0.42  # of the sample rate: above it, anti-alias filters differ between recorders

# Thirds of an octave up to 1 kHz, where narrower bands would hold too few bins; sixths above.
BAND_CENTRES_HZ = 1000 * 2.0 ** np.concatenate([np.arange(-20, 0) / 3, np.arange(30) / 6])
_BAND_FEET_HZ = np.concatenate([[7.8], BAND_CENTRES_HZ, [32000.0]])
BAND_WIDTHS_HZ = (_BAND_FEET_HZ[2:] - _BAND_FEET_HZ[:-2]) / 2
_RISING = (np.arange(6) + 0.5) / 6  # a band's flank, as a staircase
_SLICES_HZ = np.append(
    np.linspace(_BAND_FEET_HZ[:-1], _BAND_FEET_HZ[1:], len(_RISING), endpoint=False).T,
    _BAND_FEET_HZ[-1],
)
# The noise floor is read in bands that hold many more bins than tones.
FLOOR_EDGES_HZ = np.concatenate([[120, 250], 1000 * 2.0 ** (np.arange(-3, 15) / 3)])
_MEAN_LOG_OF_NOISE_DB = -2.5  # under the log of its mean

_FAST_LENGTHS = np.sort(np.prod([2.0, 3, 5] ** np.indices((32, 21, 14)).T, axis=-1), axis=None)


@dataclass(frozen=True, eq=False)
class Spectrum:
    power: Floats
    """(bins,) mean-square acceleration in each bin, in g squared."""
    bin_hz: float

    @classmethod
    def of(cls, samples: Floats, rate_hz: float) -> Self:
        """Of (n,) samples in g, under a Hann window."""
        n = len(samples)
        return cls.of_windowed(amplitudes((samples - samples.mean()) * taper(n, 1.0)), rate_hz / n)

    @classmethod
    def of_windowed(cls, spectrum: np.ndarray, bin_hz: float) -> Self:
        """From `amplitudes` under a Hann window."""
        return cls(np.square(np.abs(spectrum) * np.float32(4 / np.sqrt(3))), bin_hz)

    @property
    def top_hz(self) -> float:
        return USABLE_TOP * 2 * (len(self.power) - 1) * self.bin_hz

    @cached_property
    def prominence(self) -> Floats:
        """(bins,) power over the local floor: about 1 where there is only noise."""
        return over_floor(self.power, 48)

    @cached_property
    def _running_total(self) -> Floats:
        return np.cumsum(self.power, dtype=np.float64)

    def power_between(self, low_hz: Floats, high_hz: Floats) -> Floats:
        """Mean square in each of several bands."""
        total = self._running_total
        at = np.clip(np.stack([low_hz, high_hz]) / self.bin_hz - 0.5, 0, len(total) - 1.001)
        whole = at.astype(int)
        below = total[whole] + (at - whole) * self.power[whole + 1]
        return np.asarray(np.maximum(below[1] - below[0], 0))

    def bands_db(self) -> Floats:
        """(bands,) level in dB re 1 g; NaN above the usable top.

        Bands are overlapping triangles, so that a tone that wanders never jumps between two.
        """
        slices = self.power_between(_SLICES_HZ[:-1], _SLICES_HZ[1:]).reshape(-1, len(_RISING))
        power = slices[:-1] @ _RISING + slices[1:] @ _RISING[::-1]
        return np.where(_BAND_FEET_HZ[2:] <= self.top_hz, decibels(power), np.nan)

    def floor_db(self) -> Floats:
        """(FLOOR_EDGES_HZ - 1,) each band's level without its tones; NaN above the usable top."""
        edges = (FLOOR_EDGES_HZ[self.top_hz >= FLOOR_EDGES_HZ] / self.bin_hz).astype(int)
        floor_db = np.full(len(FLOOR_EDGES_HZ) - 1, np.nan, np.float32)
        if len(edges) > 1:
            bins = np.maximum(np.diff(edges), 1)
            mean_db = np.add.reduceat(decibels(self.power[: edges[-1] + 1]), edges)[:-1] / bins
            floor_db[: len(bins)] = mean_db + decibels(bins) - _MEAN_LOG_OF_NOISE_DB
        return floor_db

    def velocity_power(self, top_hz: float) -> Floats:
        """(bins up to top_hz,) mean-square velocity in each bin, in (mm/s) squared."""
        power = self.power[: int(top_hz / self.bin_hz) + 1]
        hz = np.maximum(np.arange(len(power)), 1) * self.bin_hz
        return np.asarray(power * velocity_per_g(hz) ** 2)


def amplitudes(values: Floats, n: int | None = None) -> np.ndarray:
    """The real FFT over its length. Unscaled, NumPy would compute it in double precision.

    NumPy's and not SciPy's, whose import was a quarter of the time that `diagnose` takes.
    """
    return np.fft.rfft(values, n, norm="forward")


def waveform(spectrum: np.ndarray, n: int) -> Floats:
    """(n,) samples from their `amplitudes`. This too must be scaled to stay in single precision."""
    return np.fft.irfft(spectrum * n, n)


def under_hann(spectrum: np.ndarray) -> np.ndarray:
    """From `amplitudes`, what they would be under a Hann window. The two end bins are left."""
    windowed = spectrum * 0.5
    windowed[1:-1] -= (spectrum[:-2] + spectrum[2:]) * 0.25
    return np.asarray(windowed)


def fast_length(least: int) -> int:
    """The first length from `least` on with no prime factor over 5."""
    return int(_FAST_LENGTHS[_FAST_LENGTHS.searchsorted(least)])


def velocity_per_g(hz: Floats) -> Floats:
    """In mm/s, at each frequency."""
    return np.asarray(1000 * STANDARD_GRAVITY_M_S2 / (2 * np.pi * hz))


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power + TINY))


def total_db(levels_db: Floats) -> float:
    """Of all the levels that are not NaN."""
    return 10 * math.log10(np.fmax(10 ** (levels_db / 10), 0).sum() + TINY)


@lru_cache(maxsize=64)
def taper(n: int, share: float) -> Floats:
    """A periodic Tukey window whose slopes take up `share` of it; at 1 it is a Hann window."""
    from_end = np.minimum(np.arange(n), n - np.arange(n)) / (share * n / 2)
    return np.asarray(np.sin(np.pi / 2 * np.minimum(from_end, 1)) ** 2, np.float32)


def over_floor(values: Floats, block: int) -> Floats:
    """(..., bins) divided by the local median, which is taken in blocks and joined by lines."""
    bins = values.shape[-1]
    block = min(block, bins)
    count = bins // block
    blocks = values[..., : count * block].reshape(*values.shape[:-1], count, block)
    medians = np.sort(blocks)[..., block // 2] + np.float32(TINY)
    ends, along = _joints(count, block)
    floor = medians.take(ends, -1).reshape(-1, 2) @ along
    lead = block - block // 2
    return np.asarray(values / floor.reshape(*values.shape[:-1], -1)[..., lead : lead + bins])


@lru_cache(maxsize=64)
def _joints(count: int, block: int) -> tuple[np.ndarray, Floats]:
    """The blocks at both ends of each piece of a floor, and their shares along it."""
    ends = np.clip(np.add.outer(np.arange(count + 2), [-1, 0]), 0, count - 1)
    along = np.arange(block, dtype=np.float32) / block
    return ends, np.stack([1 - along, along])
