"""CGML++'s two attention backbones: Transformer1D and Informer1D."""

import torch
from torch import Tensor, nn

from judder.trainer.encoders.attention import Attention, ProbSparseAttention
from judder.trainer.encoders.base import Encoder

_WIDTH = 128
_DROPOUT = 0.1


class _Layer(nn.Module):
    def __init__(self, attention: Attention) -> None:
        super().__init__()
        self.attention = attention
        self.feed = nn.Sequential(
            nn.Linear(_WIDTH, 4 * _WIDTH), nn.GELU(), nn.Linear(4 * _WIDTH, _WIDTH)
        )
        self.first, self.second = nn.LayerNorm(_WIDTH), nn.LayerNorm(_WIDTH)
        self.dropout = nn.Dropout(_DROPOUT)

    def forward(self, tokens: Tensor) -> Tensor:
        tokens = self.first(tokens + self.dropout(self.attention(tokens, tokens)))
        result: Tensor = self.second(tokens + self.dropout(self.feed(tokens)))
        return result


class _Distil(nn.Module):
    """Halves the sequence."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1, bias=False),
            nn.BatchNorm1d(_WIDTH),
            nn.ELU(),
            nn.MaxPool1d(3, 2, 1),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        maps: Tensor = self.layers(tokens.transpose(1, 2))
        return maps.transpose(1, 2)


class _TokenEncoder(Encoder):
    positions: Tensor

    def __init__(self, window: int, stride: int, layers: list[nn.Module]) -> None:
        super().__init__()
        self.size = _WIDTH
        self.project = nn.Conv1d(1, _WIDTH, 2 * stride, stride, stride // 2)
        self.layers = nn.Sequential(*layers)
        angles = torch.arange(window // stride)[:, None] / 1e4 ** (
            torch.arange(0, _WIDTH, 2) / _WIDTH
        )
        positions = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
        self.register_buffer("positions", positions, persistent=False)

    def forward(self, features: Tensor) -> Tensor:
        tokens: Tensor = self.layers(self.project(features).transpose(1, 2) + self.positions)
        return tokens.mean(1)


class Transformer1d(_TokenEncoder):
    """Four layers of full attention. The paper gives no stride; at 1 it costs 15 times as much."""

    def __init__(self, window: int = 1024) -> None:
        super().__init__(window, 8, [_Layer(Attention(_WIDTH)) for _ in range(4)])


class Informer1d(_TokenEncoder):
    """Two layers of ProbSparse attention, each followed by distilling."""

    def __init__(self, window: int = 1024) -> None:
        layers: list[nn.Module] = []
        for length in (window // 4, window // 8):
            layers += [_Layer(ProbSparseAttention(_WIDTH, length)), _Distil()]
        super().__init__(window, 4, layers)
