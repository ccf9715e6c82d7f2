"""ResNet-18 (He and others, 2016) on waveforms or images, with CBAM (Woo and others, 2018)."""

import torch
from torch import Tensor, nn

from judder.trainer.encoders.base import Encoder, as_image
from judder.trainer.encoders.convolution import PooledRelu, conv_norm

WIDTHS = (64, 128, 256, 512)
_CBAM_REDUCTION = 16


class Cbam(nn.Module):
    """Weighs the channels of (B, C, H, W), and then its positions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = channels // _CBAM_REDUCTION
        self.channel = nn.Sequential(
            nn.Linear(channels, hidden, bias=False),
            nn.ReLU(),
            nn.Linear(hidden, channels, bias=False),
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        by_channel = self.channel(maps.mean((2, 3))) + self.channel(maps.amax((2, 3)))
        maps = maps * by_channel.sigmoid()[:, :, None, None]
        summary = torch.cat([maps.mean(1, keepdim=True), maps.amax(1, keepdim=True)], 1)
        weighed: Tensor = maps * self.spatial(summary).sigmoid()
        return weighed


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, flat: bool) -> None:
        super().__init__()
        stride = 1 if inputs == outputs else 2
        self.branch = nn.Sequential(
            *conv_norm(inputs, outputs, 3, stride, flat),
            nn.ReLU(inplace=True),
            *conv_norm(outputs, outputs, 3, 1, flat),
        )
        self.skip = nn.Identity() if stride == 1 else conv_norm(inputs, outputs, 1, stride, flat)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.relu_(self.branch(maps) + self.skip(maps))


def resnet18(channels: int, flat: bool, cbam: bool = False) -> nn.Sequential:
    """(B, channels, H, W) to (B, 512, H / 32, W / 32); if `flat`, H is 1 and stays so."""
    pool = nn.MaxPool2d((1, 3), (1, 2), (0, 1)) if flat else nn.MaxPool2d(3, 2, 1)
    layers = [*conv_norm(channels, WIDTHS[0], 7, 2, flat), PooledRelu(pool)]
    inputs = WIDTHS[0]
    for outputs in sorted(WIDTHS * 2):
        layers.append(_Residual(inputs, outputs, flat))
        if cbam:
            layers.append(Cbam(outputs))
        inputs = outputs
    return nn.Sequential(*layers)


class ResNet1d(Encoder):
    """CGML++'s main backbone."""

    def __init__(self) -> None:
        super().__init__()
        self.size = WIDTHS[-1]
        self.trunk = resnet18(1, flat=True)

    def forward(self, features: Tensor) -> Tensor:
        maps: Tensor = self.trunk(as_image(features))
        return maps.mean((2, 3))
