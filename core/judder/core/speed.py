"""Shaft speed: from a tacho, from the signal's harmonics, and relative to another recording."""

from dataclasses import dataclass

import numpy as np

from judder.core.bearings import Orders
from judder.core.envelope import Envelopes
from judder.core.signal import Floats
from judder.core.spectra import Spectrum, amplitudes

# A nameplate, a drive's set point or a MEMS sensor's clock can each be this far off.
NOMINAL_TOLERANCE = 0.06
_HARMONICS = np.arange(1, 25)
_ENVELOPE_HARMONICS = 6
_LINE_CAP = 4.0  # about 22 dB over the floor: no single line can decide the speed
_SURE = 4.0  # the comb score that noise and stray tones seldom reach
_MAINS_HZ = np.outer([50.0, 60.0], np.arange(1, 11)).ravel()

_WIDEST_RATIO = 2.1  # of two speeds that their tone prints are searched for
_PRINT_STEP = 0.004  # of frequency, between the cells of a tone print
_PADDED = 2048  # cells: a print, and room for it to slide
_BLUR = 41  # cells: what is broader than this is a resonance, and stays put
_PRINT_HZ = 8.0 * np.exp(_PRINT_STEP * np.arange(1400))


@dataclass(frozen=True)
class Speed:
    shaft_hz: float
    certainty: float
    """1 or more where the signal's own harmonics gave the speed; less where it is as stated."""

    @property
    def rpm(self) -> float:
        return 60 * self.shaft_hz


def tacho_rpm(pulses: Floats, rate_hz: float, pulses_per_rev: int) -> tuple[float, float]:
    """Mean speed in (n,) samples of a tacho, and how much it changed, as a fraction of it."""
    low, high = float(pulses.min()), float(pulses.max())
    # A Schmitt trigger: noise on an edge must not count twice.
    side = (pulses > low + 0.7 * (high - low)).astype(np.int8) - (pulses < low + 0.3 * (high - low))
    decided = np.flatnonzero(side)
    periods = np.diff(decided[1:][np.diff(side[decided]) > 0])
    # Noise on an idle input triggers too, but at random.
    if len(periods) < 2 or np.median(np.abs(np.diff(periods))) > 0.1 * np.median(periods) + 1:
        return 0.0, 0.0
    early, late = (half.mean() for half in np.array_split(periods, 2))
    rpm = 60 * rate_hz / (periods.mean() * pulses_per_rev)
    return float(rpm), float(2 * abs(early - late) / periods.mean())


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


def tone_print(spectrum: Spectrum) -> Floats:
    """Where the tones lie on a logarithmic axis, along which a change of speed only slides them."""
    lines = np.clip(
        np.log(spectrum.prominence[: int(_PRINT_HZ[-1] / spectrum.bin_hz)] / 8 + 1e-9), 0, 4
    )
    total = np.interp(_PRINT_HZ / spectrum.bin_hz - 0.5, np.arange(len(lines)), np.cumsum(lines))
    # A line spans many cells at a low frequency and part of one at a high frequency.
    cells = np.diff(total) / np.sqrt(np.maximum(np.diff(_PRINT_HZ) / spectrum.bin_hz, 0.05))
    return np.asarray(np.convolve(np.sqrt(cells), [0.25, 0.5, 0.25], "same"), np.float32)


def unshared(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Two tone prints without the tones that both have, such as the mains' and a drive's."""
    near = [np.max([np.roll(t, cells) for cells in range(-2, 3)], axis=0) for t in (before, after)]
    return before * (near[1] < 0.3 * before), after * (near[0] < 0.3 * after)


def slide(before: Floats, after: Floats, most: float = _WIDEST_RATIO) -> tuple[float, float, float]:
    """Between two tone prints: the best ratio of speeds up to `most` either way, the correlation
    at that ratio, and the correlation at the same speed."""
    prints = np.stack([before, after])
    total = np.zeros((2, len(before) + _BLUR), np.float32)
    total[:, _BLUR // 2 + 1 : -(_BLUR // 2)] = prints
    total = total.cumsum(axis=1)
    prints -= (total[:, _BLUR:] - total[:, :-_BLUR]) / _BLUR
    spectra = amplitudes(prints, _PADDED)
    reach = int(np.log(most) / _PRINT_STEP)
    lags = np.arange(-reach, reach + 1)
    match = _PADDED**2 * np.fft.irfft(spectra[1] * spectra[0].conj())[lags]
    match /= np.prod(np.linalg.norm(prints, axis=1)) + 1e-9
    best = int(match.argmax())
    same = match[reach - 1 : reach + 2].max()
    return float(np.exp(lags[best] * _PRINT_STEP)), float(match[best]), float(same)
