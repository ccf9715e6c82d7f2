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
from judder.core.machine.train import Train
from judder.core.speed.peaks import Peaks, line_strength

# A nameplate, a drive's set point or a MEMS sensor's clock can each be this far off.
NOMINAL_TOLERANCE = 0.06
_HARMONICS = np.arange(1.0, 25)
_ENVELOPE_HARMONICS = _HARMONICS[:6]
_ENVELOPE_WEIGHT = 1.5  # hum and neighbouring machines seldom reach the envelope
_MESH_WEIGHT = 0.5  # a sideband may be the stronger line
_SAME_CANDIDATE = 3e-4  # of the speed: closer candidates score alike
# Row by row, the weights of the harmonics that are left without every third, fourth and so on.
_WITHOUT_FAMILY = np.where(_HARMONICS % _HARMONICS[2:, None], _HARMONICS**-0.5, 0.0)
# In a wide range, half of a defect's rate is a candidate too. A shaft's own second harmonic is too
# common to leave out, so the odd ones only count for more.
_WITHOUT_HALF = np.vstack([_WITHOUT_FAMILY, np.where(_HARMONICS % 2, 1.3, 0.5) * _HARMONICS**-0.5])
_LEAST_PEAK, _LEAST_ENVELOPE_PEAK = 3.0, 1.5  # over the floor; an envelope's bands are averaged
_CLEAR = 0.8  # the strength of a peak that may propose a speed: 8 dB over the floor
_FAR_TOLL = 1.2  # paid by a speed at the edge of the tolerance, so that the stated one wins a tie
_GRACE = 0.007  # beyond the tolerance, so that a speed on its very edge is found
_LOCKED = 0.005  # a speed so near a multiple of a belt-driven shaft's is only its harmonic
_SURE = 3.0  # the score that noise and stray tones seldom reach
_SLIPS = 1 + np.linspace(-0.015, 0.015, 13)  # of a bearing's lines, from their nominal orders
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


@dataclass(frozen=True)
class Gearing:
    """What turns in exact step with the shaft whose speed is sought, in multiples of that speed."""

    shafts: tuple[float, ...] = (1.0,)
    meshes: tuple[float, ...] = ()
    belted: tuple[tuple[float, float], ...] = ()
    """The shafts that slip, each with the share by which it may be off."""

    @classmethod
    def of(cls, train: Train) -> Self:
        belted = ((f.order, f.slack) for f in train.forcings() if f.slack and f.kind == "shaft")
        exact = [forcing for forcing in train.forcings() if not forcing.slack]
        shafts, meshes = (
            tuple(dict.fromkeys(f.order for f in exact if f.kind == kind))
            for kind in ("shaft", "mesh")
        )
        return cls(shafts, meshes, tuple(dict.fromkeys(belted)))


ONE_SHAFT = Gearing()


def refine_speed(
    spectrum: Spectrum,
    envelopes: Envelopes,
    rpm: float,
    tolerance: float = NOMINAL_TOLERANCE,
    gearing: Gearing = ONE_SHAFT,
) -> Speed:
    """The speed near `rpm` whose harmonics the signal shows; `rpm` itself if it shows none."""
    stated_hz = rpm / 60
    reach_hz = stated_hz * (tolerance + _GRACE)
    comb = _Comb(spectrum, envelopes, stated_hz - reach_hz, stated_hz + reach_hz, gearing)
    score = comb.score() - _FAR_TOLL * np.abs(comb.candidates_hz / stated_hz - 1) / tolerance
    best = (score + _behind_belts(spectrum, envelopes, comb.candidates_hz, gearing)).argmax()
    certainty = max(float(score[best]) / _SURE, 0.0)
    return Speed(comb.fit(comb.candidates_hz[best]) if certainty >= 1 else stated_hz, certainty)


def search_speed(
    spectrum: Spectrum,
    envelopes: Envelopes,
    low_rpm: float,
    high_rpm: float,
    orders: Orders | None,
    gearing: Gearing = ONE_SHAFT,
) -> Speed | None:
    """The speed in a range whose harmonics the signal shows, if it shows any."""
    comb = _Comb(spectrum, envelopes, low_rpm / 61, high_rpm / 59, gearing)
    own = comb.score_unaliased()
    score = own + _races(envelopes, comb.candidates_hz, orders) if orders else own
    best = (score + _behind_belts(spectrum, envelopes, comb.candidates_hz, gearing)).argmax()
    if score[best] < _SURE:
        return None
    return Speed(comb.fit(comb.candidates_hz[best]), max(float(own[best]) / _SURE, 0.0))


def likelier_speed(
    spectrum: Spectrum, envelopes: Envelopes, stated: Speed, gearing: Gearing = ONE_SHAFT
) -> Speed | None:
    """Where the signal does not bear out a stated speed, another that it clearly shows."""
    if stated.certainty >= 1:
        return None
    comb = _Comb(
        spectrum, envelopes, stated.shaft_hz / _HINT_RANGE, stated.shaft_hz * _HINT_RANGE, gearing
    )
    # Half of a bearing's own rate has many harmonics, but no line at 1x.
    score = comb.score_unaliased() * (comb.first_lines() > _CLEAR)
    # A defect's sidebands make combs of their own, but above the shaft's speed.
    lowest_hz = comb.candidates_hz[score >= _HINT_CERTAINTY * _SURE].min(initial=np.inf)
    best = (score * (comb.candidates_hz <= (1 + NOMINAL_TOLERANCE) * lowest_hz)).argmax()
    found = Speed(comb.fit(comb.candidates_hz[best]), float(score[best]) / _SURE)
    elsewhere = abs(found.rpm / stated.rpm - 1) > NOMINAL_TOLERANCE
    return found if elsewhere and found.certainty >= _HINT_CERTAINTY else None


def _behind_belts(
    spectrum: Spectrum, envelopes: Envelopes, candidates_hz: Floats, gearing: Gearing
) -> Floats:
    """Credit for each driven shaft's comb, alike for every speed that explains it within its slip.

    Without it, every second harmonic of a fan at about half the speed can pass for the motor's.
    """
    credit = np.zeros(len(candidates_hz))
    for order, slack in gearing.belted:
        own_hz = order * candidates_hz
        low_hz, high_hz = own_hz.min() * (1 - slack), own_hz.max() * (1 + slack)
        comb = _Comb(spectrum, envelopes, low_hz, high_hz, ONE_SHAFT)
        within = np.abs(comb.candidates_hz / own_hz[:, None] - 1) <= slack
        times = candidates_hz[:, None] / comb.candidates_hz
        within &= np.abs(np.rint(times) / times - 1) > _LOCKED
        credit += (within * comb.score()).max(axis=1, initial=0)
    return credit


def _races(envelopes: Envelopes, candidates_hz: Floats, orders: Orders) -> Floats:
    """Credit for a damaged race's comb, alike for every speed that explains it within its slip."""
    lines = line_strength(envelopes.overall)
    rates = np.multiply.outer(np.outer([orders.bpfo, orders.bpfi], _SLIPS).ravel(), [1, 2, 3])
    at = np.multiply.outer(rates, candidates_hz / envelopes.bin_hz)
    found = np.interp(at, np.arange(len(lines)), lines, right=0)
    return np.asarray(2 * found.min(axis=1).max(axis=0))


class _Comb:
    """The speeds in a range that have a peak on one of their harmonics, and the case for each."""

    def __init__(
        self,
        spectrum: Spectrum,
        envelopes: Envelopes,
        low_hz: float,
        high_hz: float,
        gearing: Gearing,
    ) -> None:
        self._shafts, self._meshes = np.array(gearing.shafts), np.array(gearing.meshes)
        self._orders = [np.outer(h, self._shafts) for h in (_HARMONICS, _ENVELOPE_HARMONICS)]
        top_hz = max([self._orders[0].max(), *gearing.meshes]) * high_hz
        envelope_top_hz = self._orders[1].max() * high_hz
        self._plain = Peaks.of(spectrum.prominence, spectrum.bin_hz, top_hz, _LEAST_PEAK)
        envelope = Peaks.of(
            envelopes.overall, envelopes.bin_hz, envelope_top_hz, _LEAST_ENVELOPE_PEAK
        )
        self._spectra = (self._plain, envelope)
        self._lines = [np.append(self._orders[0], self._meshes), self._orders[1].ravel()]
        candidates = [np.array([(low_hz + high_hz) / 2])]
        for peaks, orders in zip(self._spectra, self._lines, strict=True):
            speeds_hz = (peaks.hz[peaks.strength > _CLEAR] / orders[:, None]).ravel()
            candidates.append(speeds_hz[(low_hz <= speeds_hz) & (speeds_hz <= high_hz)])
        speeds_hz = np.concatenate(candidates)
        _, distinct = np.unique(np.rint(np.log(speeds_hz) / _SAME_CANDIDATE), return_index=True)
        self.candidates_hz = speeds_hz[distinct]

    def score(self, weights: Floats = _WITHOUT_FAMILY, between: float = 0.0) -> Floats:
        """Of each candidate: the meshes, and each shaft's harmonics less their best family."""
        plain, envelope = (
            peaks.beyond_chance(np.multiply.outer(orders - between * orders[0], self.candidates_hz))
            for peaks, orders in zip(self._spectra, self._orders, strict=True)
        )
        plain[: len(envelope)] += _ENVELOPE_WEIGHT * envelope
        shafts = np.tensordot(weights, plain, 1).min(axis=0).sum(axis=0)
        if between or not len(self._meshes):
            return np.asarray(shafts)
        meshes = self._plain.beyond_chance(np.outer(self._meshes, self.candidates_hz))
        return np.asarray(shafts + _MESH_WEIGHT * meshes.sum(axis=0))

    def score_unaliased(self) -> Floats:
        """Twice the true speed also has a line on every tooth, but has lines between them too."""
        return np.asarray(self.score(_WITHOUT_HALF) - 0.5 * np.maximum(self.score(between=0.5), 0))

    def first_lines(self) -> Floats:
        """Of each candidate, the strength of its 1x in the plain spectrum."""
        return self._plain.nearest(self.candidates_hz)[1]

    def fit(self, shaft_hz: float) -> float:
        """The speed that best fits the peaks on this one's lines, by weighted least squares."""
        total, weights = shaft_hz * 1e-9, 1e-9
        for peaks, orders in zip(self._spectra, self._lines, strict=True):
            peak, worth = peaks.nearest(orders * shaft_hz)
            weight = np.square(worth * orders / peaks.blur_hz[peak]) * (worth > 0.01)
            total += weight @ (peaks.hz[peak] / orders)
            weights += weight.sum()
        return float(total / weights)
