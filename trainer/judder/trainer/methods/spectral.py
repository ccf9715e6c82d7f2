"""judder's own recipe, and the plain spectrum baseline that it has to beat."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from judder.core.dsp.signal import Floats
from judder.core.model.frontend import SPECTRUM_BANDS, FrontEnd
from judder.trainer.augment import add_random_noise, recolour
from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.spectral import SpectralEncoder
from judder.trainer.loop import Run, Stage, cosine
from judder.trainer.options import Options
from judder.trainer.trained import Trained
from judder.trainer.windows import Windows

_STEPS, _BATCH = 600, 32
_LEARNING_RATE = 3e-3
_COLOUR_KNOTS = 24  # enough to move each resonance by itself


def train(data: Windows, options: Options, run: Run) -> Trained:
    """Learn to undo white noise, and to leave a clean spectrum alone, even one never seen.

    It reads no label. Training on labels fitted the one load in the data and lost the others.
    """
    front_end = _front_end("waveform", data)
    encoder = SpectralEncoder(front_end.sensors)

    def described(windows: Floats) -> Tensor:
        return encoder.describe(run.tensor(front_end.features(windows)).flatten(0, 1))

    def loss(rng: np.random.Generator) -> Tensor:
        windows = data.samples[rng.integers(len(data), size=_BATCH)]
        clean, other = described(windows), described(recolour(windows, rng, _COLOUR_KNOTS))
        found = encoder.correct(
            torch.cat([described(add_random_noise(windows, rng)), clean, other])
        )
        # Unsquared, so that a small change to a clean spectrum still costs enough to be dropped.
        return torch.dist(found, torch.cat([clean, clean, other]), 1) / found.numel()

    run.train(Stage("denoising", _STEPS, _LEARNING_RATE, decay=cosine), encoder, loss)
    return Trained(encoder, front_end)


class _Flatten(Encoder):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def forward(self, features: Tensor) -> Tensor:
        return features.flatten(1)


def spectrum_baseline(data: Windows, options: Options, run: Run) -> Trained:
    """Log power in 64 equal bands, less its mean. Nothing is learned."""
    front_end = _front_end("spectrum", data)
    return Trained(_Flatten(front_end.sensors * SPECTRUM_BANDS), front_end)


def _front_end(kind: Literal["waveform", "spectrum"], data: Windows) -> FrontEnd:
    _, sensors, window = data.samples.shape
    return FrontEnd(kind=kind, rate_hz=data.rate_hz, window=window, sensors=sensors)
