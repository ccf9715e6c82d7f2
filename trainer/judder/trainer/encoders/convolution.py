"""A convolution that trains quickly on a CPU, and the block that the networks build from it."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.trainer.encoders.batch_norm import BatchNorm

# With many channels and few positions in a batch, oneDNN spends most of a step rearranging the
# weights for its kernel. A matrix product is up to four times as fast there.
_WIDE, _FEW_POSITIONS = 128, 2048


class Convolution(nn.Conv2d):
    """A wide one trains as a matrix product, which gives the same sums."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, flat: bool) -> None:
        """It keeps the maps' size but for the stride. If `flat`, they are one pixel high."""
        height, step = (1, 1) if flat else (kernel, stride)
        padding = (height // 2, kernel // 2)
        super().__init__(inputs, outputs, (height, kernel), (step, stride), padding, bias=False)
        self.weight.data = self.weight.data.to(memory_format=torch.channels_last)

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_cpu and self._has_more_weights_than_work(input):
            return self.as_product(input)
        return super().forward(input)

    def _has_more_weights_than_work(self, maps: Tensor) -> bool:
        positions = maps[:, 0].numel() // math.prod(self.stride)
        return self.out_channels >= _WIDE and positions <= _FEW_POSITIONS

    def as_product(self, maps: Tensor) -> Tensor:
        (height, width), (down, across) = maps.shape[2:], self.stride
        rows, columns = self.kernel_size
        margins = (0, 0, columns // 2, columns // 2, rows // 2, rows // 2)
        padded = functional.pad(maps.permute(0, 2, 3, 1), margins)
        patches = [
            padded[:, row : row + height : down, column : column + width : across]
            for row, column in itertools.product(range(rows), range(columns))
        ]
        weights = self.weight.permute(0, 2, 3, 1).flatten(1)
        return functional.linear(torch.cat(patches, -1), weights).permute(0, 3, 1, 2)


def conv_norm(inputs: int, outputs: int, kernel: int, stride: int, flat: bool) -> nn.Sequential:
    return nn.Sequential(Convolution(inputs, outputs, kernel, stride, flat), BatchNorm(outputs))


class PooledRelu(nn.Module):
    """ReLU and max pooling, which commute. Training pools first, leaving the ReLU less to do; the
    export pools last, so that the runtime folds the ReLU into the convolution before it."""

    def __init__(self, pool: nn.MaxPool2d) -> None:
        super().__init__()
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        pooled: Tensor = self.pool(maps).relu_() if self.training else self.pool(maps.relu())
        return pooled
