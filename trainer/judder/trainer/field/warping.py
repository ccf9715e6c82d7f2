"""Real recordings played back at a wandering speed, and how well that speed is tracked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from judder.core.dsp.mswt import MswtParams, mswt, row_frequencies
from judder.core.dsp.signal import Floats, Signal, resample
from judder.core.dsp.spectra import amplitudes
from judder.core.features.observation import FRAME_S
from judder.core.speed.ridges import (
    CELL_WEIGHTS,
    CELLS_BIN,
    COLUMNS,
    Picture,
    follow_ridges,
    spectrogram,
)
from judder.core.speed.track import MIDDLES, Track
from judder.trainer.field.plan import Record
from judder.trainer.field.protocols import Figures, Rigs

WITHIN = 0.003  # of the speed, RMS
_FINE = 8  # times the rate, so that straight lines between samples add nothing
_NOISES_DB = {"as recorded": -200.0, "in noise 6 dB stronger": 6.0}
# The best of the sharpnesses, blurs and thresholds that were tried.
_MSWT = MswtParams(rows=1024, columns=COLUMNS + 1, scales=245, morlet_w0=40, low=0.004, high=0.4)
_BLUR_ROWS, _FLOOR_ROWS, _RIDGE = 1.0, 41, 1.1


@dataclass(frozen=True)
class Wander:
    share: float
    """Either way."""
    period_s: float

    def __str__(self) -> str:
        return f"{100 * self.share:g} % in {self.period_s:g} s"

    def speeds(self, n: int, rate_hz: float, phase: float = 0.0) -> Floats:
        """(n,) over the middle speed."""
        return 1 + self.share * np.sin(2 * np.pi * np.arange(n) / rate_hz / self.period_s + phase)


WANDERS = (Wander(0.05, 10), Wander(0.12, 20), Wander(0.3, 50))


def warped(record: Record, speeds: Floats) -> Record:
    """The record at `speeds` times its own, for as long as it lasts. Its resonances and its hum
    move too, which on a real drive they would not."""
    samples, rate_hz = record.signal.samples[:1], record.signal.rate_hz
    fine = resample(samples, rate_hz, _FINE * rate_hz)[0]
    at = _FINE * np.cumsum(speeds)
    played = np.interp(at[at < len(fine)], np.arange(len(fine)), fine).astype(np.float32)
    return replace(record, signal=Signal(played[None], rate_hz))


def mswt_picture(samples: Floats) -> Floats:
    """The synchrosqueezed transform in the spectrogram's place."""
    image = mswt(samples[None].astype(np.float32), _MSWT)[0].mean(axis=0).T
    columns = image[1:] + image[:-1]
    floor = _RIDGE * uniform_filter1d(columns, _FLOOR_ROWS) + 1e-12
    heights = np.log(np.maximum(gaussian_filter1d(columns, _BLUR_ROWS) / floor, 1))
    rows_bin = row_frequencies(_MSWT) * len(samples)
    cells = np.array([np.interp(CELLS_BIN, rows_bin, column, 0, 0) for column in heights])
    return np.asarray(cells * CELL_WEIGHTS, np.float32)


def ridge_pictures(rigs: Rigs) -> tuple[Figures, Figures]:
    """Frames that are tracked closely enough: by a spectrogram's ridges, and by the MSWT's."""
    pictures: tuple[Picture, ...] = (spectrogram, mswt_picture)
    rng, found = np.random.default_rng(0), {name: [] for name in _NOISES_DB}  # type: ignore[var-annotated]
    for samples, truth in _warped_frames(rigs, rng):
        for name, noise_db in _NOISES_DB.items():
            noise = rng.normal(0, samples.std() * 10 ** (noise_db / 20), len(samples))
            spectrum = amplitudes((samples - samples.mean() + noise).astype(np.float32))
            tracks = [follow_ridges(spectrum, picture) for picture in pictures]
            errors = [np.std((t.relative if t else 1) - truth.relative) for t in tracks]
            found[name].append(np.less(errors, WITHIN))
    ours, theirs = (
        {name: (int(np.sum(hits, axis=0)[i]), len(hits)) for name, hits in found.items()}
        for i in range(len(pictures))
    )
    return ours, theirs


def _warped_frames(rigs: Rigs, rng: np.random.Generator) -> Iterator[tuple[Floats, Track]]:
    for record in (record for records in rigs.values() for record in records):
        n = round(FRAME_S * record.signal.rate_hz)
        for wander in WANDERS:
            speeds = wander.speeds(n, record.signal.rate_hz, rng.uniform(0, 2 * np.pi))
            samples = warped(record.part(0, 1.4 * FRAME_S), speeds).signal.samples[0]
            if len(samples) == n:
                yield samples, Track.of(speeds[(MIDDLES * n).astype(int)])
