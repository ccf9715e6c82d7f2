"""What a recording sounds like, measured with nothing learned and whatever the gain.

A network keeps only what parts the labels that it was trained on, so it cannot tell that a sound is
new. A fingerprint keeps the rest. It is stored in model files, so its definition must not change.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from judder.core.dsp.signal import Floats, Signal, cut_windows
from judder.core.dsp.spectra import (
    TINY,
    USABLE_TOP,
    Spectrum,
    amplitudes,
    decibels,
    over_floor,
    taper,
)

FLOOR_BANDS = 256
COUPLED_BANDS = 26  # from segments of about 5 ms at 12 kHz: shorter than the gap between impacts
RHYTHM_HZ = 8.0 * np.exp(0.01 * np.arange(401))  # along this axis, speed only slides the lines
_PAIRS = np.triu_indices(COUPLED_BANDS, 3)  # nearer bands share their bins
_SIZES = (FLOOR_BANDS, len(_PAIRS[0]), len(RHYTHM_HZ) - 1)
SHORTEST_S = 0.25  # less holds too few impacts to say what a machine sounds like
_LEAST_TOP_HZ = 5000.0  # narrower bands would resolve tones, not resonances
_ENVELOPE_RATE_HZ = 2 * RHYTHM_HZ[-1]

# Widths of Gaussians, in bands. Finer than the first are tones, which move with speed; between the
# first two are resonances, which stay; the third leaves the slope, which speed changes a little.
_TONES, _RESONANCES, _SLOPE = 1.0, 6.0, 32.0
# A distance of 1 parts one fault at two loads or speeds from two faults. The weights were fitted to
# four rigs, and come out much the same with any one of them left out.
_WEIGHTS = np.array([0.39, 0.74, 0.09, 3.5])  # ripple in dB, its shape, slope in dB, coupling
_LEAST_RIPPLE_DB = 0.5  # a flatter floor has no shape to compare
# The squared error of a short record's floor and coupling, times its samples below the top.
_RIPPLE_ERROR, _COUPLING_ERROR = 4500.0, 25.0

_LINE = 3.0  # times the floor of the envelope's spectrum, which noise seldom reaches
_CLEAR_RHYTHM = 12.0  # most healthy bearings and weak faults stay under 9
_NEW_RHYTHM = 3.0  # a healthy machine's own lines double between speeds
_SPEED_ERROR = 0.07  # a nameplate speed, and a bearing's slip


@dataclass(frozen=True, eq=False)
class Fingerprint:
    """Of one sensor. Bands are equal shares of `top_hz`, and NaN above what it can hear."""

    floor_db: Floats
    """(FLOOR_BANDS,) the mean of the log spectrum, in which a tone barely counts."""
    coupling: Floats
    """For each pair of bands, how far their levels rise and fall together, as under impacts."""
    rhythm: Floats
    """The lines of the envelope's spectrum, between the RHYTHM_HZ."""
    samples: float
    """How many it rests on, counted at the sample rate whose usable band ends at `top_hz`."""

    @classmethod
    def of(cls, samples: Floats, rate_hz: float, top_hz: float) -> Self:
        """Of (n,) samples: up to a few seconds."""
        unit = ((samples - samples.mean()) / (samples.std() + TINY)).astype(np.float32)
        segment = max(8, round((COUPLED_BANDS + 1) * rate_hz / top_hz))
        hop = int(np.clip(rate_hz / _ENVELOPE_RATE_HZ, 1, segment // 2))
        segments = cut_windows(unit[None], min(segment, len(unit) // 2), hop)[:, 0]
        sizes = np.abs(amplitudes(segments * taper(segments.shape[1], 1.0), segment))
        sizes = sizes[:, 1 : min(COUPLED_BANDS, round(USABLE_TOP * segment)) + 1] + 1e-9
        return cls(
            _floor_db(Spectrum.of(unit, rate_hz), top_hz),
            _coupling(sizes),
            _rhythm((sizes / sizes.mean(axis=0)).mean(axis=1), rate_hz / hop),
            len(unit) * top_hz / (USABLE_TOP * rate_hz),
        )

    @classmethod
    def mean(cls, prints: Sequence[Self]) -> Self:
        counts = [one.samples for one in prints]
        floor_db, coupling, rhythm = (
            np.average([getattr(one, part) for one in prints], axis=0, weights=counts)
            for part in ("floor_db", "coupling", "rhythm")
        )
        return cls(floor_db, coupling, rhythm, sum(counts))

    def to_bytes(self) -> bytes:
        parts = [self.floor_db, self.coupling, self.rhythm, np.log([self.samples])]
        return np.concatenate(parts).astype("<f2").tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        values = np.frombuffer(content, "<f2").astype(np.float32)
        if len(values) != sum(_SIZES) + 1:
            raise ValueError("a fingerprint has the wrong length")
        floor_db, coupling, rhythm, (log_samples,) = np.split(values, np.cumsum(_SIZES))
        return cls(floor_db, coupling, rhythm, float(np.exp(log_samples)))

    def distances(self, others: Sequence["Fingerprint"]) -> Floats:
        """(others,): about 1 at most for one fault, at any load and up to twice the speed.

        What the shortness of either record would add by chance is taken off.
        """
        every = [self, *others]
        bands = min(one._bands for one in every)
        floors_db = np.stack([one.floor_db[:bands] for one in every]).astype(np.float32)
        shortness = np.array([1 / one.samples for one in every])
        both = shortness[0] + shortness[1:]
        ripple_filter, slope_filter = _filters(bands)
        ripples, slopes = floors_db @ ripple_filter, floors_db @ slope_filter

        ripple = np.mean((ripples[1:] - ripples[0]) ** 2, axis=1) - _RIPPLE_ERROR * both
        powers = np.mean(ripples**2, axis=1) - _RIPPLE_ERROR * shortness
        depths = np.sqrt(np.maximum(powers, _LEAST_RIPPLE_DB**2))
        shape = (ripple - (depths[1:] - depths[0]) ** 2) / (depths[1:] * depths[0])
        apart = np.stack([one.coupling for one in others]) - self.coupling
        pairs = np.maximum(np.isfinite(apart).sum(axis=1), 1)
        coupling = np.nansum(apart**2, axis=1) / pairs - _COUPLING_ERROR * both
        squares = [ripple, shape, np.var(slopes[1:] - slopes[0], axis=1), coupling]
        return np.asarray(np.sqrt(_WEIGHTS**2 @ np.maximum(squares, 0)))

    def rhythm_match(self, other: "Fingerprint", speed_ratio: float) -> float:
        """How alike the impacts repeat, up to 1; and 1 unless both have clear lines.

        `speed_ratio` is the other's speed over this one's.
        """
        if min(self._lines, other._lines) < _CLEAR_RHYTHM:
            return 1.0
        match = np.correlate(other.rhythm, self.rhythm, "full") / (self._lines * other._lines)
        slides = (np.arange(len(match)) - len(match) // 2) * np.log(RHYTHM_HZ[1] / RHYTHM_HZ[0])
        return float(match[np.abs(slides - np.log(speed_ratio)) <= _SPEED_ERROR].max(initial=0))

    def has_new_rhythm(self, before: "Fingerprint") -> bool:
        """Whether it has clear lines, where `before` had none or far weaker ones."""
        return self._lines > max(_CLEAR_RHYTHM, _NEW_RHYTHM * before._lines)

    @cached_property
    def _lines(self) -> float:
        return float(np.linalg.norm(self.rhythm))

    @cached_property
    def _bands(self) -> int:
        return int(np.isfinite(self.floor_db).sum())


def top_for(rates_hz: Iterable[float]) -> float:
    """The `top_hz` for recordings at these sample rates."""
    return max(_LEAST_TOP_HZ, USABLE_TOP * min(rates_hz))


def joined(pieces: Sequence[Signal]) -> Signal:
    """Short records at one rate, end to end. The joins distort a fingerprint about half as much as
    the coarse spectra of the records by themselves would."""
    centred = [piece.samples - piece.samples.mean(axis=1, keepdims=True) for piece in pieces]
    return Signal(np.concatenate(centred, axis=1), pieces[0].rate_hz)


def _floor_db(spectrum: Spectrum, top_hz: float) -> Floats:
    total = np.cumsum(decibels(spectrum.power[2:]), dtype=np.float64)
    edges_hz = np.linspace(0, top_hz, FLOOR_BANDS + 1)
    edges = np.interp(edges_hz / spectrum.bin_hz, np.arange(len(total)), total)
    floor_db = np.diff(edges) * spectrum.bin_hz / edges_hz[1]
    heard = edges_hz[:-1] < max(spectrum.top_hz, edges_hz[1])
    return np.where(heard, floor_db - floor_db[heard].mean(), np.nan)


def _coupling(sizes: Floats) -> Floats:
    """From (segments, bands) magnitudes."""
    levels = np.log(sizes)
    levels -= levels.mean(axis=0)
    levels /= np.linalg.norm(levels, axis=0) + 1e-9
    matrix = np.full((COUPLED_BANDS, COUPLED_BANDS), np.nan)
    matrix[: sizes.shape[1], : sizes.shape[1]] = levels.T @ levels
    return matrix[_PAIRS]


def _rhythm(envelope: Floats, rate_hz: float) -> Floats:
    spectrum = Spectrum.of(envelope, rate_hz)
    lines = np.sqrt(np.maximum(over_floor(spectrum.power, 96) / _LINE - 2, 0))
    cells = np.searchsorted(RHYTHM_HZ, np.arange(len(lines)) * spectrum.bin_hz)
    rhythm = np.zeros(len(RHYTHM_HZ) + 1)
    np.maximum.at(rhythm, cells, lines)
    return np.convolve(rhythm[1:-1], [1 / 9, 2 / 9, 3 / 9, 2 / 9, 1 / 9], "same")


@cache
def _filters(bands: int) -> tuple[Floats, Floats]:
    """Two (bands, bands) matrices: from a floor to its resonances' ripple, and to its slope."""
    # The lower half is crowded with lines that move with speed, so it counts less.
    weights = np.sqrt(np.minimum(2 * np.arange(1, bands + 1) / FLOOR_BANDS, 1))
    ripple = weights * (_blur(bands, _TONES) - _blur(bands, _RESONANCES)).T
    return ripple.astype(np.float32), _blur(bands, _SLOPE).T.astype(np.float32)


def _blur(bands: int, width: float) -> Floats:
    """(bands, bands): a Gaussian filter that carries on the values at both ends."""
    beyond = np.arange(-4 * int(width), bands + 4 * int(width))
    weights = np.exp(-0.5 * (np.subtract.outer(np.arange(bands), beyond) / width) ** 2)
    folded = weights @ np.eye(bands)[beyond.clip(0, bands - 1)]
    return np.asarray(folded / folded.sum(axis=1, keepdims=True))
