"""Recordings cut into windows, each of which remembers where it came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from judder.core.dsp.signal import Floats, Signal, cut_windows, resample
from judder.core.errors import JudderError
from judder.core.model.references import References
from judder.core.recordings import ReadOptions, Recording, open_recording
from judder.core.recordings.manifest import Entry
from judder.trainer.options import PAPERS_RATE_HZ

Indices = NDArray[np.intp]
Labels = NDArray[np.str_]

MAX_WINDOWS = 20_000  # twice the papers' largest set; more data is sampled evenly, not all held


@dataclass(frozen=True, eq=False)
class Windows:
    samples: Floats
    """(N, sensors, window)"""
    rate_hz: float
    entries: tuple[Entry, ...]
    recording: Indices
    """(N,), into `entries`"""
    span: Floats
    """(N, 2): where each window starts and ends, as fractions of its recording"""
    references: References | None = None
    """Of the whole recordings, where they were read to make a model for use."""

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, rows: Indices | NDArray[np.bool_]) -> "Windows":
        return replace(
            self, samples=self.samples[rows], recording=self.recording[rows], span=self.span[rows]
        )

    def column(self, field: str) -> Labels:
        """(N,): one field of each window's entry, empty where it has none."""
        return np.array([str(getattr(entry, field) or "") for entry in self.entries])[
            self.recording
        ]

    @cached_property
    def labels(self) -> Labels:
        return self.column("label")

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The labels that occur, sorted."""
        return tuple(sorted(set(self.labels.tolist()) - {""}))

    @cached_property
    def by_label(self) -> dict[str, Indices]:
        return {name: np.flatnonzero(self.labels == name) for name in self.names}

    def summary(self) -> str:
        count, sensors, window = self.samples.shape
        return (
            f"{count:,} windows of {sensors} x {window:,} samples at {self.rate_hz:g} Hz, from "
            f"{len(np.unique(self.recording))} recordings with {len(self.names)} labels"
        )

    def where(self, wanted: Callable[[Entry], bool]) -> "Windows":
        return self[np.array([wanted(entry) for entry in self.entries])[self.recording]]

    def between(self, start: float, stop: float) -> "Windows":
        """The windows that lie wholly within a part of each recording."""
        return self[(self.span[:, 0] >= start) & (self.span[:, 1] <= stop)]

    def relabelled(self, label: Callable[[Entry], str]) -> "Windows":
        return replace(self, entries=tuple(replace(e, label=label(e)) for e in self.entries))

    def thinned(self, per_label: int) -> "Windows":
        """At most so many evenly spread windows of each label, the empty one included."""
        groups = [np.flatnonzero(self.labels == name) for name in np.unique(self.labels)]
        return self[np.concatenate([evenly(rows, per_label) for rows in groups])]

    def labelled(self) -> "Windows":
        """The labelled windows, which must be of two kinds or more."""
        if len(self.names) < 2:
            raise JudderError(
                f"this needs recordings of at least two labels and found {len(self.names)}; "
                "label more of them, or fit ts-ssml, which also learns from unlabelled ones"
            )
        return self[self.labels != ""]

    def draw(self, per_label: int, rng: np.random.Generator, names: Sequence[str] = ()) -> Indices:
        """(labels, per_label) random rows. A label's rows repeat only if it has too few."""
        pools = [self.by_label[name] for name in names or self.names]
        return np.stack([rng.choice(p, per_label, replace=len(p) < per_label) for p in pools])

    def noised(self, snr_db: float, rng: np.random.Generator) -> "Windows":
        return replace(self, samples=add_noise(self.samples, snr_db, rng))


def evenly(rows: Indices, count: int) -> Indices:
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=np.intp)]


def add_noise(samples: Floats, snr_db: float | Floats, rng: np.random.Generator) -> Floats:
    """(..., window) with white noise at a signal-to-noise ratio, for each window by itself."""
    deviation = samples.std(axis=-1, keepdims=True) * 10 ** (-np.asarray(snr_db) / 20)
    noise = rng.standard_normal(samples.shape, np.float32)
    noisy: Floats = samples + deviation.astype(np.float32) * noise
    return noisy


def open_recordings(
    entries: Sequence[Entry], sensors: int, channels: Sequence[str]
) -> list[Recording]:
    return [
        open_recording(e.path, ReadOptions(e.rate_hz, channels=(*channels,), count=sensors))
        for e in entries
    ]


def read_windows(
    entries: Sequence[Entry],
    window: int,
    sensors: int = 1,
    rate_hz: float | None = None,
    channels: Sequence[str] = (),
    max_rate_hz: float = PAPERS_RATE_HZ,
) -> Windows:
    """Half-overlapping windows of up to `sensors` channels: as many as every recording has.

    The rate defaults to the lowest among the recordings, so that bandwidth gives no label away.
    """
    if not entries:
        raise JudderError("there are no recordings to read; list some")
    if len(channels) > sensors:
        raise JudderError(f"{len(channels)} channels were named and this model takes {sensors}")
    recordings = open_recordings(entries, sensors, channels)
    sensors = min(len(recording.channels) for recording in recordings)
    rate_hz = rate_hz or min(max_rate_hz, *(recording.rate_hz for recording in recordings))
    quota = max(2, MAX_WINDOWS // len(entries))
    cuts = [
        _cut(entry, recording.signal(), sensors, window, rate_hz, quota)
        for entry, recording in zip(entries, recordings, strict=True)
    ]
    samples, spans = zip(*cuts, strict=True)
    recording = np.repeat(np.arange(len(entries)), [len(span) for span in spans])
    return Windows(
        np.concatenate(samples), rate_hz, tuple(entries), recording, np.concatenate(spans)
    )


def _cut(
    entry: Entry, signal: Signal, sensors: int, window: int, rate_hz: float, quota: int
) -> tuple[Floats, Floats]:
    raw = signal.samples[:sensors]
    if not np.isfinite(raw).all():
        raise JudderError(f"{entry.path} has missing or infinite samples; trim or leave it out")
    if (np.ptp(raw, axis=-1) == 0).any():
        raise JudderError(f"{entry.path} has a flat channel; choose another, or leave it out")
    samples = resample(raw, signal.rate_hz, rate_hz)
    n = samples.shape[-1]
    if n < window:
        raise JudderError(
            f"{entry.path} lasts {signal.duration_s:.3g} s, less than one window of "
            f"{window / rate_hz:.3g} s; record for longer, or leave it out"
        )
    hop = window // 2
    windows = cut_windows(samples, window, hop)
    rows = evenly(np.arange(len(windows)), quota)
    return windows[rows], np.stack([rows * hop, rows * hop + window], 1) / n
