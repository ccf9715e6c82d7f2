"""How the speed moves within a frame, from the signal alone.

No line need be known for a harmonic of the shaft: on a logarithmic axis, all that follow it draw
parallel ridges. So the ridges of a spectrogram give a first track, and the phases of the lines that
this sharpens refine it (as in radar's phase gradient autofocus). Frequencies are counted in bins of
the whole frame, so that a slow shaft's long frame is treated as a short one is.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import legendre

from judder.core.dsp.angular import Resampler
from judder.core.dsp.signal import Floats, cut_windows
from judder.core.dsp.spectra import TINY, amplitudes, over_floor, taper, under_hann, waveform
from judder.core.speed.peaks import local_maxima
from judder.core.speed.track import MIDDLES, Track

_BINS, _SAMPLES = 2048, 5120  # to 1 kHz in 2 s: higher lines sweep too fast to draw a ridge
_LOWEST_BIN = 10
_FLOOR_BINS = 96  # wider than a swept line
_LINE = 6.0  # over the floor: the least peak that is taken for a line
_CHANCE_PEAK = 12.0  # what a search for a track can make of noise
_SCALLOP = 1.31  # of a Hann window: 1.4 dB at half a bin
_LEAST_GAIN = 0.25  # in the lines' log heights; noise alone gains less

_CELL = 0.002  # of frequency, between the cells of a picture
CELLS_BIN = _LOWEST_BIN * np.exp(np.arange(0, np.log(_BINS / _LOWEST_BIN), _CELL))
COLUMNS = 7  # half-overlapping, each a quarter of the frame
_PADDED = 2880  # cells: a column, and room for it to slide
_WINDOW = 2 * _SAMPLES // (COLUMNS + 1)
_RIDGE, _RIDGE_FLOOR_BINS = 2.5, 24  # a ridge is so far over a floor that follows a sharp resonance
# Of the log of its height, so that clear ridges count alike. The loudest may not follow the shaft:
# a drive's lower sideband runs the other way.
_RIDGE_CAP = 1.5
# A low line covers many cells, and would outweigh the high ones, which place the speed better.
CELL_WEIGHTS = np.sqrt(np.minimum(CELLS_BIN / 800, 1)).astype(np.float32)
# Legendre terms of the log of speed. A start or a stop is steeper: over 14 % in a frame.
_SLOPES, _BENDS = np.linspace(-0.07, 0.07, 71), np.linspace(-0.016, 0.016, 17)

_FOLLOWED = 16  # lines
_INSTANTS = 24  # at which each line's phase is taken
_WIDTHS_BINS = (5.0, 3.0, 2.0)  # of the filter around a line, narrower as it sharpens
_LIKELY_TERMS = np.array([0.01, 0.005, 0.002, 0.001])  # how far the first track may be off
_LEAST_SCATTER = 3e-4  # of the speed: no line is trusted beyond this, since rollers slip

Picture = Callable[[Floats], Floats]
"""From samples to (COLUMNS, CELLS_BIN) heights of ridges, 0 where there is none."""


def spectrogram(samples: Floats) -> Floats:
    windows = cut_windows(samples[None], _WINDOW, _WINDOW // 2)[:, 0] * taper(_WINDOW, 1.0)
    power = np.square(np.abs(amplitudes(windows)[:, : _BINS * _WINDOW // _SAMPLES + 2]))
    heights = np.clip(np.log(over_floor(power, _RIDGE_FLOOR_BINS) / _RIDGE + TINY), 0, _RIDGE_CAP)
    at = CELLS_BIN * (_WINDOW / _SAMPLES)
    whole = at.astype(int)
    below, above = heights.take(whole, 1), heights.take(whole + 1, 1)
    return np.asarray((below + (above - below) * (at - whole).astype(np.float32)) * CELL_WEIGHTS)


def follow_ridges(spectrum: np.ndarray, picture: Picture = spectrogram) -> Track | None:
    """The track of a frame, from its `amplitudes`; None if no track leaves its lines sharper."""
    bins = min(len(spectrum), _BINS)
    if bins < 2 * _FLOOR_BINS:
        return None
    spectrum = amplitudes(waveform(spectrum[:bins], _SAMPLES) * taper(_SAMPLES, 0.04))[:bins]
    plain = _over_floor(under_hann(spectrum))
    moving = waveform(_without_fixed_tones(spectrum, plain), _SAMPLES)
    track = _along_ridges(picture(moving))

    resampler = Resampler(spectrum, _SAMPLES)
    before = np.maximum(plain, np.maximum(np.roll(plain, 1), np.roll(plain, -1)))
    track = _focus(resampler.at_equal_angles(track.turns), track, before)
    after = _prominence(resampler.at_equal_angles(track.turns), bins)
    return track if _gain(plain, after, track) >= _LEAST_GAIN else None


def _gain(before: Floats, after: Floats, track: Track) -> float:
    """Only what has grown counts: a fixed tone is blurred by the true track, and says nothing.

    A line must outgrow all that the track could have moved there, or a loud tone's blur would pass.
    """
    at = _peaks(after)
    before, after = _unscalloped(before), _unscalloped(after)
    reach = 1 + (at * np.abs(track.relative - 1).max()).astype(int)
    spans = np.clip(np.column_stack([at - reach, at + reach + 1]), 0, len(before) - 1)
    was = np.maximum.reduceat(before, spans.ravel())[::2]
    return float(np.maximum(np.log(after[at] / (was + _CHANCE_PEAK)), 0).sum())


def _unscalloped(power: Floats) -> Floats:
    """Each peak at its true height. Else a line gains by moving from between two bins onto one."""
    size = np.sqrt(power)
    below, above = np.roll(size, 1), np.roll(size, -1)
    off = np.minimum(2 * np.abs(above - below) / (below + 2 * size + above + TINY), 0.5)
    return np.where(size >= np.maximum(below, above), power * np.exp(_SCALLOP * off**2), power)


def _prominence(samples: Floats, bins: int) -> Floats:
    return _over_floor(amplitudes(samples * taper(len(samples), 1.0))[:bins])


def _over_floor(spectrum: np.ndarray) -> Floats:
    return over_floor(np.square(np.abs(spectrum)), _FLOOR_BINS)


def _peaks(ratio: Floats) -> np.ndarray:
    at = local_maxima(ratio, _LINE)
    return np.asarray(at[(at >= _LOWEST_BIN) & (at < len(ratio) - _INSTANTS)])


def _without_fixed_tones(spectrum: np.ndarray, plain: Floats) -> np.ndarray:
    """Lower to the floor each line that is as narrow as its window, and so cannot have moved.

    The lowest lines are left: they look narrow even when they move.
    """
    at = _peaks(plain)
    at = at[(plain[at] > 20) & (at > 70)]
    skirts = plain[np.add.outer(at, [-4, -3, -2, 2, 3, 4])]
    narrow = (skirts < np.outer(plain[at], [0.02, 0.02, 0.08, 0.08, 0.02, 0.02]) + 5).all(axis=1)
    near = np.add.outer(at[narrow], np.arange(-4, 5)).ravel()
    notched = spectrum.copy()
    if len(near):
        notched[near] /= np.maximum(over_floor(np.abs(spectrum), _FLOOR_BINS)[near], 1)
    return notched


@cache
def _terms(count: int) -> Floats:
    """(STEPS, count) Legendre polynomials over a frame, from the first on."""
    return np.asarray(legendre.legvander(2 * MIDDLES - 1, count)[:, 1:])


@cache
def _paths() -> tuple[np.ndarray, np.ndarray, Floats, np.ndarray]:
    """The pairs of columns that share no noise; every slope and bend; and for each of those, where
    each pair's lag lies among their correlations."""
    times = 2 * (np.arange(COLUMNS) + 1) / (COLUMNS + 1) - 1
    earlier, later = np.triu_indices(COLUMNS, 2)
    shapes = np.array(np.meshgrid(_SLOPES, _BENDS)).reshape(2, -1).T
    cells = shapes @ legendre.legvander(times, 2)[:, 1:].T / _CELL
    lags = np.rint(cells[:, later] - cells[:, earlier]).astype(int) % _PADDED
    return earlier, later, shapes, (lags + _PADDED * np.arange(len(later))).T.copy()


def _along_ridges(picture: Floats) -> Track:
    """The slope and bend along which a picture's columns agree best."""
    earlier, later, shapes, lags = _paths()
    spectra = amplitudes(picture, _PADDED)
    spectra[:, :6] = 0  # broad humps are resonances, and stay put
    correlations = np.fft.irfft(spectra[later] * spectra[earlier].conj())
    return Track.of(np.exp(_terms(2) @ shapes[correlations.take(lags).sum(axis=0).argmax()]))


@cache
def _phase_terms() -> Floats:
    """(terms, _INSTANTS): the phase that each term of the speed gives a line at bin 1."""
    times = 2 * np.arange(_INSTANTS) / _INSTANTS - 1
    integrals = legendre.legint(np.eye(len(_LIKELY_TERMS) + 1)[:, 1:])
    return np.asarray(np.pi * legendre.legval(times, integrals))


def _focus(straight: Floats, track: Track, before: Floats) -> Track:
    """Refine the track that gave `straight` from what is left of its lines' wander."""
    ratio = _prominence(straight, len(before))
    at = _peaks(ratio)
    highest = ratio[np.add.outer(at, np.arange(-6, 7))].max(axis=1, initial=0)
    at = at[(ratio[at] >= highest) & (ratio[at] > 0.7 * before[at])]
    at = at[np.argsort(-ratio[at])[:_FOLLOWED], None]
    if not len(at):
        return track
    offsets = np.fft.fftfreq(_INSTANTS, 1 / _INSTANTS)
    bands = amplitudes(straight * taper(len(straight), 0.3))[at + offsets.astype(int)]
    noise = np.square(np.abs(bands[:, :1])) / ratio[at] + TINY
    lines, phases = np.fft.ifft(bands.astype(complex)), _phase_terms()
    per_step = 2 * np.pi / _INSTANTS
    basis, prior = np.diff(phases) / per_step, np.diag(_LIKELY_TERMS**-2.0)
    shape = np.zeros(len(phases))
    for width in _WIDTHS_BINS:
        bands = np.fft.fft(lines * np.exp(-1j * at * (shape @ phases)))
        power = np.square(np.abs(bands)) * (np.abs(offsets) <= width + 1)
        centre = offsets[power.argmax(axis=1), None]
        narrow = np.fft.ifft(bands * np.exp(-0.5 * ((offsets - centre) / width) ** 2))
        steps = narrow[:, 1:] * narrow[:, :-1].conj()
        share = np.abs(steps) + TINY
        share /= share.sum(axis=1, keepdims=True)
        error = np.angle(steps * steps.sum(axis=1, keepdims=True).conj()) / (at * per_step)
        from_noise = width**3 / at**2 * noise / (power.max(axis=1, keepdims=True) + TINY)
        unexplained = 0.3 * (share * error**2).sum(axis=1, keepdims=True)
        weight = (share / (from_noise + unexplained + _LEAST_SCATTER**2)).ravel()
        # Each line's own frequency is unknown, so only the terms' changes count.
        design = (basis[:, None] - (basis @ share.T)[..., None]).reshape(len(shape), -1)
        normal = (design * weight) @ design.T + prior
        shape += np.linalg.solve(normal, design @ (weight * error.ravel()) - prior @ shape)
    # The terms are in angle, and the track in time.
    angles = (track.turns[1:] + track.turns[:-1]) / 2
    return Track.of(track.relative * np.exp(np.interp(angles, MIDDLES, _terms(len(shape)) @ shape)))
