"""The ratio of two speeds, from how far the tones have slid between two recordings."""

from enum import Enum, auto

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum, amplitudes

_WIDEST_RATIO = 2.1  # of two speeds that their tone prints are searched for
_PRINT_STEP = 0.004  # of frequency, between the cells of a tone print
_PADDED = 2048  # cells: a print, and room for it to slide
_BLUR = 41  # cells: what is broader than this is a resonance, and stays put
_UNMOVED = 0.8  # a correlation that no other ratio can clearly beat
_TONEFUL = 6.0  # a tone print's norm with a handful of clear lines
_PRINT_HZ = 8.0 * np.exp(_PRINT_STEP * np.arange(1400))
_GONE_SHARE = 0.5  # of a tone print: a change of load takes away less
_COME_SHARE = 0.15  # of what has gone: a change of speed brings back twice as much, or more


class Fate(Enum):
    """Of most of a print's tones."""

    STAYED = auto()
    VANISHED = auto()
    REPLACED = auto()
    """By others, in other places."""


def tone_print(spectrum: Spectrum) -> Floats:
    """Where the tones lie on a logarithmic axis, along which a change of speed only slides them."""
    lines = np.clip(
        np.log(spectrum.prominence[: int(_PRINT_HZ[-1] / spectrum.bin_hz)] / 8 + 1e-9), 0, 4
    )
    total = np.interp(_PRINT_HZ / spectrum.bin_hz - 0.5, np.arange(len(lines)), np.cumsum(lines))
    # A line spans many cells at a low frequency and part of one at a high frequency.
    cells = np.diff(total) / np.sqrt(np.maximum(np.diff(_PRINT_HZ) / spectrum.bin_hz, 0.05))
    return np.asarray(np.convolve(np.sqrt(cells), [0.25, 0.5, 0.25], "same"), np.float32)


def is_toneful(tones: Floats) -> bool:
    return bool(np.linalg.norm(tones) > _TONEFUL)


def unshared(before: Floats, after: Floats) -> tuple[Floats, Floats]:
    """Two tone prints without the tones that both have, such as the mains' and a drive's."""
    near = [np.max([np.roll(t, cells) for cells in range(-2, 3)], axis=0) for t in (before, after)]
    return before * (near[1] < 0.3 * before), after * (near[0] < 0.3 * after)


def fate(before: Floats, after: Floats) -> Fate:
    gone, come = (float(tones @ tones) for tones in unshared(before, after))
    if gone <= _GONE_SHARE * float(before @ before):
        return Fate.STAYED
    return Fate.VANISHED if come < _COME_SHARE * gone else Fate.REPLACED


def slide(before: Floats, after: Floats, most: float = _WIDEST_RATIO) -> tuple[float, float, float]:
    """Between two tone prints: the best ratio of speeds up to `most` either way, the correlation
    at that ratio, and the correlation at the same speed."""
    prints = _sharpened(before, after)
    same = _unmoved(prints)
    if same > _UNMOVED:
        return 1.0, same, same
    spectra = amplitudes(prints, _PADDED)
    reach = int(np.log(most) / _PRINT_STEP)
    lags = np.arange(-reach, reach + 1)
    match = _PADDED**2 * np.fft.irfft(spectra[1] * spectra[0].conj())[lags]
    best = int(match.argmax())
    return float(np.exp(lags[best] * _PRINT_STEP)), float(match[best]), same


def likeness(before: Floats, after: Floats) -> float:
    """The correlation of two tone prints at the same speed."""
    return _unmoved(_sharpened(before, after))


def _sharpened(before: Floats, after: Floats) -> Floats:
    """(2, cells) both prints without their resonances, at unit length."""
    prints = np.stack([before, after])
    total = np.zeros((2, len(before) + _BLUR), np.float32)
    total[:, _BLUR // 2 + 1 : -(_BLUR // 2)] = prints
    total = total.cumsum(axis=1)
    prints -= (total[:, _BLUR:] - total[:, :-_BLUR]) / _BLUR
    prints /= np.linalg.norm(prints, axis=1, keepdims=True) + np.float32(1e-9)
    return prints


def _unmoved(prints: Floats) -> float:
    return float(np.correlate(prints[1], prints[0, 1:-1]).max())
