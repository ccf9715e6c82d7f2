"""Scan-Net's embedding with each image's mean spectrum beside it."""

import torch
from torch import Tensor

from judder.core.dsp.mswt import row_frequencies
from judder.core.model.frontend import FrontEnd
from judder.trainer.encoders.base import Encoder

# The network's spread as a share of the spectra's. At 1, it costs names at other loads.
_NETWORK_SHARE = 0.3
_ENERGY_FLOOR = 1e-6  # 60 dB under the brightest pixel


class WithSpectra(Encoder):
    """A classifier keeps only what parts its labels at the loads that it saw, perhaps one tone.
    A prototype must also hold at other loads and for new labels, and the whole spectrum does.

    With two sensors the embedding is: sensor 0's part, its spectrum, the fused part, sensor 1's
    spectrum, its part. So each view is one run of it.
    """

    gains: Tensor
    weights: Tensor

    def __init__(self, network: Encoder, front_end: FrontEnd, sample: Tensor) -> None:
        """`sample` holds features of every label, on which the parts are balanced."""
        super().__init__()
        self.network, self._pixels, params = network.eval(), front_end.pixels, front_end.mswt
        assert params
        # Each hertz counts alike, or the narrow low rows, full of tones that move, would decide.
        widths = torch.tensor(row_frequencies(params) / params.high).to(sample)
        self.register_buffer("weights", widths.sqrt())
        with torch.no_grad():
            embedding, spectra = network(sample), self._spectra(sample)
        spreads = [_spread(embedding[:, part]) for part in network.views.values()]
        self.register_buffer("gains", _NETWORK_SHARE * _spread(spectra) / torch.stack(spreads))
        self._own, self._rows = network.views["main"].stop, spectra.shape[-1]
        self.size = network.size + spectra[0].numel()

    @property
    def views(self) -> dict[str, slice]:
        if len(self.network.views) == 1:
            return super().views
        branch = self._own + self._rows
        return {
            "main": slice(self._own, self.size - self._own),
            "sensor0": slice(0, branch),
            "sensor1": slice(self.size - branch, self.size),
        }

    def forward(self, features: Tensor) -> Tensor:
        embedding, spectra = self.network(features), self._spectra(features)
        main, *own = (
            self.gains[i] * embedding[:, part] for i, part in enumerate(self.network.views.values())
        )
        if not own:
            return torch.cat([main, spectra[:, 0]], 1)
        return torch.cat([own[0], spectra[:, 0], main, spectra[:, 1], own[1]], 1)

    def _spectra(self, features: Tensor) -> Tensor:
        """(B, sensors, 3, rows, columns) to (B, sensors, 3 * rows)."""
        rows = features.mean(-1)
        if self._pixels == "energy":
            rows = (rows + _ENERGY_FLOOR).log() / 2
        level = (rows * self.weights).sum(-1, keepdim=True) / self.weights.sum()
        return ((rows - level) * self.weights).flatten(2)


def _spread(values: Tensor) -> Tensor:
    return torch.dist(values, values.mean(0)).clamp_min(1e-6)
