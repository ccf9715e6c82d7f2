"""A log spectrum and the impulsiveness of its bands, with a small learned correction."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.core.model.frontend import SPECTRUM_TOP
from judder.trainer.encoders.base import Encoder

_SPECTRUM_SEGMENT = 256  # fine enough to part resonances, coarse enough to hold at another speed
_IMPULSE_SEGMENT = 64  # 5 ms: shorter than the gap between most impacts
_FLOOR = 1e-6  # 60 dB under the window's power
_HIDDEN = 256


class _Spectrogram(nn.Module):
    """(B, n) to power, (B, segments, bands). As a matrix product: the runtime's own DFT is slow."""

    basis: Tensor

    def __init__(self, segment: int) -> None:
        super().__init__()
        self.segment, self.bands = segment, int(SPECTRUM_TOP * segment)
        taper = torch.hann_window(segment)
        waves = torch.fft.rfft(torch.diag(taper / taper.norm()))[:, 1 : self.bands + 1]
        self.register_buffer("basis", torch.cat([waves.real, waves.imag], 1), persistent=False)

    def forward(self, waveforms: Tensor) -> Tensor:
        quarters = waveforms.reshape(waveforms.shape[0], -1, self.segment // 4)
        segments = torch.cat([quarters[:, i : (i - 3) or None] for i in range(4)], -1)
        squares = (segments @ self.basis).square()
        return squares[..., : self.bands] + squares[..., self.bands :] + _FLOOR


class SpectralEncoder(Encoder):
    """(B, sensors, window) to one part for each sensor. Untrained, it already compares spectra."""

    weights: Tensor

    def __init__(self, sensors: int = 1) -> None:
        super().__init__()
        self.slow, self.fast = _Spectrogram(_SPECTRUM_SEGMENT), _Spectrogram(_IMPULSE_SEGMENT)
        # The lowest bands are crowded with tones that move with speed and load, so they count less.
        weights = torch.linspace(0, 2, self.slow.bands + 1)[1:].clamp(max=1).sqrt()
        self.register_buffer("weights", weights, persistent=False)
        self.sensors, self.width = sensors, self.slow.bands + self.fast.bands
        self.size = sensors * self.width
        self.hidden, self.correction = (
            nn.Linear(self.width, _HIDDEN),
            nn.Linear(_HIDDEN, self.width),
        )
        self.gate = nn.Linear(_HIDDEN, 1)
        nn.init.zeros_(self.correction.weight)
        nn.init.zeros_(self.correction.bias)

    @property
    def views(self) -> dict[str, slice]:
        own = {"sensor0": slice(0, self.width), "sensor1": slice(self.width, self.size)}
        return super().views | (own if self.sensors == 2 else {})

    def forward(self, features: Tensor) -> Tensor:
        return self.correct(self.describe(features.flatten(0, 1))).reshape(-1, self.size)

    def describe(self, waveforms: Tensor) -> Tensor:
        """(B, n) to (B, width), with nothing learned."""
        # The mean of the log, unlike the log of the mean, hardly depends on how many impacts a
        # window happens to catch. The gap between the two measures those impacts.
        spectrum, power = self.slow(waveforms).log().mean(1), self.fast(waveforms)
        impulsiveness = power.mean(1).log() - power.log().mean(1)
        shape = (spectrum - spectrum.mean(1, keepdim=True)) * self.weights
        return torch.cat([shape, impulsiveness], 1)

    def correct(self, described: Tensor) -> Tensor:
        """(B, width) to the same, as it would be without added noise."""
        hidden = functional.relu(self.hidden(described))
        corrected: Tensor = described + self.gate(hidden).sigmoid() * self.correction(hidden)
        return corrected
