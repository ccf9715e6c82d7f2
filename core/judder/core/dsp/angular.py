"""Angular resampling: a signal as it would have been had the shaft held its mean speed."""

from functools import lru_cache

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import amplitudes

_OVERSAMPLING = 2  # before samples are joined by straight lines


class Resampler:
    """One run of samples, which can be read at equal steps of any shaft's angle."""

    def __init__(self, spectrum: np.ndarray, n: int) -> None:
        """From `amplitudes`. Each reading has `n` samples, so fewer bins give a lower rate."""
        self._n = n
        lifted = spectrum * _lift(len(spectrum), n)
        self._fine = np.fft.irfft(lifted, _OVERSAMPLING * n, norm="forward")

    def at_equal_angles(self, turns: Floats) -> Floats:
        """(n,) samples, given the shaft's angle at even times from the run's start to its end."""
        angles = (turns - turns[0]) * (self._n / (turns[-1] - turns[0]))
        times = np.linspace(0, len(self._fine), len(turns))
        at = np.interp(np.arange(self._n), angles, times)
        whole = at.astype(np.intp)
        part = (at - whole).astype(np.float32)
        before = self._fine.take(whole, mode="clip")
        return np.asarray(before + part * (self._fine.take(whole + 1, mode="clip") - before))


@lru_cache(maxsize=16)
def _lift(bins: int, n: int) -> Floats:
    """What straight lines between samples will take from each bin, given back beforehand."""
    return np.asarray(np.sinc(np.arange(bins) / (_OVERSAMPLING * n)) ** -2, np.float32)


def straighten(samples: Floats, turns: Floats) -> Floats:
    """(n,) samples to as many at equal steps of angle.

    Whatever follows the shaft becomes a sharp line, at its order times the mean speed. A resonance
    stays where it is, blurred only by as much as the speed moves within these samples.
    """
    return Resampler(amplitudes(samples - samples.mean()), len(samples)).at_equal_angles(turns)


def stretch(spectra: Floats, ratio: float) -> Floats:
    """(..., bins) as at `ratio` times the speed. The nearest bin is taken, and not a mean of two,
    which would lower sharp lines and change the scatter of the noise."""
    if ratio == 1:
        return spectra
    nearest = (np.arange(spectra.shape[-1]) / ratio + 0.5).astype(np.intp)
    return spectra.take(nearest, -1, mode="clip")
