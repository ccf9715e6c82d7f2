"""TS-SSML: "Two-Stage Self-Supervised Meta-Learning for Few-Shot Cross-Condition Fault Diagnosis
of Air Conditioning Compressors". Both stages work with any encoder and front end."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from judder.core.model.frontend import FrontEnd
from judder.trainer.augment import augment, recolour
from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.cnn import WaveformCnn
from judder.trainer.encoders.compact import CompactMswtEncoder
from judder.trainer.encoders.scorer import AttentionScorer
from judder.trainer.encoders.with_head import WithHead
from judder.trainer.episodes import Split
from judder.trainer.loop import Run, Stage, cosine
from judder.trainer.losses import nt_xent, prototype_loss
from judder.trainer.options import SHOTS, Options
from judder.trainer.trained import Trained, choose_recolouring, mswt_front_end, waveform_front_end
from judder.trainer.windows import Indices, Windows

EPOCHS = 300
BATCH = 128
_SHORT_BATCH = 32  # on a short budget, more steps are worth more than more negatives
_SHORT_BUDGET_S = 1800.0
_EPISODES = 1500  # the paper's 150 epochs; it does not say how many episodes make one
_SCORER_WINDOWS = 64  # of each label: ample for 16,000 weights that settle in seconds
_HEAD_WINDOWS = 2560  # ten for each direction of the embedding
_PRETRAINING_SHARE = 0.92
_COMPACT_IMAGE = (48, 32)  # rows and columns: faults differ more in frequency than in timing


def train(data: Windows, options: Options, run: Run) -> Trained:
    """With the paper's own encoder."""
    encoder = WaveformCnn(data.samples.shape[-1])
    return _two_stages(encoder, waveform_front_end(data), data, options, run)


def train_compact(data: Windows, options: Options, run: Run) -> Trained:
    """The same stages on small MSWT images."""
    front_end = mswt_front_end(data, *_COMPACT_IMAGE)
    encoder = CompactMswtEncoder(_COMPACT_IMAGE[0])
    options = replace(options, pairs=options.pairs or "recording")
    return _two_stages(encoder, front_end, data, options, run)


def _two_stages(
    encoder: Encoder, front_end: FrontEnd, data: Windows, options: Options, run: Run
) -> Trained:
    pretrain(encoder, front_end, data, options, run)
    if len(data.names) < 2:
        run.choose("attention", "equal weights, since stage 2 needs two labels")
        return Trained(encoder, front_end)
    return second_stage(Trained(encoder, front_end), data, options, run)


def pretrain(
    encoder: Encoder, front_end: FrontEnd, data: Windows, options: Options, run: Run
) -> None:
    """Stage 1: NT-Xent between two augmented views. It reads no label."""
    pairs, coloured = options.pairs or "window", choose_recolouring(options, run)
    head = nn.Sequential(nn.Linear(encoder.size, 128), nn.ReLU(), nn.Linear(128, 64))
    batch = min(len(data), BATCH if run.affords(_SHORT_BUDGET_S) else _SHORT_BATCH)
    run.choose("pairs", f"{batch} a step, each from one {pairs}")

    def loss(rng: np.random.Generator) -> Tensor:
        rows = rng.choice(len(data), batch, replace=False)
        partners = rows if pairs == "window" else _same_recording(data, rows, rng)
        windows = data.samples[np.concatenate([rows, partners])]
        views = augment(recolour(windows, rng) if coloured else windows, rng)
        if front_end.kind != "waveform":  # whose only work is to undo the amplitude scaling
            views = front_end.features(views)
        first, second = head(encoder(run.tensor(views))).chunk(2)
        return nt_xent(first, second)

    steps = EPOCHS * -(-len(data) // BATCH)
    stage = Stage("pre-training", steps, share=_PRETRAINING_SHARE, decay=cosine, bfloat16=True)
    run.train(stage, nn.ModuleList([encoder, head]), loss)


def _same_recording(data: Windows, rows: Indices, rng: np.random.Generator) -> Indices:
    return np.array([rng.choice(np.flatnonzero(data.recording == r)) for r in data.recording[rows]])


def second_stage(trained: Trained, data: Windows, options: Options, run: Run) -> Trained:
    """The attention scorer, after an output head if one is wanted, on a frozen encoder."""
    encoder, front_end = trained.encoder, trained.front_end
    if options.head:
        known = data.labelled().thinned(_HEAD_WINDOWS // len(data.names))
        embeddings = encoder.embed(front_end, known.samples)
        encoder = WithHead(encoder, [embeddings[rows] for rows in known.by_label.values()])
    scorer = _fit_scorer(encoder, front_end, data, run, options.shots or SHOTS)
    return Trained(encoder, front_end, scorer)


def _fit_scorer(
    encoder: Encoder, front_end: FrontEnd, data: Windows, run: Run, shots: int
) -> AttentionScorer:
    """By episodes on embeddings that are computed once."""
    split = Split.by_time(data.labelled().thinned(_SCORER_WINDOWS))
    supports, queries = (
        encoder.embed(front_end, side.samples).to(run.device)
        for side in (split.support, split.query)
    )
    scorer = AttentionScorer(encoder.size)

    def loss(rng: np.random.Generator) -> Tensor:
        episode = split.episode(shots, shots, rng)
        support = supports[torch.from_numpy(episode.support)]
        return prototype_loss(support, queries[torch.from_numpy(episode.query)], scorer(support))

    run.train(Stage("attention", _EPISODES), scorer, loss)
    return scorer
