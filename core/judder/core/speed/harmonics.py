"""Shaft speed from the signal's own harmonics.

A damaged bearing lays down a comb of its own, often far stronger than the shaft's, and some speed
near the true one always has every fifth or seventh harmonic on it. Two things keep it from winning.
Lines are located to a fraction of a bin, so that 1x and 2x already tell nearby speeds apart. And a
speed is scored without whichever family of its harmonics (every third, every fourth...) helps it
most, so that no single comb can make its case.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from judder.core.dsp.envelope import Envelopes
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum
from judder.core.machine.bearings import Orders

# A nameplate, a drive's set point or a MEMS sensor's clock can each be this far off.
NOMINAL_TOLERANCE = 0.06
_HARMONICS = np.arange(1.0, 25)
_ENVELOPE_HARMONICS = _HARMONICS[:6]
_ENVELOPE_WEIGHT = 1.5  # hum and neighbouring machines seldom reach the envelope
# Row by row, the harmonics that are left without every third, every fourth and so on.
_WITHOUT_FAMILY = (_HARMONICS % _HARMONICS[2:, None] > 0).astype(float)
_LEAST_PEAK, _LEAST_ENVELOPE_PEAK = 3.0, 1.5  # over the floor; an envelope's bands are averaged
_CLEAR = 0.8  # the strength of a peak that may propose a speed: 8 dB over the floor
_LINE_CAP = 4.0  # about 22 dB over the floor: no single line can decide the speed
_BLUR_BINS = 0.6  # how far off a barely visible peak may lie; a strong one lies closer
_BLUR_SHARE = 0.0007  # of a line's frequency: a steady machine's wander
_FAR_TOLL = 1.2  # paid by a speed at the edge of the tolerance, so that the stated one wins a tie
_GRACE = 0.007  # beyond the tolerance, so that a speed on its very edge is found
_SURE = 3.0  # the score that noise and stray tones seldom reach
_SLIPS = 1 + np.linspace(-0.015, 0.015, 13)  # of a bearing's lines, from their nominal orders
_MAINS_HZ = np.outer([50.0, 60.0], np.arange(1, 11)).ravel()
_MAINS_SHARE = 0.002  # grids hold their frequency closer than this
_BLANKS = np.array([[-1e9, 1e9], [1, 1], [0, 0]])  # peaks of no strength, beyond both ends
_HINT_RANGE = 2.1  # either way: a wrong count of poles, yet short of any bearing's own comb
_HINT_CERTAINTY = 1.7  # the faint lines of a neighbouring machine earn less


@dataclass(frozen=True)
class Speed:
    shaft_hz: float
    certainty: float
    """1 or more where the signal's own harmonics gave the speed; less where it is as stated."""

    @property
    def rpm(self) -> float:
        return 60 * self.shaft_hz


def refine_speed(
    spectrum: Spectrum, envelopes: Envelopes, rpm: float, tolerance: float = NOMINAL_TOLERANCE
) -> Speed:
    """The speed near `rpm` whose harmonics the signal shows; `rpm` itself if it shows none."""
    stated_hz = rpm / 60
    reach_hz = stated_hz * (tolerance + _GRACE)
    comb = _Comb(spectrum, envelopes, stated_hz - reach_hz, stated_hz + reach_hz)
    score = comb.score() - _FAR_TOLL * np.abs(comb.candidates_hz / stated_hz - 1) / tolerance
    best = score.argmax()
    certainty = max(float(score[best]) / _SURE, 0.0)
    return Speed(comb.fit(comb.candidates_hz[best]) if certainty >= 1 else stated_hz, certainty)


def search_speed(
    spectrum: Spectrum, envelopes: Envelopes, low_rpm: float, high_rpm: float, orders: Orders | None
) -> Speed | None:
    """The speed in a range whose harmonics the signal shows, if it shows any."""
    comb = _Comb(spectrum, envelopes, low_rpm / 61, high_rpm / 59)
    own = comb.score_unaliased()
    score = own + _races(envelopes, comb.candidates_hz, orders) if orders else own
    best = score.argmax()
    if score[best] < _SURE:
        return None
    return Speed(comb.fit(comb.candidates_hz[best]), max(float(own[best]) / _SURE, 0.0))


def likelier_speed(spectrum: Spectrum, envelopes: Envelopes, stated: Speed) -> Speed | None:
    """Where the signal does not bear out a stated speed, another that it clearly shows."""
    if stated.certainty >= 1:
        return None
    comb = _Comb(spectrum, envelopes, stated.shaft_hz / _HINT_RANGE, stated.shaft_hz * _HINT_RANGE)
    # Half of a bearing's own rate has many harmonics, but no line at 1x.
    score = comb.score_unaliased() * (comb.first_lines() > _CLEAR)
    best = score.argmax()
    found = Speed(comb.fit(comb.candidates_hz[best]), float(score[best]) / _SURE)
    elsewhere = abs(found.rpm / stated.rpm - 1) > NOMINAL_TOLERANCE
    return found if elsewhere and found.certainty >= _HINT_CERTAINTY else None


def _strength(ratio: Floats) -> Floats:
    return np.asarray(np.log((3 + ratio) / 4))


def _races(envelopes: Envelopes, candidates_hz: Floats, orders: Orders) -> Floats:
    """Credit for a damaged race's comb, alike for every speed that explains it within its slip."""
    lines = _strength(envelopes.overall)
    rates = np.multiply.outer(np.outer([orders.bpfo, orders.bpfi], _SLIPS).ravel(), [1, 2, 3])
    at = np.multiply.outer(rates, candidates_hz / envelopes.bin_hz)
    found = np.interp(at, np.arange(len(lines)), lines, right=0)
    return np.asarray(2 * found.min(axis=1).max(axis=0))


@dataclass(frozen=True)
class _Peaks:
    """The peaks of one spectrum, in rising order, with a blank one at each end."""

    hz: Floats
    blur_hz: Floats
    strength: Floats
    harmonics: Floats
    """Those that are looked for in this spectrum."""
    weight: float

    @classmethod
    def of(
        cls, ratio: Floats, bin_hz: float, least: float, harmonics: Floats, weight: float
    ) -> Self:
        inner = ratio[1:-1]
        at = np.flatnonzero((inner > least) & (inner > ratio[:-2]) & (inner >= ratio[2:])) + 1
        below, top, above = np.log(ratio[np.add.outer([-1, 0, 1], at)] + 1e-9)
        hz = (at + 0.5 * (above - below) / (2 * top - above - below + 1e-9)) * bin_hz
        strength = np.minimum(_strength(ratio[at]), _LINE_CAP)
        blur_hz = np.hypot(_BLUR_BINS * bin_hz / (1 + strength), _BLUR_SHARE * hz)
        hum = np.abs(hz[:, None] - _MAINS_HZ) < _MAINS_SHARE * _MAINS_HZ + 0.2 * bin_hz
        table = np.array([hz, blur_hz, strength])[:, ~hum.any(axis=1)]
        hz, blur_hz, strength = np.hstack([_BLANKS[:, :1], table, _BLANKS[:, 1:]])
        return cls(hz, blur_hz, strength, harmonics, weight)

    def nearest(self, hz: Floats) -> tuple[np.ndarray, Floats]:
        """The peak nearest to each frequency, and what it is worth as a line at that frequency."""
        peak = np.searchsorted((self.hz[1:] + self.hz[:-1]) / 2, hz)
        miss = np.minimum(np.square((hz - self.hz[peak]) / self.blur_hz[peak]), 50)
        return peak, self.strength[peak] * np.exp(-0.5 * miss)


class _Comb:
    """The speeds in a range that have a peak on one of their harmonics, and the case for each."""

    def __init__(
        self, spectrum: Spectrum, envelopes: Envelopes, low_hz: float, high_hz: float
    ) -> None:
        self._spectra = []
        self._chance = []
        candidates = [np.array([(low_hz + high_hz) / 2])]
        for ratio, least, harmonics, weight in (
            (spectrum.prominence, _LEAST_PEAK, _HARMONICS, 1.0),
            (envelopes.overall, _LEAST_ENVELOPE_PEAK, _ENVELOPE_HARMONICS, _ENVELOPE_WEIGHT),
        ):
            ratio = ratio[: int(harmonics[-1] * high_hz / spectrum.bin_hz) + 3]
            peaks = _Peaks.of(ratio, spectrum.bin_hz, least, harmonics, weight)
            self._spectra.append(peaks)
            covered_hz = np.sqrt(2 * np.pi) * peaks.strength @ peaks.blur_hz
            self._chance.append(covered_hz / (max(len(ratio), 1) * spectrum.bin_hz))
            speeds_hz = (peaks.hz[peaks.strength > _CLEAR] / harmonics[:, None]).ravel()
            candidates.append(speeds_hz[(low_hz <= speeds_hz) & (speeds_hz <= high_hz)])
        self.candidates_hz = np.concatenate(candidates)

    def score(self, between: float = 0.0) -> Floats:
        """Of each candidate: its harmonics beyond chance, less the family that helps it most."""
        teeth = np.zeros((len(_HARMONICS), len(self.candidates_hz)))
        for peaks, chance in zip(self._spectra, self._chance, strict=True):
            _, worth = peaks.nearest(np.outer(peaks.harmonics - between, self.candidates_hz))
            teeth[: len(worth)] += (peaks.weight * peaks.harmonics**-0.5)[:, None] * (
                worth - chance
            )
        return np.asarray((_WITHOUT_FAMILY @ teeth).min(axis=0))

    def score_unaliased(self) -> Floats:
        """Twice the true speed also has a line on every tooth, but has lines between them too."""
        return np.asarray(self.score() - 0.5 * np.maximum(self.score(between=0.5), 0))

    def first_lines(self) -> Floats:
        """Of each candidate, the strength of its 1x in the plain spectrum."""
        return self._spectra[0].nearest(self.candidates_hz)[1]

    def fit(self, shaft_hz: float) -> float:
        """The speed that best fits the peaks on this one's harmonics, by weighted least squares."""
        total, weights = shaft_hz * 1e-9, 1e-9
        for peaks in self._spectra:
            peak, worth = peaks.nearest(peaks.harmonics * shaft_hz)
            weight = np.square(worth * peaks.harmonics / peaks.blur_hz[peak]) * (worth > 0.01)
            total += weight @ (peaks.hz[peak] / peaks.harmonics)
            weights += weight.sum()
        return float(total / weights)
