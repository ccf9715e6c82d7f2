"""judder, and the plain methods that it has to beat, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.ndimage import median_filter

from judder.core.dsp.signal import Floats, Signal, cut_windows, resample
from judder.core.dsp.spectra import decibels
from judder.core.machine.bearings import Orders
from judder.core.machine.faults import ELEMENTS, HEALTHY, UNKNOWN
from judder.core.model.file import Model
from judder.core.model.frontend import equal_band_power
from judder.edge.analysis.readings import Condition, Example
from judder.edge.analysis.recording import Diagnoser, example
from judder.trainer.field.plan import Record

# The envelope's is its best in the sweep. No one rise serves every protocol; this is the middle.
BAND_RISE_DB, ENVELOPE_THRESHOLD = 6.0, 2.0
_WINDOW = 2048
_DB_PER_DECADE = 45.0  # what judder allows for a tenfold speed


@dataclass(frozen=True)
class Answer:
    condition: Condition
    diagnosis: str
    findings: tuple[str, ...] = ()
    """Every diagnosis, where there can be several."""

    @property
    def names(self) -> set[str]:
        return {self.diagnosis, *self.findings} - {HEALTHY, UNKNOWN}

    @property
    def flagged(self) -> bool:
        return self.condition.rank >= Condition.WARNING.rank


class Contender(Protocol):
    def answer(self, taught: Sequence[Record], query: Record) -> Answer: ...


class Judder:
    """As `judder diagnose` does it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._diagnosers: dict[tuple[Orders | None, str], Diagnoser] = {}
        self._examples: dict[Record, Example] = {}

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        key, signal = (query.orders, repr(query.machine)), query.signal
        if key not in self._diagnosers:
            self._diagnosers[key] = Diagnoser(self._model, (), query.orders, query.machine)
        diagnoser = self._diagnosers[key]
        diagnoser.teach(
            [self._examples.setdefault(r, example(r.label, r.signal, r.rpm)) for r in taught]
        )
        found = diagnoser.diagnose([signal.samples], signal.rate_hz, len(signal.samples), query.rpm)
        verdict = found.reading.verdict
        return Answer(
            verdict.condition, verdict.diagnosis, tuple(f.diagnosis for f in found.findings)
        )


@dataclass(frozen=True)
class Plain:
    """With faults taught, the nearest spectrum. With only `healthy`, band rise and the envelope.

    They get all that judder gets: every channel, the healthy record, and both speeds.
    """

    rise_db: float = BAND_RISE_DB
    threshold: float = ENVELOPE_THRESHOLD
    discount: float = 0.0
    """The share of the healthy record's envelope score that is taken off the query's."""
    _scores: dict[tuple[object, ...], Floats] = field(default_factory=dict, repr=False)

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        if not taught:
            name = self._envelope_name(query, None)
            return Answer(Condition.LEARNING if name == UNKNOWN else Condition.WARNING, name)
        rate_hz = min(record.signal.rate_hz for record in (*taught, query))
        bands = np.array([bands_db(record.signal, rate_hz) for record in (*taught, query)])
        if all(record.healthy for record in taught):
            faster = query.rpm / taught[0].rpm if query.rpm and taught[0].rpm else 1.0
            rise_db = (bands[-1] - bands[:-1].mean(axis=0)).max()
            if rise_db < self.rise_db + _DB_PER_DECADE * max(np.log10(faster), 0):
                return Answer(Condition.HEALTHY, HEALTHY)
            name = self._envelope_name(query, taught[0])
            return Answer(Condition.WARNING if name == UNKNOWN else Condition.ALARM, name)
        shapes = bands - bands.mean(axis=1, keepdims=True)
        label = taught[int(np.linalg.norm(shapes[:-1] - shapes[-1], axis=1).argmin())].label
        return Answer(Condition.HEALTHY if label == HEALTHY else Condition.ALARM, label)

    def _envelope_name(self, query: Record, healthy: Record | None) -> str:
        scores = self._scored(query)
        if healthy and self.discount:
            scores = scores - self.discount * self._scored(healthy)
        return ELEMENTS[scores.argmax()] if scores.max() > self.threshold else UNKNOWN

    def _scored(self, record: Record) -> Floats:
        """A sweep's copies share these."""
        samples = record.signal.samples
        key = (record.name, record.rpm, record.orders, samples.shape, float(samples[0, 0]))
        if key not in self._scores:
            self._scores[key] = np.max([_envelope_scores(record, row) for row in samples], axis=0)
        return self._scores[key]


def bands_db(signal: Signal, rate_hz: float) -> Floats:
    """Power in 64 equal bands of each channel."""
    samples = resample(signal.samples, signal.rate_hz, rate_hz)
    return decibels(
        equal_band_power(cut_windows(samples, _WINDOW, _WINDOW // 2)).mean(axis=0).ravel()
    )


def _envelope_scores(record: Record, samples: Floats) -> Floats:
    """Squared envelope spectra of 2 s records in 26 bands, with tones clipped and whitened; the
    mean of log(1 + ratio / 3) over four harmonics, in the best band and at the best slip."""
    if record.orders is None or record.rpm is None:
        return np.zeros(3)
    n = min(round(2 * record.signal.rate_hz), len(samples))
    spectra = np.fft.rfft(cut_windows(samples[None], n, n)[:, 0])[:, 1:]
    size = np.abs(spectra) + 1e-20
    floor = np.stack([median_filter(row, 129) for row in size])
    conditioned = np.stack([spectra * np.minimum(1, 3 * floor / size), spectra / size])
    orders = np.array([record.orders.bpfo, record.orders.bpfi, 2 * record.orders.bsf])
    slips = np.outer(np.linspace(0.985, 1.015, 61), np.arange(1, 5))
    lines = np.rint(np.multiply.outer(orders, slips) * record.rpm / 60 * n / record.signal.rate_hz)
    best = np.zeros(len(orders))
    for width in spectra.shape[1] // 2 ** np.arange(4):
        for start in range(0, spectra.shape[1] - width + 1, width // 2):
            envelope = np.abs(np.fft.ifft(conditioned[..., start : start + width], 2 * width)) ** 2
            power = (np.abs(np.fft.rfft(envelope)[..., : int(lines.max()) + 60]) ** 2).mean(axis=1)
            for row in power:
                ratio = (row / median_filter(row, 101)).take(lines.astype(int), mode="clip")
                best = np.maximum(best, np.log1p(ratio / 3).mean(axis=-1).max(axis=-1))
    return best
