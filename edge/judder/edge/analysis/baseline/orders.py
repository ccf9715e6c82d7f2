"""What a baseline's spectra in orders predict at another speed."""

from dataclasses import replace

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import decibels, velocity_per_g
from judder.core.features.lines import SHAFT_ORDERS
from judder.core.features.observation import Observation
from judder.core.features.orders import ORDERS, Contrast, OrderSpectra, cell
from judder.edge.analysis.baseline.reference import SHAFT, Baseline, at_speed

_NEAR_SHARE, _NEAR_BINS = 0.004, 2  # how far a fixed tone may lie from where it is looked for


def contrast(
    baseline: Baseline,
    now: Observation,
    log_ratio: float,
    allowed_db: float,
    elsewhere: bool,
    astray: bool,
) -> Contrast | None:
    """`allowed_db` is for every tone. `elsewhere`, a tone that does not follow the shaft has come
    to lie on other orders, and is no growth there. `astray`, the two speeds disagree with
    `log_ratio`, so a line must have grown whichever is right."""
    if now.lines is None or now.lines.spectra is None:
        return None
    alone = Contrast(now.lines.spectra, now.lines.speed.certainty >= 1, now.floor_db)
    if not ((was := baseline.typical.observed.lines) and was.spectra):
        return alone
    both = [was.spectra, baseline.spectra_ceiling(was.spectra)]
    if astray:
        both = [_or_on_axis(s, now.lines.speed.shaft_hz / np.exp(log_ratio)) for s in both]
    if log_ratio or allowed_db:  # an acceleration goes as a velocity times the speed
        gain_db = at_speed({SHAFT: np.zeros(1)}, log_ratio)[SHAFT][0] + allowed_db
        gain = np.float32(10 ** (gain_db / 10) * np.exp(2 * log_ratio))
        fixed = [
            _unmoved(s.power, now.lines.speed.shaft_hz / s.shaft_hz) if elsewhere else 0.0
            for s in both
        ]
        both = [replace(s, power=s.power * gain + f) for s, f in zip(both, fixed, strict=True)]
    return replace(alone, typical=both[0], ceiling=both[1])


def fixed_tones_db(baseline: Baseline, shaft_hz: float) -> Floats | float:
    """(SHAFT_ORDERS,) the velocity that the baseline holds where this speed's harmonics lie."""
    if not ((was := baseline.typical.observed.lines) and was.spectra):
        return -np.inf
    orders = SHAFT_ORDERS * shaft_hz / was.spectra.shaft_hz
    reach = _NEAR_SHARE * orders + _NEAR_BINS * was.spectra.resolution
    power = np.nan_to_num(was.spectra.power_between(orders - reach, orders + reach))
    return decibels(power * velocity_per_g(SHAFT_ORDERS * shaft_hz) ** 2)


def _or_on_axis(spectra: OrderSpectra, shaft_hz: float) -> OrderSpectra:
    """In each cell, the more of what it holds and what it would, had it been read at this speed."""
    power, envelopes = (
        np.maximum(cells, _unmoved(cells, shaft_hz / spectra.shaft_hz))
        for cells in (spectra.power, spectra.envelopes)
    )
    return replace(spectra, power=power, envelopes=envelopes)


def _unmoved(values: Floats, ratio: float) -> Floats:
    """(..., cells) on the axis of `ratio` times the speed, had nothing moved in Hz."""
    cells = np.add.outer(np.arange(-2, 3), cell(ORDERS[: values.shape[-1]] * ratio))
    return np.asarray(np.nan_to_num(values.take(cells, axis=-1, mode="clip")).max(axis=-2))
