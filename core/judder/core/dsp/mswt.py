"""The multi-scale synchrosqueezed wavelet transform (MSWT): a window of samples as an image.

For each frequency scale, a bank of Morlet wavelets gives coefficients W(scale, t). Each |W| is
moved to the row of its instantaneous frequency, Im(W'/W) (Daubechies, Lu and Wu, 2011), and
averaged over each column. Magnitudes are squeezed, not complex values, so that the average is a
plain sum over scales and times, which can be sampled sparsely:

- Each wavelet is inverted by an FFT only as long as its own bandwidth.
- Neighbouring wavelets see nearly the same signal, so each is sampled at a different offset
  within the column. Between them they cover the column, at no extra cost.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

from judder.core.dsp.signal import Floats

Indices = NDArray[np.intp]

_REACH_SIGMAS = 3.0  # a wavelet's response is down to 1 % there
_MAX_STEP_SIGMAS = 2.3  # between neighbours: a tone then reads within 5 % wherever it falls
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly over any run of neighbours
# Samples per bin of a wavelet's bandwidth. The sparse rate measures an impact to 2 %. The dense
# one, used until a column has enough, lifts white noise to a correlation of 0.95 in a fine image.
_SPARSE, _DENSE, _ENOUGH_PER_COLUMN = 0.5, 1.4, 4
_STEP_POINTS = 32768  # coefficients at once: with more, malloc hands pages back on every call
_TICKS_PER_ROW, _MAX_TICKS = 8, 1 << 18  # in the lowest row, which is the narrowest; and in all


def _sharpest_w0(fields: dict[str, Any]) -> float:
    """Twice the usual Morlet, or less where so few wavelets would leave gaps between them."""
    log_step = abs(np.log(fields["high"] / fields["low"])) / (fields["scales"] - 1)
    overlapping = _MAX_STEP_SIGMAS / max(log_step * max(fields["frequency_scales"]), 1e-9)
    return round(float(min(12.0, overlapping)), 2)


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
    high: float = Field(default=0.45, gt=0, le=0.5, description="Last row, over the sample rate")
    morlet_w0: float = Field(
        default_factory=_sharpest_w0,
        gt=0,
        description="A wavelet's centre frequency over its spread; by default, set by `scales`",
    )
    fade: float = Field(
        default=1 / 64,
        ge=0,
        le=0.5,
        description="Share of the window faded at each end, so the cut does not read as an impact",
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be below high")
        return self


def row_frequencies(params: MswtParams) -> Floats:
    """The centre of each image row, as a fraction of the sample rate."""
    return np.geomspace(params.low, params.high, params.rows)


def mswt(windows: Floats, params: MswtParams) -> Floats:
    """(B, n) samples to (B, frequency scales, rows, columns) float32 magnitudes.

    A steady tone of amplitude A puts A in its row. Each window's image depends on it alone.
    Safe to call from several threads.
    """
    count, n = windows.shape
    plan = _plan(n, params)
    centred = (windows - windows.mean(axis=1, keepdims=True)).astype(np.float32, copy=False)
    spectra = np.zeros((count, n // 2 + 1 + plan.longest), np.complex64)
    np.fft.rfft(centred * plan.fade, out=spectra[:, : n // 2 + 1])
    runs = sliding_window_view(spectra, plan.longest, axis=1)
    # A spare row at each end takes whatever falls outside the image.
    shape = (count, len(params.frequency_scales), params.rows + 2, params.columns)
    images = np.zeros(shape, np.float32)
    with np.errstate(all="ignore"):  # silence gives 0/0, and lands in a spare row
        for bank in plan.banks:
            step = max(1, _STEP_POINTS // bank.cells.size)
            for at in range(0, count, step):
                _squeeze(runs[at : at + step], bank, plan, images[at : at + step])
    return images[:, :, 1:-1]


@dataclass(frozen=True)
class _Bank:
    """Some wavelets that are all sampled m times in a window."""

    first_bins: Indices  # (wavelets,)
    filters: NDArray[np.complex64]  # (2, 1, wavelets, bins): the response, and it times ticks
    cells: Indices  # (wavelets, m): where each sample lands in a flat image, before its row
    shares: Floats  # (wavelets, m): one over the wavelet's number of samples in that column


@dataclass(frozen=True)
class _Plan:
    fade: Floats  # (n,)
    banks: list[_Bank]
    longest: int
    row_starts: Indices  # where the row begins in a flat image, for each tick of frequency


def _squeeze(runs: NDArray[np.complex64], bank: _Bank, plan: _Plan, images: Floats) -> None:
    """Add one bank's coefficients to `images`. `runs[b, k]` is spectrum b from bin k on."""
    m, span = bank.cells.shape[1], bank.filters.shape[-1]
    both = np.zeros((2, len(runs), len(bank.cells), max(m, span)), np.complex64)
    np.multiply(runs[:, bank.first_bins, :span], bank.filters, out=both[..., :span])
    if span > m:  # folding the spectrum is exact subsampling in time
        both[..., : span - m] += both[..., m:]
    w, dw = np.fft.ifft(both[..., :m], out=both[..., :m])
    magnitude = np.abs(w)
    dw *= np.conjugate(w, out=w)
    ticks = np.square(magnitude)
    np.divide(dw.real, ticks, out=ticks)
    cells = plan.row_starts.take(ticks.astype(np.int32), mode="clip")
    cells += bank.cells
    magnitude *= bank.shares
    for image, where, amount in zip(images, cells, magnitude, strict=True):
        np.add.at(image.ravel(), where.ravel(), amount.ravel())


@lru_cache(maxsize=8)
def _plan(n: int, params: MswtParams) -> _Plan:
    to_nearer_end = np.minimum(np.arange(n), np.arange(n)[::-1]) + 0.5
    fade = np.sin(np.pi / 2 * to_nearer_end / np.maximum(to_nearer_end, params.fade * n)) ** 2
    half_row = (params.high / params.low) ** (0.5 / (params.rows - 1))
    edges = np.geomspace(params.low / half_row, params.high * half_row, params.rows + 1)
    # Frequencies are counted in ticks, so that a table does the work of a logarithm.
    tick = max((edges[1] - edges[0]) / _TICKS_PER_ROW, edges[-1] / _MAX_TICKS)
    rows = np.searchsorted(edges, np.arange(0.5, edges[-1] / tick + 1) * tick)
    rows[0] = 0
    banks = _banks(n, params, tick)
    longest = max(bank.filters.shape[-1] for bank in banks)
    return _Plan(fade.astype(np.float32), banks, longest, rows * params.columns)


def _banks(n: int, params: MswtParams, tick: float) -> list[_Bank]:
    image, scale = np.indices((len(params.frequency_scales), params.scales)).reshape(2, -1, 1)
    centre = n * np.geomspace(params.low, params.high, params.scales)[scale]  # in FFT bins
    w0 = params.morlet_w0 * np.array(params.frequency_scales)[image]
    sigma = centre / w0
    top = (n - 1) // 2
    first = np.ceil(centre - _REACH_SIGMAS * sigma).clip(1, top).astype(np.intp)
    last = np.floor(centre + _REACH_SIGMAS * sigma).clip(first, top)
    bandwidth = (last - first + 1).ravel()
    wanted = np.clip(_ENOUGH_PER_COLUMN * params.columns, _SPARSE * bandwidth, _DENSE * bandwidth)
    lengths = 2 ** np.ceil(np.log2(np.maximum(wanted, params.columns))).astype(int)
    # The wavelets' responses to a tone add up to its amplitude.
    log_step = np.log(params.high / params.low) / (params.scales - 1)
    gain = 2 / n * log_step * w0 / np.sqrt(2 * np.pi)

    banks = []
    for m in np.unique(lengths):
        alike = np.flatnonzero(lengths == m)
        alike = alike[np.argsort(bandwidth[alike], kind="stable")]
        for i in np.array_split(alike, min(len(alike), -(-len(alike) * m // _STEP_POINTS))):
            bins = first[i] + np.arange(bandwidth[i].max())
            response = np.exp(-0.5 * ((bins - centre[i]) / sigma[i]) ** 2) * (bins <= last[i])
            start = np.floor(scale[i] * _GOLDEN % 1 * n / m)  # in samples
            shifted = m * gain[i] * response * np.exp(2j * np.pi * bins * start / n)
            filters = np.stack([shifted, shifted * bins / n / tick])[:, None].astype(np.complex64)
            columns = ((start + np.arange(m) * n / m + 0.5) * params.columns // n).astype(np.intp)
            columns %= params.columns
            pairs = np.arange(len(i))[:, None] * params.columns + columns
            shares = (1 / np.bincount(pairs.ravel()))[pairs].astype(np.float32)
            cells = image[i] * (params.rows + 2) * params.columns + columns
            banks.append(_Bank(first[i].ravel(), filters, cells, shares))
    return banks
