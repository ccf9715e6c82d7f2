"""The MSWT of a few turns, beside the baseline's, as PNGs on one scale of colour."""

import base64
import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from judder.core.dsp.mswt import MswtParams, mswt
from judder.core.dsp.signal import Floats, resample
from judder.core.dsp.spectra import decibels
from judder.edge.web.plots.study import Side, Study

RANGE_DB = 40
_PARAMS = MswtParams(rows=96, columns=320, scales=160, low=0.01, morlet_w0=5.0)  # sharp in time
_WINDOWS = (2048, 8192)  # few, since each length has a plan of its own to keep in memory
_LEAST_TURNS = 3
_TICKS_HZ = (2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000, 50_000)
# From near black through blue and red to pale yellow: lightness rises all the way.
_RAMP = np.array([(8, 10, 28), (38, 38, 110), (140, 45, 125), (235, 105, 60), (255, 245, 180)])
_STOPS = np.linspace(0, 255, len(_RAMP))
PALETTE = np.column_stack([np.interp(range(256), _STOPS, hue) for hue in _RAMP.T]).astype(np.uint8)


@dataclass(frozen=True)
class Pictures:
    images: dict[str, str]
    """By name, each a data URL."""
    duration_ms: float
    ticks: dict[int, float]
    """How far down each frequency in Hz lies, from 0 to 1."""


def pictures(study: Study) -> Pictures | None:
    """None if the record is shorter than one window."""
    frame = study.now
    wanted = _LEAST_TURNS * frame.rate_hz / study.shaft_hz if study.shaft_hz else 0
    fitting = [n for n in _WINDOWS if n <= frame.frames.shape[1]]
    if not fitting:
        return None
    length = next((n for n in fitting if n >= wanted), fitting[-1])
    sides = {"this record": study.now, "baseline": study.before}
    windows = {name: _middle(side, frame.rate_hz, length) for name, side in sides.items() if side}
    windows = {name: window for name, window in windows.items() if len(window) == length}
    levels = decibels(np.square(mswt(np.stack(list(windows.values())), _PARAMS).mean(axis=1)))
    shades = np.clip(1 + (levels - np.percentile(levels, 99.95)) / RANGE_DB, 0, 1)
    shades *= levels > levels.min()  # silence is black, not the top of its own scale
    low_hz, high_hz = _PARAMS.low * frame.rate_hz, _PARAMS.high * frame.rate_hz
    downs = {hz: float(np.log(high_hz / hz) / np.log(high_hz / low_hz)) for hz in _TICKS_HZ}
    return Pictures(
        dict(zip(windows, map(_data_url, shades), strict=True)),
        1000 * length / frame.rate_hz,
        {hz: down for hz, down in downs.items() if 0 <= down <= 1},
    )


def _middle(side: Side, rate_hz: float, length: int) -> Floats:
    [samples] = resample(side.frames[-1:], side.rate_hz, rate_hz)
    return np.asarray(samples[max(len(samples) - length, 0) // 2 :][:length])


def _data_url(shades: Floats) -> str:
    """Of (rows, columns) from 0 to 1, with the first row at the bottom."""
    image, png = Image.fromarray((255 * shades[::-1]).astype(np.uint8)), io.BytesIO()
    image.putpalette(PALETTE.tobytes())
    image.save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
