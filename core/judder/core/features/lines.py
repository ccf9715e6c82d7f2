"""Reading defect lines and shaft harmonics off the spectra, as an analyst does with cursors."""

import numpy as np

from judder.core.dsp.envelope import BANDS_HZ, Envelopes
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum, decibels
from judder.core.machine.bearings import Orders
from judder.core.speed.harmonics import Speed

FAMILIES = ("outer_race", "inner_race", "ball", "cage", "shaft")
FAMILY_NAMES = ("BPFO", "BPFI", "2xBSF", "FTF", "shaft speed")
SHAFT_ORDERS = np.concatenate([[0.5, 1, 1.5, 2, 2.5, 3, 3.5], np.arange(4, 11)])

# The last axis of `defect_lines`. Strengths are log((2 + ratio) / 3): 0 for noise, and 1 at 8 dB.
SHARP, BROAD, SLIP, SPIKINESS = range(4)
HARMONICS = slice(4, 9)
HUMPS = slice(9, 13)
SIDEBANDS = slice(13, 25)
NEAR_SHAFT = slice(25, 28)
READINGS = 28
NOISE_STRENGTH = 0.4  # what the search for slip finds in a band that has no line

_SLIP = 0.015  # searched freely; beyond it, a line pays for its distance
_SEARCH = 0.045  # slip, and what may be left of a wrong speed
_HUMP = 0.012  # half-width of the hump that slipping rollers leave, as a share of its frequency
_CELL = 4  # bins: humps are measured no finer than this
_NOISE_PEAK = 0.5  # the strength of the highest of a few bins of noise
_COMB = np.array([0.31, 0.27, 0.23, 0.19], np.float32)  # jitter blurs the higher harmonics


def family_orders(orders: Orders) -> tuple[float, ...]:
    return (orders.bpfo, orders.bpfi, 2 * orders.bsf, orders.ftf, 1.0)


def defect_lines(envelopes: Envelopes, speed: Speed, orders: Orders | None) -> Floats:
    """(2, BANDS_HZ, FAMILIES, READINGS); NaN in bands that the sample rate does not reach.

    Without geometry, only the shaft's family is read.
    """
    turn = speed.shaft_hz / envelopes.bin_hz  # bins per order
    bases = family_orders(orders) if orders else (0, 0, 0, 0, 1.0)
    needed = min(int(turn * (5 * max(bases) * (1 + _SEARCH) + 3)) + 4, envelopes.ratio.shape[-1])
    cursor = _Cursor(envelopes.ratio[..., :needed].reshape(-1, needed), turn, orders)
    lines = np.zeros((cursor.bands, len(FAMILIES), READINGS), np.float32)
    lines[:, -1] = cursor.read(turn, 0.004 if speed.certainty >= 1 else _SEARCH, shaft=True)
    for i, order in enumerate(bases[:-1] if orders else ()):
        lines[:, i] = cursor.read(order * turn, _SEARCH)
    lines[..., SPIKINESS] = envelopes.spikiness.reshape(-1, 1)
    every_band = np.full((2, len(BANDS_HZ), *lines.shape[1:]), np.nan, np.float32)
    every_band[:, envelopes.bands] = lines.reshape(2, -1, *lines.shape[1:])
    return every_band


def _without_shaft_comb(strengths: Floats, turn: float) -> Floats:
    """Lower each shaft harmonic in (bins, bands) by as much as its neighbours stand out.

    A comb at every multiple of shaft speed then vanishes, while a defect line that happens to lie
    on one multiple keeps its height.
    """
    centres = np.rint(np.arange(1, (len(strengths) - 3) / turn) * turn).astype(int)
    if len(centres) < 3:
        return strengths
    teeth = centres[:, None] + (np.arange(-2, 3) if turn > 24 else np.arange(-1, 2))
    found = strengths[teeth]
    heights = found.max(axis=1)
    padded = np.concatenate([heights[:1], heights, heights[-2:-1]])
    comb = np.maximum(np.maximum(padded[:-2], padded[2:]) - _NOISE_PEAK, 0)
    cleaned = strengths.copy()
    cleaned[teeth] = np.maximum(found - comb[:, None], np.minimum(found, 0))
    return cleaned


class _Cursor:
    """Finds and reads one family of lines in every band of a (bands, bins) envelope spectrum."""

    def __init__(self, ratio: Floats, turn: float, orders: Orders | None) -> None:
        self.bands, bins = ratio.shape
        # (bins, bands), so that one look-up reads a line in every band. Beyond the end is noise.
        cells = bins // _CELL + 2
        self._raw = np.zeros((cells * _CELL, self.bands), np.float32)
        np.log((ratio.T + 2) * np.float32(1 / 3), out=self._raw[:bins])
        self._clean = _without_shaft_comb(self._raw, turn)
        self._total = np.cumsum(sum(self._clean[i::_CELL] for i in range(_CELL)), axis=0)
        cage = turn * (orders.ftf if orders else 0.4)
        self._turn = turn
        self._spacings = np.multiply.outer([turn, 2 * turn, cage, 2 * cage], [-1, 1]).ravel()

    def read(self, base: float, search: float, shaft: bool = False) -> Floats:
        """(bands, READINGS) of the family whose first line is near bin `base`."""
        steps = min(int(search * base * 4) + 1, 80)
        slips = np.arange(-steps, steps + 1) * (search / steps)
        at: Floats = np.outer(np.arange(1, 5), base * (1 + slips))
        toll = (1 - 8 * np.maximum(np.abs(slips) - _SLIP, 0)).astype(np.float32)[:, None]
        searched = self._raw if shaft else self._clean
        sharp = np.einsum("h,hsb->sb", _COMB, searched.take((at + 0.5).astype(int), 0, mode="clip"))
        low, high, bins = self._hump(at[:, ::4])
        humps = (self._total[high] - self._total[low]) / bins[..., None]
        # Averaging a hump lowers its noise as well as its height.
        broad = np.einsum("h,hsb->sb", 2 * _COMB, humps) * toll[::4]
        sharp *= toll

        found = np.empty((self.bands, READINGS), np.float32)
        found[:, SHARP], found[:, BROAD] = sharp.max(axis=0), broad.max(axis=0)
        best = np.where(found[:, SHARP] >= found[:, BROAD], sharp.argmax(0), 4 * broad.argmax(0))
        found[:, SLIP] = slips[best]
        band = np.arange(self.bands)[:, None]
        lines: Floats = np.outer(base * (1 + slips[best]), np.arange(1, 6))
        beside = np.abs(lines[:, :3, None] + self._spacings).reshape(self.bands, -1)
        below = np.minimum(np.hstack([lines, beside]).astype(int), len(self._raw) - 2)
        heights = np.maximum(self._raw[below, band], self._raw[below + 1, band])
        found[:, HARMONICS] = heights[:, :5]
        found[:, SIDEBANDS] = (heights[:, 5::2] + heights[:, 6::2]) / 2
        low, high, bins = self._hump(lines[:, :4])
        found[:, HUMPS] = (self._total[high, band] - self._total[low, band]) / bins
        off_shaft = np.abs(lines[:, :3] - self._turn * np.rint(lines[:, :3] / self._turn))
        found[:, NEAR_SHAFT] = np.exp(-off_shaft / 2)
        return found

    def _hump(self, at: Floats) -> tuple[np.ndarray, np.ndarray, Floats]:
        """The cells of the running total that enclose each hump, and its width in bins."""
        cells = np.maximum(np.rint(2 * _HUMP * at / _CELL), 2)
        low = np.maximum(at / _CELL - cells / 2 - 0.4, 0).astype(int)
        last = len(self._total) - 1
        high = np.minimum(low + cells.astype(int), last)
        return np.minimum(low, last), high, (cells * _CELL).astype(np.float32)


def shaft_lines(spectrum: Spectrum, speed: Speed) -> Floats:
    """(2, SHAFT_ORDERS): each harmonic's velocity in dB re 1 mm/s, and its dB over the floor."""
    velocity = spectrum.velocity_power(
        (SHAFT_ORDERS[-1] + 2) * speed.shaft_hz + 4 * spectrum.bin_hz
    )
    slack = 0.003 if speed.certainty >= 1 else 0.03
    found = np.zeros((2, len(SHAFT_ORDERS)))
    for i, at in enumerate(SHAFT_ORDERS * speed.shaft_hz / spectrum.bin_hz):
        low, high = max(round(at * (1 - slack)), 1), round(at * (1 + slack)) + 1
        if high + 1 < len(velocity):
            peak = low + int(velocity[low : max(high, low + 1)].argmax())
            found[:, i] = velocity[peak - 1 : peak + 2].sum(), spectrum.prominence[peak]
    return np.maximum(decibels(found), [[-70], [0]])


def strength(lines: Floats) -> Floats:
    """Of each family in `defect_lines`, whether its lines are sharp or smeared."""
    return np.asarray(np.maximum(lines[..., SHARP], lines[..., BROAD]))


def strength_db(value: float) -> float:
    """A strength as dB over the floor."""
    return float(decibels(np.maximum(3 * np.exp(value) - 2, 1)))
