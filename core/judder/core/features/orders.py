"""The spectrum and the envelope spectra on one fixed axis of orders.

Nothing here depends on a machine's description, its sample rate or the length of a frame. So a
baseline can average these over a day, and still serves once a gear or a bearing is described.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ, Envelopes
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import FLOOR_EDGES_HZ, Spectrum, decibels

# Cells are evenly spaced at low orders, as bins are, and in proportion at high ones, where a
# wandering speed blurs lines in proportion.
_KNEE_ORDER, _STEP = 5.0, 0.0015
CELLS, ENVELOPE_CELLS = 3650, 2460  # up to 600 and 100 times the speed
_EDGES = _KNEE_ORDER * np.sinh(_STEP * np.arange(CELLS + 1))
ORDERS = (_EDGES[1:] + _EDGES[:-1]) / 2
WIDTHS = np.diff(_EDGES)

GROUP_TOPS_HZ = np.array([1500, 3000, 4500, 6000, 12000, 24000])
"""Envelope bands are averaged in groups, by their upper edge."""
RINGING_HZ = 500.0
"""Few housings ring below it, and a pump's flow is heard from there up."""
RUNG_DB = 1.5
"""A little more than a band of the floor drifts from day to day."""
_CEILING_SIGMAS = 2.0
# In power: a little under what any name takes, and over what noise reaches in pooled frames.
_GROWN_TONE, _OVER_CEILING, _ENVELOPE_NOISE = 5.0, 1.5, 4.0
BAND_GROUPS = np.searchsorted(GROUP_TOPS_HZ, BANDS_HZ[:, 1])


def cell(order: Floats | float) -> np.ndarray:
    """The index of the cell that holds each order."""
    return np.asarray(np.arcsinh(order / _KNEE_ORDER) / _STEP).astype(int)


def cell_power(spectrum: Spectrum, shaft_hz: float) -> Floats:
    """(CELLS,) mean-square acceleration in each cell; NaN beyond the sensor."""
    edges_hz = _EDGES * shaft_hz
    power = spectrum.power_between(edges_hz[:-1], edges_hz[1:]).astype(np.float32)
    power[edges_hz[1:] > spectrum.top_hz] = np.nan
    return power


def group_hz(group: int) -> tuple[float, float]:
    """Where a group of envelope bands lies."""
    return float(GROUP_TOPS_HZ[group - 1]) if group else 0.0, float(GROUP_TOPS_HZ[group])


@dataclass(frozen=True, eq=False)
class OrderSpectra:
    shaft_hz: float
    resolution: float
    """The width of one bin, in orders."""
    power: Floats
    """(CELLS,) mean-square acceleration in each cell, in g squared; NaN beyond the sensor."""
    envelopes: Floats
    """(GROUP_TOPS_HZ, ENVELOPE_CELLS) power over the floor; NaN in groups beyond the sensor."""

    @classmethod
    def of(cls, spectrum: Spectrum, envelopes: Envelopes, shaft_hz: float) -> Self:
        members = BAND_GROUPS[envelopes.bands] == np.arange(len(GROUP_TOPS_HZ))[:, None]
        shares = (members / np.maximum(members.sum(axis=1, keepdims=True), 1)).astype(np.float32)
        above = shares @ envelopes.ratio - 1
        edges = _EDGES[: ENVELOPE_CELLS + 1] * shaft_hz / envelopes.bin_hz
        ratio = np.full((len(members), ENVELOPE_CELLS), np.nan, np.float32)
        for row in np.flatnonzero(members.any(axis=1)):
            total = np.interp(edges, np.arange(above.shape[1]) + 0.5, above[row].cumsum())
            ratio[row] = 1 + np.diff(total) / np.diff(edges)
        return cls(shaft_hz, spectrum.bin_hz / shaft_hz, cell_power(spectrum, shaft_hz), ratio)

    def ceiling(self, power_variance: Floats, envelope_variance: Floats) -> Self:
        """What spectra of this mean seldom exceed."""
        return replace(
            self,
            power=self.power + _CEILING_SIGMAS * np.sqrt(power_variance),
            envelopes=self.envelopes + _CEILING_SIGMAS * np.sqrt(envelope_variance),
        )

    @cached_property
    def _running_total(self) -> Floats:
        return np.concatenate([[0], np.cumsum(self.power, dtype=np.float64)])

    def summit(self, order: float, slack: float) -> float:
        """The order of the strongest line within a share `slack` of `order`."""
        low, high = np.minimum(cell(order * np.array([1 - slack, 1 + slack])), CELLS - 1)
        return (
            float(ORDERS[low + np.nan_to_num(self.power[low : high + 1]).argmax()])
            if slack
            else order
        )

    def power_between(self, low: Floats, high: Floats) -> Floats:
        """Mean square between orders; NaN beyond the sensor."""
        total = np.interp([low, high], _EDGES, self._running_total, right=np.nan)
        return np.asarray(np.maximum(total[1] - total[0], 0))


@dataclass(frozen=True, eq=False)
class Contrast:
    """One point's spectra, beside those of its baseline if it has one."""

    now: OrderSpectra
    certain: bool
    """The signal itself bears the speed out."""
    floor_db: Floats
    """The noise between the tones, in the bands of FLOOR_EDGES_HZ; NaN beyond the sensor."""
    typical: OrderSpectra | None = None
    ceiling: OrderSpectra | None = None
    """What each cell seldom exceeded while the baseline was learned."""
    floor_rises_db: Floats | None = None

    @cached_property
    def grown_tones(self) -> int:
        """How many cells of the spectrum stand well over the baseline. It is quick to find, and
        with none there is no line to look for."""
        if self.typical is None or self.ceiling is None:
            return CELLS
        now, typical, ceiling = (
            _in_threes(s.power) for s in (self.now, self.typical, self.ceiling)
        )
        return int(
            np.count_nonzero(now > np.maximum(_GROWN_TONE * typical, _OVER_CEILING * ceiling))
        )

    @cached_property
    def grown_impacts(self) -> int:
        """The same for the envelopes."""
        if self.ceiling is None:
            return ENVELOPE_CELLS
        most = _OVER_CEILING * self.ceiling.envelopes + _ENVELOPE_NOISE
        return int(np.count_nonzero(self.now.envelopes > most))

    @property
    def grown_cells(self) -> int:
        return self.grown_tones + self.grown_impacts

    @property
    def general_rise_db(self) -> float:
        """What every band of the floor has risen by, as a wrong gain would lift it."""
        if self.floor_rises_db is None:
            return 0.0
        return float(np.fmax(np.fmin.reduce(self.floor_rises_db), 0))

    def floor_rise_db(self, low_hz: float = 0.0, high_hz: float = np.inf) -> float:
        """The largest in a range; 0 where nothing is known of it."""
        if self.floor_rises_db is None:
            return 0.0
        return float(np.fmax.reduce(self.floor_rises_db[_within(low_hz, high_hz)], initial=0.0))

    def usual_rise_db(self, low_hz: float, high_hz: float) -> float:
        """Of the floor's median band in a range. Any new noise fills the deepest valleys first."""
        if self.floor_rises_db is None:
            return 0.0
        rises_db = self.floor_rises_db[_within(low_hz, high_hz)]
        heard_db = rises_db[~np.isnan(rises_db)]
        return float(np.median(heard_db)) if len(heard_db) else 0.0

    def unmasked_db(self, low_hz: float, high_hz: float) -> float:
        """By how much an envelope's lines stand higher only because the noise of their range has
        fallen, as when a neighbour stops. A height goes with the square of the share of the noise.
        A lighter load lowers the blows with all the rest."""
        if self.floor_rises_db is None:
            return 0.0
        rises_db = self.floor_rises_db[_within(low_hz, high_hz)]
        heard_db, general_db = rises_db[~np.isnan(rises_db)], min(self.usual_rise_db(0, np.inf), 0)
        return 2 * max(general_db - float(heard_db.mean()), 0.0) if len(heard_db) else 0.0

    def tones_rule(self, low_hz: float, high_hz: float) -> bool:
        """Whether tones hold more of a range's power than noise does."""
        low, high = cell(np.array([low_hz, high_hz]) / self.now.shaft_hz)
        whole = np.nansum(self.now.power[low:high])
        return bool(whole > 2 * 10 ** (self.floor_level_db(low_hz, high_hz) / 10))

    @cached_property
    def ringing_db(self) -> float:
        """The power that the floor has gained from RINGING_HZ up, in the bands that have risen."""
        if self.floor_rises_db is None:
            return self.floor_level_db(RINGING_HZ, np.inf)
        added = 10 ** (self.floor_db / 10) * (1 - 10 ** (-self.floor_rises_db / 10))
        risen = _within(RINGING_HZ, np.inf) & (self.floor_rises_db > RUNG_DB)
        return float(decibels(added[risen].sum()))

    def floor_level_db(self, low_hz: float, high_hz: float) -> float:
        return float(decibels(np.nansum(10 ** (self.floor_db[_within(low_hz, high_hz)] / 10))))


def _in_threes(power: Floats) -> Floats:
    return power[:-2] + power[1:-1] + power[2:]


def _within(low_hz: float, high_hz: float) -> np.ndarray:
    return np.asarray((FLOOR_EDGES_HZ[1:] > low_hz) & (FLOOR_EDGES_HZ[:-1] < high_hz))
