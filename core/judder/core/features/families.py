"""Families of lines in the envelope spectra, read as an analyst does with a harmonic cursor.

One reading serves every part that can strike: a race, a ball, a tooth, or something undescribed.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from judder.core.dsp.envelope import TOP_HZ
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import decibels
from judder.core.features.orders import ENVELOPE_CELLS, ORDERS, OrderSpectra, cell

HARMONICS = np.arange(1, 5)
_WEIGHTS = np.array([0.31, 0.27, 0.23, 0.19], np.float32)  # jitter blurs the higher harmonics
# Every rate that is searched, in orders: so close that the fourth harmonic never skips a cell.
_RATE_STEP = 0.0007
_LEAST_RATE = 0.01
RATES = _LEAST_RATE * np.exp(_RATE_STEP * np.arange(12_200))
_LAST = ENVELOPE_CELLS - 1
_RATE_CELLS = np.minimum(cell(np.outer(HARMONICS, RATES)), _LAST)
LEAST_BINS = 4.0  # between lines that can be told apart

_NOISE_QUANTILE = 0.85  # lines count by what they have above it, so that noise scores nearly 0
_NOISE_BELOW_HZ = 240.0  # every band carries modulation up to here
_LINE_BINS, _LINE_SHARE = 1.2, 0.001  # the half-width of a line
_LONGEST_COMB = 200
_FITTED = np.arange(1, 13)
_OVER_NEIGHBOURS = 2.0  # a line 10 dB over a comb keeps up to 20 dB, and one level with it nothing


def rate_span(low: float, high: float) -> slice:
    """The RATES from one order to another; at least one."""
    start, stop = np.clip(
        np.log(np.array([low, high]) / _LEAST_RATE) / _RATE_STEP, 0, len(RATES) - 1
    )
    return slice(int(start), int(stop) + 1)


@dataclass(frozen=True, eq=False)
class Heights:
    """Envelope spectra as dB over the floor, from which explained lines can be taken out."""

    db: Floats
    """(groups, ENVELOPE_CELLS); 0 for noise, and in groups beyond the sensor."""
    noise_db: Floats
    """(groups,) how far noise reaches over the floor, which falls as frames are pooled."""
    resolution: float
    top: float
    """The highest order that an envelope carries."""

    @classmethod
    def of(cls, spectra: OrderSpectra, gain: float = 1.0) -> Self:
        """`gain` is for the power of the lines."""
        ratio = np.nan_to_num(spectra.envelopes, nan=1.0)
        clean = ratio[:, : max(int(cell(_NOISE_BELOW_HZ / spectra.shaft_hz)), 8) : 2]
        rank = int(_NOISE_QUANTILE * clean.shape[1])
        noise = np.maximum(np.partition(clean, rank)[:, rank], 1)
        db = decibels(1 + np.float32(gain) * np.maximum(ratio - noise[:, None], 0))
        db[:, _LAST] = 0
        top = min(TOP_HZ / spectra.shaft_hz, ORDERS[_LAST])
        return cls(db, decibels(noise), spectra.resolution, top)

    def combs(self, span: slice) -> Floats:
        """(groups, rates) the weighted mean height of each rate's harmonics."""
        heard = _WEIGHTS @ (np.outer(HARMONICS, RATES[span]) < self.top)
        total = _WEIGHTS @ self.db.take(_RATE_CELLS[:, span], axis=1)
        return np.asarray(total / np.maximum(heard, _WEIGHTS[:2].sum()))

    def at(self, orders: Floats) -> Floats:
        """(groups, orders) the height of the line at each."""
        cells = np.minimum(cell(np.abs(orders)), _LAST - 1)
        return np.asarray(self._held[:, cells])

    def mean_near(self, orders: Floats, share: float) -> Floats:
        """(groups, orders) the mean height around each, which shows a line smeared into a hump."""
        reach = np.maximum(share * orders, 2 * self.resolution)
        low, high = np.clip(cell(np.stack([orders - reach, orders + reach])), 0, _LAST - 1)
        total = self._running_total
        return np.asarray((total[:, high + 1] - total[:, low]) / (high + 1 - low))

    def spacing_near(self, order: float, slack: float) -> float:
        """The exact spacing of a long comb that lies within `slack` of `order`."""
        tried = order * (1 + np.linspace(-slack, slack, 2 * int(slack / 4e-4) + 1))
        cells = np.minimum(cell(np.outer(_FITTED, tried)), _LAST)
        return float(tried[self.db.sum(axis=0)[cells].sum(axis=0).argmax()])

    def discounting(self, spacing: float, wider: float = 1.0) -> Self:
        """Without a comb at every multiple of `spacing`, such as any shaft leaves.

        A defect's line that happens to lie on one multiple stays, since its neighbours are low.
        """
        teeth = spacing * np.arange(1, min(self.top / spacing, _LONGEST_COMB))
        if len(teeth) < 3 or spacing < LEAST_BINS * self.resolution:
            return self
        low, high = self._spans(teeth, wider, spacing / 2)
        heights = np.maximum.reduceat(self.db, np.column_stack([low, high]).ravel(), axis=1)[:, ::2]
        row = heights[:, np.r_[2, 1, 0 : len(teeth), -2, -3]]
        # Every other tooth too: a coupling or a magnetic field makes only the even ones.
        comb = np.maximum((row[:, 1:-3] + row[:, 3:-1]) / 2, np.minimum(row[:, :-4], row[:, 4:]))
        comb[:, 0] = heights[:, 0]
        cells, tooth = _cells_of(low, high)
        db = self.db.copy()
        found = db[:, cells]
        db[:, cells] = np.clip(_OVER_NEIGHBOURS * (found - comb[:, tooth]), 0, found)
        return replace(self, db=db)

    def without(self, orders: Floats, wider: float = 1.0) -> Self:
        db = self.db.copy()
        db[:, _cells_of(*self._spans(orders[(orders > 0) & (orders < self.top)], wider))[0]] = 0
        return replace(self, db=db)

    def harmonics(self, rate: float, sidebands: Iterable[float] = ()) -> Floats:
        """The orders of all of a family's lines."""
        own = rate * np.arange(min(self.top / rate + 1, _LONGEST_COMB))
        return np.add.outer(own, [0, *sidebands]).ravel()

    def _spans(
        self, orders: Floats, wider: float, most: float = np.inf
    ) -> tuple[np.ndarray, np.ndarray]:
        reach = np.minimum(_LINE_BINS * self.resolution + wider * _LINE_SHARE * orders, most)
        low, high = np.clip(cell(np.stack([orders - reach, orders + reach])), 0, _LAST - 1)
        return low, high + 1

    @cached_property
    def _held(self) -> Floats:
        held = self.db.copy()
        np.maximum(held[:, 1:], self.db[:, :-1], out=held[:, 1:])
        np.maximum(held[:, :-1], self.db[:, 1:], out=held[:, :-1])
        return held

    @cached_property
    def _running_total(self) -> Floats:
        return np.concatenate([0 * self.db[:, :1], self.db.cumsum(axis=1)], axis=1)


def _cells_of(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every cell in a set of spans, and the span that each belongs to."""
    counts = high - low
    span = np.repeat(np.arange(len(low)), counts)
    return np.arange(len(span)) + (low - counts.cumsum() + counts)[span], span
