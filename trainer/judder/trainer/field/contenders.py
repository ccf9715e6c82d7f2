"""judder, and the plain methods that it has to beat, behind one interface."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.ndimage import median_filter

from judder.core.dsp.signal import Floats, Signal, cut_windows, resample
from judder.core.dsp.spectra import decibels
from judder.core.machine.bearings import Orders
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.core.model.file import Model
from judder.core.model.frontend import equal_band_power
from judder.edge.analysis.readings import Condition, Example
from judder.edge.analysis.recording import Diagnoser, example
from judder.trainer.field.plan import Record

BAND_RISE_DB = 6.0
_WINDOW = 2048
_ENVELOPE_THRESHOLD = 1.3


@dataclass(frozen=True)
class Answer:
    condition: Condition
    diagnosis: str

    @property
    def flagged(self) -> bool:
        return self.condition.rank >= Condition.WARNING.rank


class Contender(Protocol):
    def answer(self, taught: Sequence[Record], query: Record) -> Answer: ...


class Judder:
    """As `judder diagnose` does it."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._diagnosers: dict[Orders | None, Diagnoser] = {}
        self._examples: dict[Record, Example] = {}

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        if query.orders not in self._diagnosers:
            self._diagnosers[query.orders] = Diagnoser(self._model, orders=query.orders)
        diagnoser, signal = self._diagnosers[query.orders], query.signal
        diagnoser.teach(
            [self._examples.setdefault(r, example(r.label, r.signal, r.rpm)) for r in taught]
        )
        found = diagnoser.diagnose([signal.samples], signal.rate_hz, len(signal.samples), query.rpm)
        return Answer(found.reading.verdict.condition, found.reading.verdict.diagnosis)


class Plain:
    """With faults taught, the nearest spectrum. With only `healthy`, band rise and the envelope."""

    def answer(self, taught: Sequence[Record], query: Record) -> Answer:
        if not taught:
            name = _envelope_name(query)
            return Answer(Condition.LEARNING if name == UNKNOWN else Condition.WARNING, name)
        rate_hz = min(record.signal.rate_hz for record in (*taught, query))
        bands = np.array([bands_db(record.signal, rate_hz) for record in (*taught, query)])
        if all(record.healthy for record in taught):
            if (bands[-1] - bands[:-1].mean(axis=0)).max() < BAND_RISE_DB:
                return Answer(Condition.HEALTHY, HEALTHY)
            return Answer(Condition.ALARM, _envelope_name(query))
        shapes = bands - bands.mean(axis=1, keepdims=True)
        label = taught[int(np.linalg.norm(shapes[:-1] - shapes[-1], axis=1).argmin())].label
        return Answer(Condition.HEALTHY if label == HEALTHY else Condition.ALARM, label)


def bands_db(signal: Signal, rate_hz: float) -> Floats:
    """Power in 64 equal bands."""
    samples = resample(signal.samples[:1], signal.rate_hz, rate_hz)
    return decibels(equal_band_power(cut_windows(samples, _WINDOW, _WINDOW // 2)).mean(axis=(0, 1)))


def _envelope_name(record: Record) -> str:
    """Squared envelope spectra of 2 s records in 26 bands, with tones clipped and whitened; the
    mean of log(1 + ratio / 3) over four harmonics, in the best band and at the best slip."""
    if record.orders is None or record.rpm is None:
        return UNKNOWN
    n = min(round(2 * record.signal.rate_hz), record.signal.samples.shape[1])
    spectra = np.fft.rfft(cut_windows(record.signal.samples[:1], n, n)[:, 0])[:, 1:]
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
    names = ("outer_race", "inner_race", "ball")
    return names[best.argmax()] if best.max() > _ENVELOPE_THRESHOLD else UNKNOWN
