"""Angular resampling: a signal as it would have been had the shaft held its mean speed."""

from functools import lru_cache

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import waveform

_OVERSAMPLING = 2  # before samples are joined by straight lines
_RUN = 32  # samples, over which the speed is taken as constant


class Resampler:
    """One run of samples, which can be read at equal steps of any shaft's angle."""

    def __init__(self, spectrum: np.ndarray, n: int) -> None:
        """From `amplitudes`. Each reading has `n` samples, so fewer bins give a lower rate."""
        self._n = n
        self._fine = waveform(spectrum * _lift(len(spectrum), n), _OVERSAMPLING * n)

    def at_equal_angles(self, turns: Floats) -> Floats:
        """(n,) samples, given the shaft's angle at even times from the run's start to its end.

        Whatever follows the shaft becomes a sharp line, at its order times the mean speed. A
        resonance stays where it is, blurred only by as much as the speed moves within the run.
        """
        angles = (turns - turns[0]) * (self._n / (turns[-1] - turns[0]))
        times = np.linspace(0, len(self._fine), len(turns))
        edges = np.append(np.arange(0, self._n, _RUN), self._n)
        at = np.interp(edges, angles, times)
        # Counted from each run's own start, single precision places a sample well enough.
        starts = at[:-1, None].astype(np.intp)
        paces = (np.diff(at) / np.diff(edges)).astype(np.float32)
        part = np.multiply.outer(paces, np.arange(_RUN, dtype=np.float32))
        part += (at[:-1, None] - starts).astype(np.float32)
        steps = np.floor(part)
        whole = starts + steps.astype(np.int32)
        before, after = (fine.take(whole, mode="clip") for fine in (self._fine, self._fine[1:]))
        return np.asarray(before + (part - steps) * (after - before)).ravel()[: self._n]


@lru_cache(maxsize=16)
def _lift(bins: int, n: int) -> Floats:
    """What straight lines between samples will take from each bin, given back beforehand."""
    return np.asarray(np.sinc(np.arange(bins) / (_OVERSAMPLING * n)) ** -2, np.float32)


def stretch(spectra: Floats, ratio: float) -> Floats:
    """(..., bins) as at `ratio` times the speed. The nearest bin is taken, and not a mean of two,
    which would lower sharp lines and change the scatter of the noise."""
    if ratio == 1:
        return spectra
    nearest = (np.arange(spectra.shape[-1]) / ratio + 0.5).astype(np.intp)
    return spectra.take(nearest, -1, mode="clip")
