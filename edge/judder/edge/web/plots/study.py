"""A waveform beside its baseline, measured with the pipeline's own spectra."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ, Envelopes
from judder.core.dsp.levels import Levels, measure_levels
from judder.core.dsp.signal import Signal
from judder.core.dsp.spectra import Spectrum
from judder.core.features.orders import GROUP_TOPS_HZ, group_hz
from judder.core.machine.train import Train
from judder.core.model.prototypes import Neighbour
from judder.core.speed.harmonics import refine_speed
from judder.edge.analysis.findings import Finding
from judder.edge.analysis.framing import frame_length_s
from judder.edge.config.machine import Limits
from judder.edge.store.spectra import Curve

CLEAR_DB = 6.0  # a rise that noise does not imitate
_FRAMES = 5
_LEAST_S, _LEAST_SAMPLES = 0.08, 256  # a shorter record has no lines to show
_PEAKS_COMPARED = 8  # a few harmonics, each two bins wide
_ALIGNED = 0.02  # speeds this close need no stretching
_WILDEST_G = 1e6  # a broken sensor's numbers are clipped here, so that their squares stay finite

Band = tuple[float, float]
"""In Hz. Its envelope is the mean of those whose bands end within it, as in a diagnosis."""


@dataclass(frozen=True, eq=False)
class Case:
    """What a verdict rests on. Signals have one channel."""

    signal: Signal
    point: str = ""
    train: Train = field(default_factory=Train)
    rpm: float | None = None
    finding: Finding | None = None
    """Its line is as at `rpm`."""
    baseline: "Side | None" = None
    neighbours: tuple[Neighbour, ...] = ()
    zones_mm_s: tuple[float, float, float] = Limits().zones_mm_s
    instrument: bool = False
    """It is the sensor that is in doubt, and not the machine."""
    scaled: bool = True
    """Somebody has stated the unit, so the samples are in g."""


class Side:
    """The last few frames of one signal, and their average spectra if they are long enough."""

    def __init__(self, signal: Signal, rpm: float | None, slowest: float = 1.0) -> None:
        """`slowest` is the train's, so that the frames are as long as those that were judged."""
        samples = np.clip(np.nan_to_num(signal.samples[0]), -_WILDEST_G, _WILDEST_G)
        frame_s = frame_length_s(rpm, slowest=slowest)
        size = min(round(frame_s * signal.rate_hz), len(samples))
        count = min(len(samples) // size, _FRAMES)
        self.frames = samples[-count * size :].reshape(count, size)
        self.rate_hz, self.rpm = signal.rate_hz, rpm
        self.duration_s = self.frames.size / signal.rate_hz
        self.has_spectra = size >= max(_LEAST_S * signal.rate_hz, _LEAST_SAMPLES)

    @cached_property
    def spectrum(self) -> Spectrum:
        every = [Spectrum.of(frame, self.rate_hz) for frame in self.frames]
        return replace(every[0], power=np.mean([one.power for one in every], axis=0))

    @cached_property
    def envelopes(self) -> Envelopes:
        every = [Envelopes.of(frame, self.rate_hz) for frame in self.frames]
        return replace(every[0], ratio=np.mean([one.ratio for one in every], axis=0))

    @cached_property
    def true_rpm(self) -> float | None:
        """A healthy file may come with only its nameplate speed."""
        return self.rpm and refine_speed(self.spectrum, self.envelopes, self.rpm).rpm

    def envelope(self, band: Band | None) -> Curve | None:
        """As far up as the band carries; None if the rate is too low. With no band, of all."""
        low_hz, high_hz = band or (0, np.inf)
        tops_hz = BANDS_HZ[self.envelopes.bands, 1]
        if not (inside := (low_hz < tops_hz) & (tops_hz <= high_hz)).any():
            return None
        ratio = self.envelopes.ratio[inside].mean(axis=0)
        carried = max(len(np.trim_zeros(ratio - 1, "b")), 2)
        return Curve.envelope(ratio[:carried], self.envelopes.bin_hz)


class Study:
    def __init__(self, case: Case) -> None:
        self.case = case
        self.now = Side(case.signal, case.rpm, case.train.slowest)
        self.before = case.baseline if case.baseline and case.baseline.has_spectra else None
        self.shaft_hz = case.rpm / 60 if case.rpm else None

    def levels(self, side: Side) -> Levels:
        return measure_levels(side.frames[-1], side.spectrum, side.rpm, self.case.zones_mm_s)

    @cached_property
    def stretch(self) -> float:
        """What lines the baseline's orders up with the signal's; 1 at the same speed."""
        was = self.before.true_rpm if self.before else None
        ratio = self.case.rpm / was if self.case.rpm and was else 1.0
        return ratio if abs(ratio - 1) > _ALIGNED else 1.0

    @cached_property
    def band(self) -> Band | None:
        """The finding's band, or else one whose peaks clearly grew. None stands for all bands."""
        line = self.case.finding.line if self.case.finding else None
        if line and line.envelope_hz and self.now.envelope(line.envelope_hz):
            return line.envelope_hz
        bands = filter(self.now.envelope, map(group_hz, range(len(GROUP_TOPS_HZ))))
        growth = {band: _peaks_db(self.now, band) - _peaks_db(self.before, band) for band in bands}
        best = max(growth, key=growth.__getitem__)
        return best if growth[best] >= CLEAR_DB else None


def _peaks_db(side: Side | None, band: Band) -> float:
    curve = side.envelope(band) if side else None
    if curve is None:
        return CLEAR_DB  # about what noise gives
    return float(np.sort(curve.db)[-_PEAKS_COMPARED:].mean())
