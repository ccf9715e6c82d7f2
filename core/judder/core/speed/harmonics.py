"""Shaft speed from the signal's own harmonics."""

from dataclasses import dataclass

import numpy as np

from judder.core.dsp.envelope import Envelopes
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum
from judder.core.machine.bearings import Orders

# A nameplate, a drive's set point or a MEMS sensor's clock can each be this far off.
NOMINAL_TOLERANCE = 0.06
_HARMONICS = np.arange(1, 25)
_ENVELOPE_HARMONICS = 6
_LINE_CAP = 4.0  # about 22 dB over the floor: no single line can decide the speed
_SURE = 4.0  # the comb score that noise and stray tones seldom reach
_MAINS_HZ = np.outer([50.0, 60.0], np.arange(1, 11)).ravel()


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
    offsets = np.linspace(-tolerance, tolerance, 2 * int(tolerance / 4e-4) + 1)
    candidates_hz = rpm / 60 * (1 + offsets)
    score = _comb(spectrum, envelopes, candidates_hz) - 1.2 * np.abs(offsets) / tolerance
    best = score.argmax()
    certainty = max(float(score[best]) / _SURE, 0.0)
    found_hz = _polish(spectrum, envelopes, candidates_hz[best]) if certainty >= 1 else rpm / 60
    return Speed(found_hz, certainty)


def search_speed(
    spectrum: Spectrum, envelopes: Envelopes, low_rpm: float, high_rpm: float, orders: Orders | None
) -> Speed | None:
    """The speed in a range whose harmonics the signal shows, if it shows any."""
    candidates_hz = np.exp(np.arange(np.log(low_rpm / 61), np.log(high_rpm / 59), 4e-4))
    # Twice the true speed also has a line on every tooth, but then has lines between them too.
    score = _comb(spectrum, envelopes, candidates_hz)
    score -= 0.5 * np.maximum(_comb(spectrum, envelopes, candidates_hz, between=0.5), 0)
    if orders:
        # A damaged race lays down a comb of its own: credit it to the speed that explains it.
        lines = np.log((3 + envelopes.overall) / 4)
        at = np.multiply.outer(np.outer([orders.bpfo, orders.bpfi], [1, 2, 3]), candidates_hz)
        races = np.interp(at / envelopes.bin_hz, np.arange(len(lines)), lines, right=0)
        score += 2 * races.min(axis=1).max(axis=0)
    best = score.argmax()
    certainty = float(score[best]) / _SURE
    if certainty < 1:
        return None
    return Speed(_polish(spectrum, envelopes, candidates_hz[best]), certainty)


def _polish(spectrum: Spectrum, envelopes: Envelopes, shaft_hz: float) -> float:
    """Capping lines and hiding hum blunt the comb's peak; without either, it is sharp."""
    candidates_hz = shaft_hz * np.linspace(0.993, 1.007, 57)
    return float(candidates_hz[_comb(spectrum, envelopes, candidates_hz, guarded=False).argmax()])


def _comb(
    spectrum: Spectrum,
    envelopes: Envelopes,
    candidates_hz: Floats,
    between: float = 0.0,
    guarded: bool = True,
) -> Floats:
    """How strongly each candidate's harmonics stand out, in the spectrum and in the envelope."""
    score = np.zeros(len(candidates_hz))
    for ratio, harmonics, weight in (
        (spectrum.prominence, _HARMONICS, 1.0),
        (envelopes.overall, _HARMONICS[:_ENVELOPE_HARMONICS], 1.5),
    ):
        at = np.outer(harmonics - between, candidates_hz / spectrum.bin_hz)
        lines = np.log((3 + ratio[: int(at.max()) + 3]) / 4)
        if guarded:
            hum = np.add.outer(np.rint(_MAINS_HZ / spectrum.bin_hz).astype(int), [-1, 0, 1])
            lines[hum[hum < len(lines)]] = 0
            lines = np.minimum(lines, _LINE_CAP)
        lines -= lines.mean()
        score += weight * harmonics**-0.5 @ np.interp(at, np.arange(len(lines)), lines, right=0)
    return score
