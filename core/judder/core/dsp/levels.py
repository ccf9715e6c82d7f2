"""Overall levels, which need no learning."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum

_VELOCITY_TOP_HZ = 1000.0
_SILENT_G2 = 1e-14  # the rounding noise of a constant
SLOW_RPM = 600.0  # below it, the velocity band starts at 2 Hz and not at 10


@dataclass(frozen=True)
class Levels:
    acc_rms_g: float = 0.0
    acc_peak_g: float = 0.0
    crest_factor: float = 0.0
    kurtosis: float = 0.0
    """3 for Gaussian noise."""
    vel_rms_mm_s: float = 0.0
    iso_zone: str = "A"


def iso_zone(vel_rms_mm_s: float, zones_mm_s: tuple[float, float, float]) -> str:
    """A value on a boundary takes the lower zone."""
    return "ABCD"[bisect_left(zones_mm_s, vel_rms_mm_s)]


def measure_levels(
    samples: Floats, spectrum: Spectrum, rpm: float | None, zones_mm_s: tuple[float, float, float]
) -> Levels:
    """Of (n,) finite samples in g, without their mean, and of their spectrum."""
    squares = np.square(samples - samples.mean())
    mean_square = float(squares.mean())
    if mean_square < _SILENT_G2:
        return Levels()
    squares /= mean_square
    crest = float(np.sqrt(squares.max()))
    low_hz = 2.0 if rpm is not None and rpm < SLOW_RPM else 10.0
    # One bin lower, because the window spreads a tone on the band's edge over three.
    first = max(2, round(low_hz / spectrum.bin_hz) - 1)
    velocity = float(np.sqrt(spectrum.velocity_power(_VELOCITY_TOP_HZ)[first:].sum()))
    return Levels(
        acc_rms_g=mean_square**0.5,
        acc_peak_g=crest * mean_square**0.5,
        crest_factor=crest,
        kurtosis=float(squares @ squares) / len(squares),
        vel_rms_mm_s=velocity,
        iso_zone=iso_zone(velocity, zones_mm_s),
    )


class RunningLevels:
    """The levels of a recording of any length, from its blocks. It skips what is not finite."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._sums = np.zeros(5)
        self._low, self._high = np.inf, -np.inf

    def add(self, samples: Floats) -> None:
        finite = samples[np.isfinite(samples)].astype(np.float64)
        if len(finite):
            # Powers are taken about a point near the mean, or an offset would swamp them.
            self._origin = finite.mean() if self._origin is None else self._origin
            x = finite - self._origin
            squares = x * x
            self._sums += len(x), x.sum(), squares.sum(), squares @ x, squares @ squares
            self._low, self._high = min(self._low, x.min()), max(self._high, x.max())

    def levels(self, vel_rms_mm_s: float, zones_mm_s: tuple[float, float, float]) -> Levels:
        _, mean, second, third, fourth = (self._sums / max(self._sums[0], 1)).tolist()
        variance = second - mean**2
        if variance < _SILENT_G2:
            return Levels()
        rms, peak = variance**0.5, float(max(self._high - mean, mean - self._low))
        kurtosis = (fourth - 4 * mean * third + 6 * mean**2 * second - 3 * mean**4) / variance**2
        zone = iso_zone(vel_rms_mm_s, zones_mm_s)
        return Levels(rms, peak, peak / rms, kurtosis, vel_rms_mm_s, zone)
