"""A suspect waveform beside its baseline, measured with the pipeline's own spectra."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ
from judder.core.dsp.levels import Levels, measure_levels
from judder.core.dsp.signal import Floats, Signal
from judder.core.dsp.spectra import decibels
from judder.core.errors import JudderError
from judder.core.features.evidence import telling_bands
from judder.core.features.lines import (
    FAMILIES,
    FAMILY_NAMES,
    SLIP,
    defect_lines,
    family_orders,
    strength,
    strength_db,
)
from judder.core.features.observation import FRAME_S, POOLED_FRAMES, Frame, Pool
from judder.core.machine.bearings import Orders
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.model.prototypes import Neighbour
from judder.core.speed.harmonics import Speed, refine_speed
from judder.edge.analysis.enrolment import usable_frames
from judder.edge.analysis.framing import cut_signal
from judder.edge.analysis.point import LEAST_OBSERVED_S
from judder.edge.analysis.policy import POLICY
from judder.edge.config.machine import Limits

SHAFT = FAMILIES.index("shaft")
CLEAR_DB = 6.0  # a family of lines that noise does not imitate
_TURNS_SHOWN = 12  # the cage's line needs about this many to stand apart from 0 Hz
_PEAKS_COMPARED = 8  # a few harmonics, each two bins wide
_WILDEST_G = 1e6  # a broken sensor's numbers are clipped here, so that their squares stay finite


@dataclass(frozen=True, eq=False)
class Case:
    """What a verdict rests on. Signals have one channel."""

    signal: Signal
    diagnosis: str = UNKNOWN
    words: str = ""
    rpm: float | None = None
    orders: Orders | None = None
    baseline: Signal | None = None
    baseline_rpm: float | None = None
    neighbours: tuple[Neighbour, ...] = ()
    zones_mm_s: tuple[float, float, float] = Limits().zones_mm_s
    instrument: bool = False
    """It is the sensor that is in doubt, and not the machine."""


@dataclass(frozen=True)
class Band:
    """One of the envelope spectra in `Envelopes`."""

    version: int
    index: int

    @property
    def edges_hz(self) -> tuple[float, float]:
        low_hz, high_hz = BANDS_HZ[self.index]
        return float(low_hz), float(high_hz)

    @property
    def words(self) -> str:
        return "{:,.0f}-{:,.0f} Hz".format(*self.edges_hz)


@dataclass(frozen=True)
class Family:
    """One family of lines, in the band where it tells most."""

    index: int
    order: float
    """As the geometry has it."""
    found_order: float
    band: Band
    now_db: float
    before_db: float | None

    @property
    def name(self) -> str:
        return FAMILY_NAMES[self.index]

    @property
    def key(self) -> str:
        return FAMILIES[self.index]

    @property
    def growth_db(self) -> float:
        return self.now_db - (self.before_db or 0.0)

    @property
    def clear(self) -> bool:
        return self.now_db >= CLEAR_DB


class Side:
    """The last few frames of one signal, and their average spectra if they are long enough."""

    def __init__(self, frames: list[Signal], case: Case) -> None:
        self.frames = [Frame(f.samples[0], f.rate_hz) for f in frames[-POOLED_FRAMES:]]
        self.pool = Pool(self.frames) if frames[0].duration_s >= LEAST_OBSERVED_S else None
        self.shown = self.frames[-1]
        self.frame_s = frames[0].duration_s
        self.duration_s = len(self.frames) * self.frame_s
        self.speed = Speed(case.rpm / 60, 1.0) if case.rpm else None
        self._case = case

    @cached_property
    def levels(self) -> Levels | None:
        frame, case = self.shown, self._case
        if self.pool is None:
            return None
        return measure_levels(frame.samples, frame.spectrum, case.rpm, case.zones_mm_s)

    @cached_property
    def lines(self) -> Floats | None:
        if self.pool is None or self.speed is None:
            return None
        return defect_lines(self.pool.envelopes, self.speed, self._case.orders)

    @property
    def bands(self) -> list[Band]:
        """Both versions of each band that its rate carries."""
        indices = self.pool.envelopes.bands.tolist() if self.pool else []
        return [Band(version, index) for version in range(2) for index in indices]

    def envelope_db(self, band: Band) -> Floats | None:
        """(bins,) over the floor, as far up as the band carries; None if the rate is too low."""
        if self.pool is None or band.index not in self.pool.envelopes.bands:
            return None
        row = self.pool.envelopes.bands.tolist().index(band.index)
        ratio = self.pool.envelopes.ratio[band.version, row]
        return decibels(np.maximum(np.trim_zeros(ratio - 1, "b") + 1, 1))


class Study:
    def __init__(self, case: Case) -> None:
        self.case = case
        frame_s = max(FRAME_S, 60 * _TURNS_SHOWN / case.rpm) if case.rpm else FRAME_S
        tame = np.clip(np.nan_to_num(case.signal.samples), -_WILDEST_G, _WILDEST_G)
        self.now = Side(cut_signal(Signal(tame, case.signal.rate_hz), frame_s), case)
        self.before: Side | None = None
        if case.baseline:
            with suppress(JudderError):  # a baseline with no sound frame is none
                frames = usable_frames(HEALTHY, case.baseline, frame_s)
                self.before = Side(frames, case) if frames else None
        if case.rpm and self.before and (pool := self.before.pool):
            rpm = case.baseline_rpm or case.rpm
            self.before.speed = refine_speed(pool.spectrum, pool.envelopes, rpm)

    @property
    def shaft_hz(self) -> float | None:
        return self.now.speed.shaft_hz if self.now.speed else None

    @property
    def stretch(self) -> float:
        """What lines the baseline's orders up with the signal's; 1 at the same speed."""
        speed = self.before and self.before.speed
        ratio = self.shaft_hz / speed.shaft_hz if self.shaft_hz and speed else 1.0
        return ratio if abs(ratio - 1) > POLICY.same_speed else 1.0

    @cached_property
    def families(self) -> list[Family]:
        """Empty without a speed, and only the shaft's without geometry."""
        lines, was = self.now.lines, self.before.lines if self.before else None
        if lines is None:
            return []
        orders = dict(enumerate(family_orders(self.case.orders))) if self.case.orders else {}
        telling, now = telling_bands(lines, was), strength(lines)
        before = np.full_like(now, np.nan) if was is None else strength(was)
        growth = now - np.nan_to_num(before)
        families = []
        for i, order in (orders or {SHAFT: 1.0}).items():
            bands = self._cited_bands(i) or [Band(v, int(b)) for v, b in enumerate(telling[:, i])]
            band = bands[int(np.argmax([growth[b.version, b.index, i] for b in bands]))]
            at = (band.version, band.index, i)
            before_db = None if np.isnan(before[at]) else strength_db(before[at])
            found = order * (1 + float(lines[at][SLIP]))
            families.append(Family(i, order, found, band, strength_db(now[at]), before_db))
        return families

    @cached_property
    def focus(self) -> Family | None:
        """The family that the verdict names, or else a bearing's family that clearly grew."""
        bearing = [family for family in self.families if family.index != SHAFT]
        named = [f for f in bearing if f.key == self.case.diagnosis or self._cited_bands(f.index)]
        grown = [f for f in bearing if f.growth_db >= CLEAR_DB]
        return max(named or grown, key=lambda family: family.growth_db, default=None)

    @cached_property
    def band(self) -> Band | None:
        """The focus's band; with no focus, the one whose highest peaks grew most."""
        if self.focus:
            return self.focus.band
        return max(
            self.now.bands,
            key=lambda band: _peaks_db(self.now, band) - _peaks_db(self.before, band),
            default=None,
        )

    def _cited_bands(self, family: int) -> list[Band]:
        """Both versions of the band in which the verdict's words say that it saw this family."""
        words = self.case.words
        if f"{FAMILY_NAMES[family]} at " not in words:
            return []
        return [band for band in self.now.bands if f" {band.words} envelope" in words]


def _peaks_db(side: Side | None, band: Band) -> float:
    spectrum = side.envelope_db(band) if side else None
    if spectrum is None or not len(spectrum):
        return CLEAR_DB  # about what noise gives
    return float(np.sort(spectrum)[-_PEAKS_COMPARED:].mean())
