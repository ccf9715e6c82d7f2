"""Scan-Net's network: one ResNet-18 for both sensors, and the fusion of what it finds."""

import torch
from torch import Tensor, nn

from judder.trainer.encoders.attention import Attention
from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.resnet import WIDTHS, resnet18
from judder.trainer.options import Fusion

_WIDTH = WIDTHS[-1]


class SiameseEncoder(Encoder):
    """(B, sensors, 3, rows, columns) to the fused embedding followed by each sensor's own.

    With one sensor or late fusion there is no fused part.
    """

    def __init__(self, sensors: int = 2, fusion: Fusion = "attention", cbam: bool = True) -> None:
        super().__init__()
        self.sensors = sensors
        self.fusion: Fusion = fusion if sensors == 2 else "late"
        self.trunk = resnet18(3, flat=False, cbam=cbam)
        self.size = _WIDTH * (sensors + (self.fusion != "late"))
        if self.fusion != "late":
            self.fuse = nn.Linear(2 * _WIDTH, _WIDTH)
        if self.fusion == "attention":
            self.attention, self.norm = Attention(_WIDTH), nn.LayerNorm(_WIDTH)

    @property
    def views(self) -> dict[str, slice]:
        views = {"main": slice(0, self.size if self.fusion == "late" else _WIDTH)}
        if self.sensors == 2:
            middle = self.size - _WIDTH
            views |= {
                "sensor0": slice(middle - _WIDTH, middle),
                "sensor1": slice(middle, self.size),
            }
        return views

    def tokens(self, features: Tensor) -> Tensor:
        """(B * sensors, positions, 512): the feature map, a token for each position."""
        images = features.flatten(0, 1).contiguous(memory_format=torch.channels_last)
        maps: Tensor = self.trunk(images)
        return maps.flatten(2).transpose(1, 2)

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.tokens(features)
        own = joined = tokens.mean(1).reshape(-1, self.sensors * _WIDTH)
        if self.fusion == "late":
            return own
        if self.fusion == "attention":
            # The paper attends from one pooled vector to another, whose weight is always 1.
            enhanced = self.norm(tokens + self.attention(tokens, partners(tokens)))
            joined = enhanced.mean(1).reshape(-1, 2 * _WIDTH)
        return torch.cat([self.fuse(joined), own], 1)


def partners(tokens: Tensor) -> Tensor:
    """(B * 2, positions, width) with the two sensors of each pair swapped."""
    return tokens.reshape(-1, 2, *tokens.shape[1:])[:, [1, 0]].flatten(0, 1)
