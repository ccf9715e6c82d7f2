"""The peaks of a spectrum, located to a fraction of a bin."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from judder.core.dsp.signal import Floats

_CAP = 4.0  # about 22 dB over the floor: no single line can decide the speed
_BLUR_BINS = 0.6  # how far off a barely visible peak may lie; a strong one lies closer
_BLUR_SHARE = 0.0007  # of a line's frequency: a steady machine's wander
_MAINS_HZ = np.unique(np.outer([50.0, 60.0], np.arange(1, 11)))
_BETWEEN_MAINS_HZ = (_MAINS_HZ[1:] + _MAINS_HZ[:-1]) / 2
_MAINS_SHARE = 0.002  # grids hold their frequency closer than this
_BLANKS = np.array([[-1e9, 1e9], [1, 1], [0, 0]])  # peaks of no strength, beyond both ends


def line_strength(ratio: Floats) -> Floats:
    """From power over the floor: 0 for noise, and 1 at 9 dB."""
    return np.asarray(np.log((3 + ratio) / 4))


@dataclass(frozen=True)
class Peaks:
    """In rising order, without the mains' hum, and with a blank one at each end."""

    hz: Floats
    blur_hz: Floats
    strength: Floats
    chance: float
    """What a frequency picked at random is worth."""

    @classmethod
    def of(cls, ratio: Floats, bin_hz: float, top_hz: float, least: float) -> Self:
        """Those up to `top_hz` that stand `least` times over the floor."""
        ratio = ratio[: int(top_hz / bin_hz) + 3]
        at = local_maxima(ratio, least)
        below, top, above = np.log(ratio[np.add.outer([-1, 0, 1], at)] + 1e-9)
        hz = (at + 0.5 * (above - below) / (2 * top - above - below + 1e-9)) * bin_hz
        strength = np.minimum(line_strength(ratio[at]), _CAP)
        blur_hz = np.hypot(_BLUR_BINS * bin_hz / (1 + strength), _BLUR_SHARE * hz)
        mains_hz = _MAINS_HZ[_BETWEEN_MAINS_HZ.searchsorted(hz)]
        hum = np.abs(hz - mains_hz) < _MAINS_SHARE * mains_hz + 0.2 * bin_hz
        table = np.array([hz, blur_hz, strength])[:, ~hum]
        hz, blur_hz, strength = np.hstack([_BLANKS[:, :1], table, _BLANKS[:, 1:]])
        covered_hz = np.sqrt(2 * np.pi) * strength @ blur_hz
        return cls(hz, blur_hz, strength, float(covered_hz / (max(len(ratio), 1) * bin_hz)))

    def nearest(self, hz: Floats) -> tuple[np.ndarray, Floats]:
        """The peak nearest to each frequency, and what it is worth as a line at that frequency."""
        peak = np.searchsorted((self.hz[1:] + self.hz[:-1]) / 2, hz)
        miss = np.minimum(np.square((hz - self.hz[peak]) / self.blur_hz[peak]), 50)
        return peak, self.strength[peak] * np.exp(-0.5 * miss)

    def beyond_chance(self, hz: Floats) -> Floats:
        return self.nearest(hz)[1] - self.chance


def local_maxima(values: Floats, least: float) -> np.ndarray:
    inner = values[1:-1]
    return np.flatnonzero((inner > least) & (inner > values[:-2]) & (inner >= values[2:])) + 1
