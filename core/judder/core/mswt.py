"""The multi-scale synchrosqueezed wavelet transform (MSWT): a window of samples as an image."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from judder.core.signal import Floats

_REACH_SIGMAS = 3.0
_OVERSAMPLE = 1.0


class MswtParams(BaseModel):
    """The transform's settings. They travel in the model file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    rows: int = Field(default=224, ge=2, le=1024, description="Frequency rows, the lowest first")
    columns: int = Field(default=224, ge=1, le=1024, description="Equal steps of time")
    scales: int = Field(default=224, ge=2, le=1024, description="Wavelets in each transform")
    frequency_scales: tuple[Annotated[float, Field(gt=0)], ...] = Field(
        default=(0.5, 1.0, 2.0),
        min_length=1,
        max_length=8,
        description="One image each: multiples of `morlet_w0`. Higher is sharper in frequency",
    )
    low: float = Field(default=0.005, gt=0, description="First row, over the sample rate")
    high: float = Field(default=0.45, le=0.5, description="Last row, over the sample rate")
    morlet_w0: float = Field(default=8.0, gt=0, description="Centre frequency over bandwidth")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


def row_frequencies(params: MswtParams) -> Floats:
    """The centre of each image row, as a fraction of the sample rate."""
    return np.geomspace(params.low, params.high, params.rows)


@dataclass(frozen=True)
class _Bank:
    bins: NDArray[np.intp]
    filters: NDArray[np.complex64]
    first: Floats
    cells: NDArray[np.intp]


@lru_cache(maxsize=8)
def _plan(n: int, p: MswtParams) -> list[_Bank]:
    centres = np.tile(np.geomspace(p.low, p.high, p.scales) * n, len(p.frequency_scales))
    image = np.repeat(np.arange(len(p.frequency_scales)), p.scales)
    w0 = p.morlet_w0 * np.array(p.frequency_scales)[image]
    sigma = centres / w0
    first = np.maximum(1, np.floor(centres - _REACH_SIGMAS * sigma)).astype(np.intp)
    last = np.minimum((n - 1) // 2, np.ceil(centres + _REACH_SIGMAS * sigma))
    per_column = np.maximum(1, np.ceil(_OVERSAMPLE * (last - first + 1) / p.columns)).astype(int)
    gain = 2 / n * np.log(p.high / p.low) / (p.scales - 1) * w0 / np.sqrt(2 * np.pi)
    banks = []
    for k in np.unique(per_column):
        i = np.flatnonzero(per_column == k)[:, None]
        m = k * p.columns
        bins = first[i] + np.arange(m)
        psi = gain[i] * np.exp(-0.5 * ((bins - centres[i]) / sigma[i]) ** 2) * (bins <= last[i])
        psi = psi * np.exp(2j * np.pi * bins * (0.5 / m - 0.5 / n)) * m / k
        cells = image[i] * (p.rows + 2) * p.columns + np.arange(m) // k
        filters = np.stack([psi, psi * bins / n]).astype(np.complex64)
        banks.append(_Bank(np.minimum(bins, n // 2), filters, first[i], cells))
    return banks


def mswt(windows: Floats, params: MswtParams) -> Floats:
    """(B, n) samples to (B, frequency scales, rows, columns) float32 magnitudes."""
    p = params
    out = np.zeros((len(windows), len(p.frequency_scales), p.rows + 2, p.columns), np.float32)
    per_log = np.float32((p.rows - 1) / np.log(p.high / p.low))
    offset = np.float32(1.5 - np.log(p.low) * per_log)
    spectra = np.fft.rfft(windows.astype(np.float32, copy=False))
    with np.errstate(all="ignore"):
        for spectrum, image in zip(spectra, out, strict=True):
            for bank in _plan(windows.shape[1], p):
                w, dw = np.fft.ifft(spectrum[bank.bins] * bank.filters)
                size = np.abs(w)
                row = np.log((dw * w.conj()).real / (size * size)) * per_log + offset
                cells = np.fmin(np.fmax(row, 0), p.rows + 1).astype(np.intp) * p.columns
                np.add.at(image.reshape(-1), (cells + bank.cells).ravel(), size.ravel())
    return out[:, :, 1:-1]
