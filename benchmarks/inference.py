"""The papers' networks as judder runs them, against the papers' stack and eager torch.

Speed does not depend on the weights, so these are untrained. `fit --int8` checks accuracy.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from benchmarks.harness import Figure, cpu_seconds
from benchmarks.papers_stack import RATE_HZ, WINDOW, noise_windows, papers_stack, plain_cnn
from judder.core.model.file import Model
from judder.core.model.prototypes import matched
from judder.trainer.encoders.cnn import WaveformCnn
from judder.trainer.encoders.siamese import SiameseEncoder
from judder.trainer.exporting import export_trained
from judder.trainer.norms import measure_norms
from judder.trainer.trained import Trained, mswt_front_end, waveform_front_end
from judder.trainer.windows import Windows


def run() -> Iterator[Figure]:
    pairs = noise_windows(4, 2, WINDOW)
    exact, small = _exported(Trained(SiameseEncoder(), mswt_front_end(pairs, 224, 224)), pairs)
    pair, stack = pairs.samples[:1], papers_stack()
    peer, ours, ours_int8 = cpu_seconds(
        lambda: stack(pair[0]), lambda: _verdict(exact, pair), lambda: _verdict(small, pair)
    )
    yield Figure("Papers' stack, one pair of windows", peer * 1e3, "ms")
    yield Figure("Papers' stack, per channel-second", peer / 2 * RATE_HZ / WINDOW * 1e3, "ms")
    yield Figure("Scan-Net, samples to verdict, float32", peer / ours, "x", at_least=2.5)
    yield Figure("Scan-Net, samples to verdict, int8", peer / ours_int8, "x", at_least=6)

    frame = noise_windows(24, 1, 1024)
    exact, small = _exported(Trained(WaveformCnn(), waveform_front_end(frame)), frame)
    eager, inputs = plain_cnn().eval(), {"features": frame.samples}
    peer, ours, ours_int8 = cpu_seconds(
        torch.inference_mode()(lambda: eager(torch.from_numpy(frame.samples))),
        lambda: exact.run(inputs),
        lambda: small.run(inputs),
    )
    yield Figure("TS-SSML's encoder in eager torch, 24 windows", peer * 1e3, "ms")
    yield Figure("TS-SSML's encoder, float32", peer / ours, "x")
    yield Figure("TS-SSML's encoder, int8", peer / ours_int8, "x", at_least=3)


def _exported(trained: Trained, data: Windows) -> list[Model]:
    measure_norms(trained.encoder, torch.from_numpy(trained.front_end.features(data.samples)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        return [
            export_trained(trained, data, path, "benchmark", int8=int8) for int8 in (False, True)
        ]


def _verdict(model: Model, windows: np.ndarray) -> str | None:
    embedding = model.embed(windows)[0].mean(0)
    return matched(model.prototypes().neighbours(embedding[model.card.views["main"].part]))
