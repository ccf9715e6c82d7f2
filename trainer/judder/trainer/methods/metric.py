"""Learning a metric by episodes: ProtoNet (Snell and others, 2017) and RelationNet (Sung and
others, 2018), as TS-SSML's baselines."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.cnn import WaveformCnn
from judder.trainer.episodes import Split
from judder.trainer.loop import Loss, Run, Stage
from judder.trainer.losses import prototype_loss
from judder.trainer.options import SHOTS, Options
from judder.trainer.trained import Inputs, Trained, waveform_front_end
from judder.trainer.windows import Windows

_DECAY_STEPS = 20  # the paper decays ProtoNet's rate by 0.95 and does not say how often


class Relation(nn.Module):
    """(labels, K, D) support and (Q, D) queries to (Q, labels) learned similarities, 0 to 1."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(size)  # without it the sigmoid saturates in the first steps
        self.compare = nn.Sequential(
            nn.Linear(3 * size, size), nn.ReLU(), nn.Linear(size, 1), nn.Sigmoid()
        )

    def forward(self, support: Tensor, query: Tensor) -> Tensor:
        a = self.norm(support.mean(1)).expand(len(query), -1, -1)
        b = self.norm(query)[:, None].expand_as(a)
        similarity: Tensor = self.compare(torch.cat([a, b, (a - b).abs()], -1))
        return similarity[..., 0]

    def loss(self, support: Tensor, query: Tensor) -> Tensor:
        truth = torch.eye(len(query), device=query.device).repeat_interleave(query.shape[1], 0)
        return functional.mse_loss(self(support, query.flatten(0, 1)), truth)


def train_protonet(data: Windows, options: Options, run: Run) -> Trained:
    encoder = WaveformCnn(data.samples.shape[-1])
    stage = Stage("episodes", 10_000, decay=lambda progress: 0.95 ** (_DECAY_STEPS * progress))
    run.train(stage, encoder, _episodic(encoder, prototype_loss, data, options, run))
    return Trained(encoder, waveform_front_end(data))


def train_relationnet(data: Windows, options: Options, run: Run) -> Trained:
    """The device compares embeddings by distance, so only the study uses the relation module."""
    encoder = WaveformCnn(data.samples.shape[-1])
    relation = Relation(encoder.size)
    loss = _episodic(encoder, relation.loss, data, options, run)
    run.train(Stage("episodes", 500), nn.ModuleList([encoder, relation]), loss)
    return Trained(encoder, waveform_front_end(data), head=relation)


def _episodic(
    encoder: Encoder,
    criterion: Callable[[Tensor, Tensor], Tensor],
    data: Windows,
    options: Options,
    run: Run,
) -> Loss:
    shots = options.shots or SHOTS
    split, front_end = Split.by_time(data.labelled()), waveform_front_end(data)
    supports, queries = Inputs(split.support, front_end, run), Inputs(split.query, front_end, run)

    def loss(rng: np.random.Generator) -> Tensor:
        episode = split.episode(shots, shots, rng)
        embeddings = encoder(torch.cat([supports[episode.support], queries[episode.query]]))
        return criterion(*embeddings.reshape(2, len(split.names), shots, -1))

    return loss
