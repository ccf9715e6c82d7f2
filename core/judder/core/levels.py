"""Overall levels, which need no learning."""

from bisect import bisect_left
from dataclasses import dataclass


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
