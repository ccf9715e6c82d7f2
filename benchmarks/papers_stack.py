"""The reference for speed: Scan-Net as its paper would run it, on ssqueezepy and eager torch."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from ssqueezepy import ssq_cwt
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.harness import cpu_seconds
from judder.core.dsp.mswt import MswtParams
from judder.core.recordings.manifest import Entry
from judder.trainer.encoders.resnet import resnet18
from judder.trainer.windows import Windows
from tests.mswt_reference import ssqueezepy_calls

RATE_HZ = 12_800
WINDOW = 2048
_PX = 224


def plain_trunk() -> nn.Module:
    """ResNet-18 with CBAM, with its layers in the usual order."""
    conv, norm, pooled, *blocks = resnet18(3, flat=False, cbam=True)
    trunk = nn.Sequential(conv, norm, nn.ReLU(inplace=True), pooled.pool, *blocks)
    return plainly(trunk)


def plainly(network: nn.Module) -> nn.Module:
    """With torch's own convolutions and normalisation, in its default memory layout."""
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d):
            layer.__class__ = nn.BatchNorm2d
        if isinstance(layer, nn.Conv2d):
            layer.__class__ = nn.Conv2d
            layer.weight.data = layer.weight.data.clone(memory_format=torch.contiguous_format)
            layer.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())
    return network


def plain_cnn() -> nn.Module:
    """TS-SSML's encoder, layer for layer as its paper lists it."""
    blocks = [
        nn.Sequential(
            nn.Conv1d(n, 64, 3, padding=1), nn.BatchNorm1d(64), nn.ReLU(), nn.MaxPool1d(2)
        )
        for n in (1, 64, 64, 64)
    ]
    return nn.Sequential(*blocks, nn.Flatten(), nn.Linear(4096, 256))


def noise_windows(count: int, sensors: int, window: int) -> Windows:
    """Unseeded, so that nothing was tuned to it: two labels, each one recording."""
    samples = np.random.default_rng().standard_normal((count, sensors, window), np.float32)
    entries = tuple(Entry(Path(label), label) for label in "ab")
    starts = np.arange(count) / count
    span = np.stack([starts, starts + 0.5 / count], 1)
    return Windows(samples, RATE_HZ, entries, np.arange(count) % 2, span)


def papers_stack() -> Callable[[np.ndarray], Tensor]:
    """From (channels, WINDOW) samples to each channel's pooled features."""
    calls, trunk = ssqueezepy_calls(MswtParams()), plain_trunk().eval()

    def analyse(windows: np.ndarray) -> Tensor:
        sizes = [[np.abs(ssq_cwt(window, **call)[0]) for call in calls] for window in windows]
        with torch.inference_mode():
            images = functional.interpolate(torch.from_numpy(np.array(sizes)), (_PX, _PX))
            return trunk(images.float()).mean((2, 3))

    return analyse


def cpu_s_per_channel_second() -> float:
    """What the papers' stack takes for every sample of one channel at 12.8 kHz."""
    analyse = papers_stack()
    pair = noise_windows(1, 2, WINDOW).samples[0]
    (seconds,) = cpu_seconds(lambda: analyse(pair), rounds=7)
    return seconds / len(pair) * RATE_HZ / WINDOW
