"""The harmonic cursor: finds the family of envelope lines that has grown most in a range."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.families import HARMONICS, LEAST_BINS, RATES, Heights, rate_span
from judder.core.features.orders import Contrast, OrderSpectra
from judder.core.machine.faults import ELEMENTS
from judder.core.machine.train import ROLLER_SLIP, Forcing, Train

SPEED_ERROR = {True: 0.002, False: 0.035}
"""Of a speed that the signal bears out, and of one that is only as stated."""
_HUM_HZ = (50, 60, 100, 120, 300, 360)  # the mains, a motor's field, and a drive's rectifier
_MOST_PARTS = 6
_LEAD_DB = 3.0
_APART_BINS, _RATE_ERROR = 0.5, 0.001  # two families further apart share no fourth harmonic
_SKIRTS_FROM_DB = 8.0
_BLOCK = 20  # rates, or 1.4 %: a baseline's line counts this far either way, since slip varies
_BASELINE_SHARE = 0.7  # a family that was always there is less telling, but not worthless
_PRESENT_DB = 2.0
_FULL_COMB = 0.6  # of a family's height: lines between its own that are this high belong to it
_TOOTH_HARMONICS = np.arange(3, 15)  # any eccentric part modulates; only a blow reaches these


@dataclass(frozen=True)
class Family:
    order: float
    """Of its first line, in multiples of the first shaft's speed."""
    group: int
    """Of the envelope bands in which it has grown most."""
    height_db: float
    """Over the floor, as the mean of its first harmonics."""
    typical_db: float = 0.0
    ceiling_db: float = 0.0
    """Its usual height in the baseline, and the most that it reached."""
    lines: int = len(HARMONICS)
    """How many of its first harmonics are there."""

    @property
    def growth_db(self) -> float:
        return self.height_db - self.typical_db

    @property
    def score(self) -> float:
        return self.height_db - _BASELINE_SHARE * self.typical_db


@dataclass(frozen=True, eq=False)
class Cursor:
    """The present envelopes and the baseline's, with the same lines taken out of each."""

    now: Heights
    typical: Heights | None
    ceiling: Heights | None
    speed_error: float
    spectra: OrderSpectra
    whole: Heights
    """`now`, with nothing taken out."""

    @property
    def shaft_hz(self) -> float:
        return self.spectra.shaft_hz

    @classmethod
    def of(cls, contrast: Contrast) -> Self:
        now = contrast.now
        typical, ceiling = (
            _as_heard(s, now) if s else None for s in (contrast.typical, contrast.ceiling)
        )
        heights = Heights.of(now)
        return cls(heights, typical, ceiling, SPEED_ERROR[contrast.certain], now, heights)

    def asynchronous(self, train: Train) -> Self:
        """Without what turns in step with a shaft or a belt, or follows the supply."""
        cursor = self
        for (kind, order), slack in {
            (f.kind, f.hz(self.shaft_hz) / self.shaft_hz): f.slack for f in train.forcings()
        }.items():
            if kind in ("shaft", "belt"):
                comb = self.blows(order, slack)
                if kind == "shaft" or comb.height_db > _PRESENT_DB:
                    cursor = cursor.discounting(comb)
            elif kind not in ELEMENTS:
                # Only the spectrum can say where slip has put it: the envelope may offer a defect.
                exact = self.now.spacing_near(self.spectra.summit(order, slack), SPEED_ERROR[True])
                cursor = cursor._without_family(exact)
        return cursor

    def without_hum(self) -> Self:
        cursor = self
        for hz in _HUM_HZ:
            cursor = cursor._without_family(hz / self.shaft_hz)
        return cursor

    def discounting(self, comb: Family) -> Self:
        """The higher a comb stands, the more of its lines' skirts show."""
        wider = 1 + max(comb.height_db - _SKIRTS_FROM_DB, 0) / 2
        typical, ceiling = (h and h.discounting(comb.order) for h in (self.typical, self.ceiling))
        now = self.now.discounting(comb.order, wider)
        return replace(self, now=now, typical=typical, ceiling=ceiling)

    def _without_family(self, order: float) -> Self:
        """If its first line is there; else a line on one of its harmonics is something else's."""
        if self.now.at(np.array([order])).max() <= 2 * _PRESENT_DB:
            return self
        # A defect may share that line, and part from it only in its harmonics.
        own, beside = (self.near(order, slack) for slack in (0.0, ROLLER_SLIP))
        apart = abs(beside.order - order) > _APART_BINS * self.now.resolution + _RATE_ERROR * order
        if apart and beside.score > own.score + _LEAD_DB:
            return self
        return self.without(self.now.harmonics(order))

    def without(self, orders: Floats, wider: float = 1.0) -> Self:
        return replace(self, now=self.now.without(orders, wider))

    def read(self, forcing: Forcing) -> Family:
        """The family of one described part, wherever its slip has put it."""
        return self.near(forcing.order, forcing.slack + self.speed_error)

    def near(self, order: float, slack: float) -> Family:
        return self._best(order * (1 - slack), order * (1 + slack))

    def search(self, low: float, high: float) -> Family:
        """Of every rate between two orders, the family that has grown most."""
        return self._best(low, high)

    def fundamental(self, family: Family, low: float, turns: Sequence[float]) -> Family:
        """Itself, unless its lines are every second or third of a slower family's, down to `low`.

        A spacing of one of the shafts' `turns` is only that of an inner race's sidebands.
        """
        for part in range(min(int(family.order / low), _MOST_PARTS), 1, -1):
            order = family.order / part
            between_db = self.whole.at(order * np.arange(1, part + 2))[family.group]
            turning = any(abs(order / turn - 1) < SPEED_ERROR[False] for turn in turns)
            if not turning and between_db.min() > _FULL_COMB * family.height_db:
                return replace(family, order=order)
        return family

    def locked(self, forcing: Forcing, turn: float) -> Family:
        """The family on the multiple of a shaft's order `turn` that a part's slip can reach, in the
        bands where each of its lines stands over the shaft harmonics beside it."""
        order = turn * round(forcing.order / turn)
        apart = turn > 2 * LEAST_BINS * self.now.resolution
        if not apart or abs(order / forcing.order - 1) > forcing.slack + self.speed_error:
            return Family(forcing.order, 0, 0.0, lines=0)
        family = self.near(order, self.speed_error)
        lines = family.order * HARMONICS[:3]
        own, below, above = (self.now.at(lines + side)[family.group] for side in (0, -turn, turn))
        lead_db = own - np.maximum(below, above)
        return (
            family if lead_db.min() > 0 and lead_db.mean() > _LEAD_DB else replace(family, lines=0)
        )

    def blows(self, order: float, slack: float) -> Family:
        """The long comb that one blow in each turn of a shaft leaves."""
        spacing = self.now.spacing_near(order, slack + self.speed_error)
        now, typical, ceiling = (
            _most_teeth(h, h.spacing_near(spacing, slack + self.speed_error))
            if h and spacing >= LEAST_BINS * h.resolution
            else 0 * self.now.noise_db
            for h in (self.now, self.typical, self.ceiling)
        )
        group = int((now - typical).argmax())
        return Family(
            spacing, group, float(now[group]), float(typical[group]), float(ceiling[group])
        )

    def _best(self, low: float, high: float) -> Family:
        least = LEAST_BINS * self.now.resolution
        if high < least or low > self.now.top:
            return Family(low, 0, 0.0, lines=0)
        span = rate_span(max(low, least), min(high, self.now.top))
        now, typical = self.now.combs(span), _held(self.typical, span)
        group, at = np.unravel_index((now - _BASELINE_SHARE * typical).argmax(), now.shape)
        order = float(RATES[span.start + at])
        here = slice(span.start + int(at), span.start + int(at) + 1)
        typical_db, ceiling_db = (
            float(np.broadcast_to(held, (len(now), 1))[group, 0])
            for held in (_held(self.typical, here), _held(self.ceiling, here))
        )
        lines = int((self.now.at(order * HARMONICS)[group] > _PRESENT_DB).sum())
        return Family(order, int(group), float(now[group, at]), typical_db, ceiling_db, lines)


def _as_heard(before: OrderSpectra, now: OrderSpectra) -> Heights:
    """A baseline's heights; a group that it did not hear is taken to be as its highest.

    A steady line stands higher in a longer frame, in proportion.
    """
    longer = max(before.resolution * before.shaft_hz / (now.resolution * now.shaft_hz), 1.0)
    heights = Heights.of(before, longer)
    heights.db[np.isnan(before.envelopes[:, 0]) & ~np.isnan(now.envelopes[:, 0])] = heights.db.max(
        axis=0
    )
    return heights


def _held(before: Heights | None, span: slice) -> Floats:
    """(groups, rates) a baseline's highest comb near each rate."""
    if before is None:
        return np.zeros((1, 1), np.float32)
    start = max(span.start - _BLOCK, 0)
    combs = before.combs(slice(start, span.stop + _BLOCK))
    blocks = np.maximum.reduceat(combs, np.arange(0, combs.shape[1], _BLOCK), axis=1)
    own = (np.arange(span.start, span.stop) - start) // _BLOCK
    near = np.clip(np.add.outer([-1, 0, 1], np.arange(blocks.shape[1])), 0, blocks.shape[1] - 1)
    return np.asarray(blocks[:, near].max(axis=1)[:, own])


def _most_teeth(heights: Heights, spacing: float) -> Floats:
    """(groups,) the height that two thirds of a comb's teeth reach, so that a faster shaft's comb,
    which has every second or third of them, does not count."""
    heard = max(int((spacing * _TOOTH_HARMONICS < heights.top).sum()), 3)
    return np.asarray(np.sort(heights.at(spacing * _TOOTH_HARMONICS[:heard]))[:, heard // 3])
