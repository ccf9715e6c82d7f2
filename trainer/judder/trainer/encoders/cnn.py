"""The two plain waveform networks: TS-SSML's four blocks, and CGML++'s LightCNN."""

import torch
from torch import Tensor, nn

from judder.trainer.encoders.base import Encoder, as_image
from judder.trainer.encoders.convolution import PooledRelu, conv_norm


def _block(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    pool = PooledRelu(nn.MaxPool2d((1, 2)))
    return nn.Sequential(*conv_norm(inputs, outputs, kernel, 1, flat=True), pool)


class WaveformCnn(Encoder):
    """TS-SSML's table 1: four blocks of 64 channels, flattened into 256 values."""

    def __init__(self, window: int = 1024) -> None:
        super().__init__()
        self.size = 256
        self.blocks = nn.Sequential(*(_block(inputs, 64, 3) for inputs in (1, 64, 64, 64)))
        positions = window // 16
        self.dense = nn.Linear(64 * positions, self.size)
        # It starts alike at every position, as a mean over time. From independent weights, half of
        # the embedding would keep where the window began: the projection head never sees that half.
        self.dense.weight.data = torch.randn(self.size, 64).repeat(1, positions) / positions

    def forward(self, features: Tensor) -> Tensor:
        maps = self.blocks(as_image(features))
        embedding: Tensor = self.dense(maps.permute(0, 2, 3, 1).flatten(1))
        return embedding


class LightCnn(Encoder):
    """Three blocks of 16, 32 and 64 channels, averaged over time."""

    def __init__(self) -> None:
        super().__init__()
        self.size = 64
        self.blocks = nn.Sequential(_block(1, 16, 7), _block(16, 32, 5), _block(32, self.size, 3))

    def forward(self, features: Tensor) -> Tensor:
        maps: Tensor = self.blocks(as_image(features))
        return maps.mean((2, 3))
