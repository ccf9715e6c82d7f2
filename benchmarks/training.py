"""Steps per second of each paper's method, against a plain eager loop with the same batch.

The plain loops get their inputs ready-made; judder's also sample, augment and transform theirs.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.harness import Figure, apart
from benchmarks.papers_stack import noise_windows, plain_cnn, plain_trunk, plainly
from judder.trainer.classifier import INNER_RATE, INNER_STEPS, Classifier, loss_at
from judder.trainer.encoders.cnn import WaveformCnn
from judder.trainer.encoders.siamese import SiameseEncoder
from judder.trainer.episodes import Split
from judder.trainer.loop import Loss, Run, Stage, has_bfloat16
from judder.trainer.losses import nt_xent
from judder.trainer.methods import scan_net, ts_ssml
from judder.trainer.methods.meta import InnerLoop, Rule, meta_train
from judder.trainer.methods.scan_net import Heads
from judder.trainer.options import Options
from judder.trainer.trained import waveform_front_end

_STEPS = 3  # the first warms up and is not counted


def run() -> Iterator[Figure]:
    for name, plain, ours, cheaper in (
        ("TS-SSML, 128 pairs", _plain_ts_ssml, _ts_ssml, {}),
        ("CGML++ expert, ResNet1D", _plain_cgml, _cgml, {"first order": "fomaml"}),
        ("Scan-Net, 16 pairs of 224 pixels", _plain_scan_net, _scan_net, {"64 pixels": 64}),
    ):
        peer_s = apart(plain)
        yield Figure(f"{name}: a plain step", peer_s, "s")
        yield Figure(f"{name}: judder's, in float32", peer_s / apart(ours, False), "x", at_least=2)
        if has_bfloat16():
            yield Figure(f"{name}: judder's, in bfloat16", peer_s / apart(ours, True), "x")
        for choice, value in cheaper.items():
            yield Figure(f"{name}: judder's, {choice}", peer_s / apart(ours, True, value), "x")


def _plain(module: nn.Module, loss: Callable[[], Tensor]) -> float:
    optimiser, times = torch.optim.Adam(module.parameters()), [time.process_time()]
    for _ in range(_STEPS):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        times.append(time.process_time())
    return statistics.median(np.diff(times)[1:])


def _plain_ts_ssml() -> float:
    model = nn.Sequential(plain_cnn(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 64))
    views = torch.randn(2 * ts_ssml.BATCH, 1, 1024)
    return _plain(model, lambda: nt_xent(*model(views).chunk(2)))


def _plain_cgml() -> float:
    model = plainly(Classifier("resnet1d", 1024, ("a", "b")))
    support, query = ((torch.randn(n, 1, 1024), torch.arange(n) % 2) for n in (2, 16))

    def loss() -> Tensor:
        weights: dict[str, Tensor] = dict(model.named_parameters())
        for _ in range(INNER_STEPS):
            error = loss_at(model, weights, support)
            gradients = torch.autograd.grad(error, [*weights.values()], create_graph=True)
            weights = {
                name: weight.add(gradient, alpha=-INNER_RATE)
                for (name, weight), gradient in zip(weights.items(), gradients, strict=True)
            }
        return loss_at(model, weights, query)

    return _plain(model, loss)


def _plain_scan_net() -> float:
    encoder = SiameseEncoder()
    encoder.trunk = plain_trunk()
    heads, images = Heads(encoder, 2), torch.rand(scan_net.BATCH, 2, 3, 224, 224)
    truth = torch.arange(scan_net.BATCH) % 2
    return _plain(nn.ModuleList([encoder, heads]), lambda: heads.loss(encoder(images), truth, True))


class _Timed(Run):
    """Runs a method's first stage for a few steps."""

    def __init__(self, bfloat16: bool) -> None:
        super().__init__(quiet=True)
        self.bfloat16, self.step_s = bfloat16, 0.0

    def train(self, stage: Stage, module: nn.Module, loss: Loss, stop: object = None) -> None:
        times = []

        def timed(rng: np.random.Generator) -> Tensor:
            times.append(time.process_time())
            return loss(rng)

        super().train(replace(stage, steps=_STEPS, bfloat16=self.bfloat16), module, timed)
        self.step_s = statistics.median(np.diff([*times, time.process_time()])[1:])


def _ts_ssml(bfloat16: bool) -> float:
    timed, data = _Timed(bfloat16), noise_windows(512, 1, 1024)
    ts_ssml.pretrain(WaveformCnn(), waveform_front_end(data), data, Options(), timed)
    return timed.step_s


def _cgml(bfloat16: bool, rule: Rule = "maml") -> float:
    timed, split = _Timed(bfloat16), Split.by_time(noise_windows(64, 1, 1024))
    meta_train(
        Classifier("resnet1d", 1024, split.names), [split], rule, InnerLoop(), Stage("", 1), timed
    )
    return timed.step_s


def _scan_net(bfloat16: bool, px: int = 224) -> float:
    timed = _Timed(bfloat16)
    scan_net.train_on(noise_windows(40, 2, 2048), None, Options(image_px=px), timed)
    return timed.step_s
