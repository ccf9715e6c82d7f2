"""What turns windows of signal into a model's input, on the device and in the trainer alike."""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from judder.core.dsp.mswt import MswtParams, mswt
from judder.core.dsp.signal import Floats, Signal, covering_windows, resample

SPECTRUM_BANDS = 64
SPECTRUM_TOP = 0.4  # of the sample rate: above it, anti-alias filters differ between recorders
_IMAGE_KNEE = 0.05  # of an image's mean: weaker pixels stay near zero, stronger ones go by log
_TINY = 1e-12

Pixels = Literal["log", "energy"]
"""An MSWT image's scale. The log shows weak bands; energy hides them, and added noise with them."""


class FrontEnd(BaseModel):
    """The front end's parameters. They travel in the model file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["waveform", "spectrum", "mswt"]
    rate_hz: float = Field(gt=0)
    window: int = Field(ge=128)
    sensors: Literal[1, 2] = 1
    mswt: MswtParams | None = None
    pixels: Pixels = "log"
    evidence: bool = False
    """The model also takes the signature of the whole frame, and names textbook faults."""

    @model_validator(mode="after")
    def _image_has_parameters(self) -> Self:
        if (self.kind == "mswt") != (self.mswt is not None):
            raise ValueError("MSWT parameters go with the kind mswt, and only with it")
        return self

    @property
    def window_s(self) -> float:
        return self.window / self.rate_hz

    def windows(self, signal: Signal) -> Floats:
        """A frame at any rate to windows that cover it: (windows, channels, window)."""
        return covering_windows(resample(signal.samples, signal.rate_hz, self.rate_hz), self.window)

    def features(self, windows: Floats) -> Floats:
        """(B, sensors, window) to float32 (B, sensors, ...), whatever the gain and offset.

        The last axes are (window,), (SPECTRUM_BANDS,) or (3, rows, columns), by kind.
        """
        centred = windows - windows.mean(axis=-1, keepdims=True)
        unit = (centred / (centred.std(axis=-1, keepdims=True) + _TINY)).astype(np.float32)
        if self.mswt is not None:
            images = self.images(unit.reshape(-1, self.window), self.mswt)
            return _scaled(images, self.pixels).reshape(*windows.shape[:2], *images.shape[1:])
        if self.kind == "spectrum":
            log_power = np.log(equal_band_power(unit) + _TINY)
            return np.asarray(log_power - log_power.mean(axis=-1, keepdims=True), np.float32)
        return np.asarray(unit)

    def images(self, windows: Floats, params: MswtParams) -> Floats:
        """(B, window) to (B, 3, rows, columns) magnitudes. An ablation puts others here."""
        return mswt(windows, params)


def _scaled(images: Floats, pixels: Pixels) -> Floats:
    """(B, 3, rows, columns) magnitudes, in place."""
    if pixels == "energy":
        images /= images.max(axis=(1, 2, 3), keepdims=True) + _TINY
        return np.square(images, out=images)
    images /= _IMAGE_KNEE * images.mean(axis=(1, 2, 3), keepdims=True) + _TINY
    images += 1  # and then log, which is a third faster than numpy's log1p
    return np.log(images, out=images)


def equal_band_power(samples: Floats) -> Floats:
    """(..., n) to the mean-square value in equal bands, (..., SPECTRUM_BANDS)."""
    n = samples.shape[-1]
    taper = np.hanning(n)
    power = np.abs(np.fft.rfft(samples * taper)) ** 2 * (2 / (n * np.sum(taper**2)))
    edges = np.linspace(1, SPECTRUM_TOP * n + 1, SPECTRUM_BANDS + 1).astype(int)
    return np.add.reduceat(power[..., : edges[-1]], edges[:-1], axis=-1)
