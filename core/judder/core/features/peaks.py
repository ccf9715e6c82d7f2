"""The lines of the plain spectrum that have grown, whatever they belong to."""

from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import TINY, decibels, over_floor, velocity_per_g
from judder.core.features.orders import CELLS, ORDERS, WIDTHS, Contrast, OrderSpectra, cell

_LINE_BINS = 1.1  # either way, which holds nine tenths of a line under a Hann window
_LINE_SHARE = 0.002  # of its order: the blur of a steady machine's wander
_LEAST_BINS = 3.5  # from 0 Hz, below which a sensor's drift hides everything
_FLOOR_BINS, _FLOOR_CELLS = 24, 96
_CLEAR_DB = 10.0  # over the floor: noise reaches it once in a million bins
_OVER_CEILING_DB = 2.0
_MOVED_SHARE = 0.035  # a belt's slip, or the supply's lines against a motor's, move so far
_VANISHED = 0.25
_SURELY_THERE_DB, _LEAST_LINES = 15.0, 3
_MOST_PEAKS = 160


@dataclass(frozen=True)
class Peak:
    order: float
    """In multiples of the first shaft's speed."""
    mm_s: float
    height_db: float
    """Over the floor."""
    rise_db: float
    """Over the baseline; over the floor, where there is none."""

    @property
    def added(self) -> float:
        """The mean-square velocity that it has gained."""
        return float(self.mm_s**2 * (1 - 10 ** (-self.rise_db / 10)))


def grown_peaks(contrast: Contrast, least_rise_db: float) -> list[Peak]:
    """In rising order. With no baseline, every clear line."""
    now, typical = contrast.now, contrast.typical
    resolution = max(now.resolution, typical.resolution if typical else 0)
    reach = line_reach(ORDERS, resolution)
    lines = now.power_between(ORDERS - reach, ORDERS + reach)
    was = typical.power_between(ORDERS - reach, ORDERS + reach) if typical else 0 * lines
    gain = 10 ** (least_rise_db / 10)
    with np.errstate(invalid="ignore"):
        grown = (lines > gain * was) & (_LEAST_BINS * resolution < ORDERS)
    floor = _floor(now) * 2 * reach
    at = np.flatnonzero(grown & (lines > floor * 10 ** (_CLEAR_DB / 10)))
    if not len(at):
        return []
    at = _summits(np.nan_to_num(lines - was), at, reach)
    order = _centres(now, typical, at, reach)
    before = floor[at]
    if typical and contrast.ceiling:
        before = np.maximum(was[at], (_floor(typical) * 2 * reach)[at]) + _moved(
            now, typical, order
        )
        ceiling = contrast.ceiling.power_between(order - reach[at], order + reach[at])
        kept = (lines[at] > gain * before) & (
            decibels(lines[at] / (ceiling + TINY)) > _OVER_CEILING_DB
        )
        at, order, before = at[kept], order[kept], before[kept]
    mm_s = np.sqrt(lines[at]) * velocity_per_g(order * now.shaft_hz)
    rows = np.column_stack(
        [order, mm_s, decibels(lines[at] / floor[at]), decibels(lines[at] / before)]
    )
    return [Peak(*row) for row in rows[np.sort(np.argsort(-rows[:, 3])[:_MOST_PEAKS])].tolist()]


def share_gone(contrast: Contrast) -> float:
    """Of the baseline's clear lines. A fault adds lines, but another speed takes them away."""
    now, typical = contrast.now, contrast.typical
    if typical is None:
        return 0.0
    reach = line_reach(ORDERS, max(now.resolution, typical.resolution))
    was = np.nan_to_num(typical.power_between(ORDERS - reach, ORDERS + reach))
    clear = was > _floor(typical) * 2 * reach * 10 ** (_SURELY_THERE_DB / 10)
    at = _summits(was, np.flatnonzero(clear), reach) if clear.any() else np.zeros(0, int)
    left = now.power_between(ORDERS[at] - 2 * reach[at], ORDERS[at] + 2 * reach[at])
    return float(np.mean(left < _VANISHED * was[at])) if len(at) >= _LEAST_LINES else 0.0


def line_reach(orders: Floats | float, resolution: float) -> Floats:
    """How far a line at each order spreads either way."""
    return np.asarray(_LINE_BINS * resolution + _LINE_SHARE * orders)


def line_mm_s(spectra: OrderSpectra, order: float, slack: float = 0.0) -> float:
    """The velocity of the line at an order; 0 beyond the sensor."""
    reach = float(line_reach(order, spectra.resolution)) + slack * order
    power = spectra.power_between(np.array([order - reach]), np.array([order + reach]))
    return float(
        np.nan_to_num(np.sqrt(power[0]) * velocity_per_g(np.array(order * spectra.shaft_hz)))
    )


def velocity_mm_s(spectra: OrderSpectra) -> float:
    """Over the band in which zones are measured."""
    hz = ORDERS * spectra.shaft_hz
    within = (hz > min(10, spectra.shaft_hz / 2)) & (hz < 1000)
    return float(np.sqrt(np.nansum(spectra.power[within] * velocity_per_g(hz[within]) ** 2)))


def _floor(spectra: OrderSpectra) -> Floats:
    """(CELLS,) the density of the noise between the lines."""
    density = np.nan_to_num(spectra.power / WIDTHS) + TINY
    heard = max(int(np.isfinite(spectra.power).sum()), 1)
    block = max(int(cell(_FLOOR_BINS * spectra.resolution)), _FLOOR_CELLS)
    floor = np.full(CELLS, np.inf)
    floor[:heard] = density[:heard] / over_floor(density[:heard], block)
    return floor


def _summits(added: Floats, cells: np.ndarray, reach: Floats) -> np.ndarray:
    """Of these cells, one for each line: the highest within a line's reach."""
    low = np.maximum(cell(ORDERS[cells] - reach[cells]) - 1, 0)
    high = np.minimum(cell(ORDERS[cells] + reach[cells]) + 2, CELLS - 1)
    highest = np.maximum.reduceat(added, np.column_stack([low, high]).ravel())[::2]
    cells = cells[added[cells] >= highest]
    return np.asarray(cells[np.diff(cells, prepend=-9) > 1])


def _centres(
    now: OrderSpectra, typical: OrderSpectra | None, cells: np.ndarray, reach: Floats
) -> Floats:
    """The centre of what each line has gained, so that a steady neighbour does not pull it."""
    added = np.maximum(np.nan_to_num(now.power - typical.power if typical else now.power), 0)
    low = np.maximum(cell(ORDERS[cells] - 1.5 * reach[cells]), 0)
    high = np.minimum(cell(ORDERS[cells] + 1.5 * reach[cells]) + 1, CELLS - 1)
    spans = np.column_stack([low, high]).ravel()
    moment, total = (np.add.reduceat(v, spans)[::2] for v in (added * ORDERS, added))
    return np.where(total > 0, moment / (total + TINY), ORDERS[cells])


def _moved(now: OrderSpectra, typical: OrderSpectra, orders: Floats) -> Floats:
    """The power of the baseline's lines that have gone from near each order, and so only moved."""
    with np.errstate(invalid="ignore"):
        line = typical.power > _floor(typical) * WIDTHS / _VANISHED
        gone = np.where(line & (now.power < _VANISHED * typical.power), typical.power, 0)
    total = np.concatenate([[0], np.cumsum(gone, dtype=np.float64)])
    low, high = np.minimum(cell(np.outer([1 - _MOVED_SHARE, 1 + _MOVED_SHARE], orders)), CELLS - 1)
    return np.asarray(total[high + 1] - total[low])
