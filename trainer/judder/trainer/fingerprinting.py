"""The fingerprints of the training recordings, by which a model turns away untaught faults."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.model.fingerprint import SHORTEST_S, joined, top_for
from judder.core.model.references import Reference, References, with_radii
from judder.core.recordings import Recording
from judder.core.recordings.manifest import Entry
from judder.trainer.windows import Windows, add_noise, evenly, open_recordings

_FRAME_S, _REFERENCE_S = 2.0, 10.0  # as the device cuts and pools what it compares with them
_PER_RECORDING = 4
_PER_LABEL = 32  # each costs 3 kB in the file, and a comparison for every frame
_SNRS_DB = (12.0, 4.0, -4.0)  # what lies between two of these still matches one
_NOISY_PER_LABEL = 8
_NOISY_RADIUS = 0.8  # noise makes all faults more alike

T = TypeVar("T")


def with_references(data: Windows, channels: Sequence[str] = (), noisy: bool = False) -> Windows:
    """Unchanged if nothing is labelled, or if a label has too little signal to be described.

    With `noisy`, for a model that is trained to hold in noise, each is also taken in white noise.
    """
    if not (labelled := [entry for entry in data.entries if entry.label]):
        return data
    recordings = open_recordings(labelled, data.samples.shape[1], channels)
    top_hz = top_for(recording.rate_hz for recording in recordings)
    by_label: dict[str, list[tuple[Entry, Recording]]] = defaultdict(list)
    for entry, recording in zip(labelled, recordings, strict=True):
        by_label[entry.label].append((entry, recording))
    references: list[Reference] = []
    for label, listed in by_label.items():
        if not (excerpts := _spread(list(_excerpts(listed)), _PER_LABEL)):
            return data
        clean = with_radii([Reference.of(label, frames, rpm, top_hz) for frames, rpm in excerpts])
        references += clean
        radius = _NOISY_RADIUS * clean[0].radius
        for snr_db in _SNRS_DB if noisy else ():
            references += [
                Reference.of(label, _in_noise(frames, snr_db), rpm, top_hz, radius)
                for frames, rpm in _spread(excerpts, _NOISY_PER_LABEL)
            ]
    return replace(data, references=References(top_hz=top_hz, recordings=tuple(references)))


def _excerpts(
    listed: Sequence[tuple[Entry, Recording]],
) -> Iterator[tuple[list[Signal], float | None]]:
    """Runs of frames, and their speed."""
    for signal, rpm in _signals(listed):
        for part in _spread(_split(signal, _REFERENCE_S), _PER_RECORDING):
            copied = replace(part, samples=part.samples.copy())  # frees the rest of a long file
            yield _split(copied, _FRAME_S), rpm


def _signals(listed: Sequence[tuple[Entry, Recording]]) -> Iterator[tuple[Signal, float | None]]:
    """Each with its speed. Short files of one condition are taken together."""
    short: dict[tuple[object, ...], list[Signal]] = defaultdict(list)
    for entry, recording in listed:
        signal = recording.signal()
        if signal.duration_s >= 2 * SHORTEST_S:
            yield signal, entry.rpm or recording.rpm
        else:
            short[entry.condition, entry.bearing_id, entry.rpm, signal.rate_hz].append(signal)
    yield from ((s, None) for s in map(joined, short.values()) if s.duration_s >= SHORTEST_S)


def _split(signal: Signal, about_s: float) -> list[Signal]:
    count = max(1, round(signal.duration_s / about_s))
    return [replace(signal, samples=s) for s in np.array_split(signal.samples, count, axis=1)]


def _spread(items: list[T], count: int) -> list[T]:
    return [items[i] for i in evenly(np.arange(len(items)), count)]


def _in_noise(frames: Sequence[Signal], snr_db: float) -> list[Signal]:
    rng = np.random.default_rng(0)
    return [replace(frame, samples=add_noise(frame.samples, snr_db, rng)) for frame in frames]
