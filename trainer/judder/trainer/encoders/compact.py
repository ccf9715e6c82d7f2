"""A small convolutional network on MSWT images, cheap enough for many channels on one core."""

import torch
from torch import Tensor, nn

from judder.trainer.encoders.base import Encoder


def _block(inputs: int, outputs: int, stride: tuple[int, int]) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


class CompactMswtEncoder(Encoder):
    """(B, sensors, 3, rows, columns) to (B, size), for any number of columns.

    Time is pooled away, since a fault may strike anywhere in a window. Frequency is not: which
    band rings is much of what tells faults apart. The second axis is averaged, so it may as well
    hold the windows of one frame.
    """

    def __init__(self, rows: int, size: int = 64, width: int = 16) -> None:
        super().__init__()
        self.size = size
        self.convolutions = nn.Sequential(
            *_block(3, width, (1, 2)),
            *_block(width, 2 * width, (2, 2)),
            *_block(2 * width, 2 * width, (2, 2)),
        )
        pooled = 2 * (2 * width) * -(-rows // 4) + 3 * rows
        self.head = nn.Sequential(nn.BatchNorm1d(pooled), nn.Linear(pooled, size))

    def forward(self, features: Tensor) -> Tensor:
        images = features.flatten(0, 1)
        maps = self.convolutions(images.contiguous(memory_format=torch.channels_last))
        # The image's own row means are its spectrum, which the convolutions need not relearn.
        parts = (maps.mean(-1), maps.amax(-1), images.mean(-1))
        pooled = torch.cat([part.flatten(1) for part in parts], 1)
        embedding: Tensor = self.head(pooled.reshape(*features.shape[:2], -1).mean(1))
        return embedding
