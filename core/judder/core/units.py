"""Units of acceleration, as instruments and people spell them."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from judder.core.dsp.signal import STANDARD_GRAVITY_M_S2, Floats
from judder.core.errors import JudderError

COUNTS = "counts?|lsbs?|raw"

_G_PER_M_S2 = 1 / STANDARD_GRAVITY_M_S2
_G_PER_UNIT = {
    "g": 1.0,
    "gs": 1.0,
    "gn": 1.0,
    "mg": 1e-3,
    "milli_g": 1e-3,
    "m/s2": _G_PER_M_S2,
    "cm/s2": 1e-2 * _G_PER_M_S2,
    "mm/s2": 1e-3 * _G_PER_M_S2,
    "in/s2": 0.0254 * _G_PER_M_S2,
    "ft/s2": 0.3048 * _G_PER_M_S2,
}
_MV_PER_UNIT = {"v": 1e3, "volt": 1e3, "volts": 1e3, "mv": 1.0}


def _plain(unit: str) -> str:
    """`M/s²`, `m/s^2`, `m s-2` and `(m/sec/sec)` all become `m/s2`."""
    text = re.sub(r"[\s^*·.'()\[\]]", "", unicodedata.normalize("NFKC", unit).lower())
    return re.sub(r"(/s/s|s[-\N{MINUS SIGN}]2|_s2|ps2|(?<=m)s2)$", "/s2", text.replace("sec", "s"))


def is_known(unit: str) -> bool:
    """Whether the unit is an acceleration, or a voltage that a sensitivity turns into one."""
    return _plain(unit) in _G_PER_UNIT or _plain(unit) in _MV_PER_UNIT


def is_acceleration(unit: str) -> bool:
    return _plain(unit) in _G_PER_UNIT


def g_per_unit(unit: str, sensitivity_mv_per_g: float | None = None) -> float:
    """The factor that turns values in `unit` into g. Only a voltage needs the sensitivity."""
    plain = _plain(unit)
    if plain in _G_PER_UNIT:
        return _G_PER_UNIT[plain]
    if re.fullmatch(COUNTS, plain):
        raise JudderError(
            "the values are raw counts; give the counts per g (--counts-per-g, or counts_per_g:)"
        )
    if plain not in _MV_PER_UNIT:
        raise JudderError(
            f"the unit {unit!r} is not an acceleration; "
            "if the values are one, give their unit (--unit, or unit:) as g, mg, m/s2, V or mV"
        )
    if sensitivity_mv_per_g is None or not 0 < sensitivity_mv_per_g < math.inf:
        raise JudderError(
            f"the values are a voltage ({unit}); give the sensor's sensitivity in mV/g, above 0 "
            "(--sensitivity, or sensitivity_mv_per_g:)"
        )
    return _MV_PER_UNIT[plain] / sensitivity_mv_per_g


@dataclass(frozen=True)
class Scale:
    """What a person states about raw values. It overrides what the data states."""

    unit: str | None = None
    sensitivity_mv_per_g: float | None = None
    counts_per_g: float | None = None

    def g_per_value(self, own_unit: str | None = None) -> float | None:
        """The factor that turns raw values into g; None if nobody has stated one.

        `own_unit` is the unit that the data itself states.
        """
        if self.counts_per_g is not None:
            if self.sensitivity_mv_per_g or g_per_unit(self.unit or "g", 1.0) != 1:
                raise JudderError("counts_per_g and unit both scale the values; remove one of them")
            if not 0 < self.counts_per_g < math.inf:
                raise JudderError("give the counts per g as a number above 0")
            return 1 / self.counts_per_g
        unit = self.unit or own_unit or (None if self.sensitivity_mv_per_g is None else "V")
        return None if unit is None else g_per_unit(unit, self.sensitivity_mv_per_g)


def to_g(values: NDArray[Any], g_per_value: Sequence[float]) -> Floats:
    """(channels, n) raw values as float32, by one factor for each channel or one for all."""
    samples = np.empty(values.shape, np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        np.multiply(values, np.array(g_per_value)[:, None], out=samples)
    return samples
