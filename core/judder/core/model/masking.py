"""Knowing a site's example again under broadband noise that it was recorded without.

Noise fills the valleys of the floor, which is most of what a signature describes. The peaks of the
MSWT's energy still stand above it, so each example is buried in as much noise as the query has,
and then compared by its outline: the energy of each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from judder.core.dsp.mswt import row_frequencies
from judder.core.dsp.signal import Floats
from judder.core.model.frontend import FrontEnd
from judder.core.model.prototypes import Neighbour

_LEAST_ROWS = 16  # shorter outlines match by chance; the built-in model has these from 6 kHz up
_FLOOR = 0.04  # the quantile of the rows that stands for their floor: about the second lowest
_POWER = 0.2  # near a log, so that the loudest resonance, which changes with load, does not decide
_RADIUS, _LEAD = 0.5, 0.75  # a correlation of 0.87, and clearly nearer than any other label
# How far the floor has risen against the whole. Load and speed seldom lift it by the first, and
# hardly ever by the second, beyond which a signature goes to whichever example is flattest.
_NOISY_DB, _BURIED_DB = 3.0, 9.0
_WHITE_WINDOWS = 64
_TINY = 1e-12


@dataclass(frozen=True)
class Masked:
    """What a query that is noisier than its examples sounds like."""

    match: Neighbour | None
    buried: bool
    """There is too much noise to trust a signature."""


def outline(windows: Floats, images: Floats) -> Floats:
    """(scales * rows,): the windows' variance, shared out as the energy of their images is.

    `images` is (windows, scales, rows, columns) of log pixels.
    """
    energies = np.square(np.expm1(images)).mean(axis=(0, 3)).ravel() + _TINY
    return np.asarray(energies * (windows.var(axis=-1).mean() / energies.sum()))


def through_noise(
    query: Floats, examples: Floats, labels: Sequence[str], front_end: FrontEnd, top_hz: float
) -> Masked | None:
    """From the outlines of a query and of each example. None if the query is no noisier."""
    assert front_end.mswt
    heard = row_frequencies(front_end.mswt) * front_end.rate_hz <= top_hz
    if heard.sum() < _LEAST_ROWS:
        return None
    whitened = np.vstack([query, examples]) / _white(front_end)
    rows = whitened.reshape(len(whitened), -1, len(heard)).mean(axis=1)[:, heard] + _TINY**2
    rows /= rows.mean(axis=1, keepdims=True)
    floors = np.quantile(rows, _FLOOR, axis=1)
    added = np.maximum(floors[0] - floors, 0) / max(1 - floors[0], 0.02)
    shapes = (rows + added[:, None]) ** _POWER
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + _TINY
    distances = np.linalg.norm(shapes[1:] - shapes[0], axis=1)
    best = int(distances.argmin())
    rise_db = 10 * np.log10(floors[0] / floors[1 + best])
    if rise_db < _NOISY_DB or query.sum() < examples[best].sum():  # noise only ever adds
        return None
    rival = distances[np.array(labels) != labels[best]].min(initial=np.inf)
    share = float(distances[best] / max(min(_RADIUS, _LEAD * rival), _TINY))
    return Masked(Neighbour(labels[best], share) if share < 1 else None, rise_db > _BURIED_DB)


@cache
def _white(front_end: FrontEnd) -> Floats:
    """The outline of white noise, which rises with the rows' width."""
    noise = np.random.default_rng(0).standard_normal((_WHITE_WINDOWS, 1, front_end.window))
    return outline(noise, front_end.features(noise)[:, 0])
