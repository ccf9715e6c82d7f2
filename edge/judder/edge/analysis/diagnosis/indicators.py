"""Each component's indicators in dB over the baseline, for trends. They name nothing."""

from dataclasses import replace

import numpy as np

from judder.core.dsp.spectra import decibels
from judder.core.features.cursor import SPEED_ERROR
from judder.core.features.orders import ENVELOPE_CELLS, Contrast, cell
from judder.core.features.peaks import line_reach
from judder.core.machine.faults import ELEMENTS
from judder.core.machine.train import Train

_HARMONICS = np.arange(1, 4)


class Indicators:
    """Of the parts on a point's own shaft, and on shafts that have no point nearer."""

    def __init__(self, train: Train, point: str) -> None:
        own = [
            forcing for forcing in train.forcings(point) if train.is_nearest(point, forcing.shaft)
        ]
        twice = [replace(f, name="2x", order=2 * f.order) for f in own if f.kind == "shaft"]
        self._tones = [forcing for forcing in own if forcing.kind not in ELEMENTS] + twice
        self._elements = [forcing for forcing in own if forcing.kind in ELEMENTS]
        self._keys = [(f.component, f.name) for f in (*self._tones, *self._elements)]

    def read(self, contrast: Contrast) -> dict[tuple[str, str], float]:
        """By component and name."""
        if contrast.typical is None:
            return {}
        error, levels = SPEED_ERROR[contrast.certain], []
        slacks = np.array([forcing.slack + error for forcing in self._tones])
        spans = np.array([[1 - f.slack - error, 1 + f.slack + error] for f in self._elements])
        rates = np.multiply.outer([forcing.order for forcing in self._elements], _HARMONICS)
        cells = cell(rates[..., None] * spans.reshape(-1, 1, 2)) + np.array([0, 1])
        cells = np.minimum(cells.ravel(), ENVELOPE_CELLS - 1)
        for spectra in (contrast.now, contrast.typical):
            orders = np.array([f.hz(spectra.shaft_hz) for f in self._tones]) / spectra.shaft_hz
            reach = line_reach(orders, contrast.now.resolution) + slacks * orders
            level = spectra.power_between(orders - reach, orders + reach)
            if self._elements:
                peaks = np.fmax.reduce(
                    np.maximum.reduceat(spectra.envelopes, cells, axis=1)[:, ::2]
                )
                level = np.concatenate([level, peaks.reshape(rates.shape).mean(axis=1)])
            levels.append(decibels(level))
        return dict(zip(self._keys, (levels[0] - levels[1]).tolist(), strict=True))
