"""Scan-Net's protocol: ten windows of each of four labels are all the training data there is."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from judder.core.machine.faults import HEALTHY
from judder.core.model.file import MAIN_VIEW
from judder.core.model.prototypes import enrol
from judder.trainer.encoders.cnn import WaveformCnn
from judder.trainer.encoders.siamese import SiameseEncoder, partners
from judder.trainer.episodes import Split
from judder.trainer.loop import Run
from judder.trainer.methods.registry import METHODS
from judder.trainer.methods.scan_net import Heads, supervise, train_on
from judder.trainer.options import Options
from judder.trainer.study import int8
from judder.trainer.study.experiment import Experiment, at
from judder.trainer.study.fewshot import Embedded, by_head
from judder.trainer.study.results import Picture, Score, Trial
from judder.trainer.trained import Trained, waveform_front_end
from judder.trainer.windows import Windows

_WINDOW, _SHOTS = 2048, 10
_TEST_WINDOWS, _HEADLINE_WINDOWS = 24, 64  # of each label; the latter is about all that there are
_SNRS_DB = (-4, 0, 4, 8)
_SOURCE_LOAD = "3hp"

_SMALL = Options(image_px=64, log_images=False)
# Name in the tables, sensors, and the network or method.
VARIANTS: dict[str, tuple[str, int, Options | str]] = {
    "224": ("Scan-Net, 224 pixels", 2, replace(_SMALL, image_px=224)),
    "small": ("Scan-Net", 2, _SMALL),
    "log": ("Scan-Net on log images", 2, replace(_SMALL, log_images=True)),
    "noise": ("Scan-Net, trained in noise", 2, replace(_SMALL, noise=True, log_images=True)),
    "raw": ("Raw 1D, drive end", 1, "raw"),
    "single": ("MSWT, drive end", 1, _SMALL),
    "concat": ("Concatenation", 2, replace(_SMALL, fusion="concat")),
    "late": ("Late fusion", 2, replace(_SMALL, fusion="late", mutual=False)),
    "no-cbam": ("Scan-Net without CBAM", 2, replace(_SMALL, cbam=False)),
    "no-kl": ("Scan-Net without the KL term", 2, replace(_SMALL, mutual=False)),
    "spectral": ("judder's spectral", 2, "spectral"),
    "spectrum": ("Spectrum baseline", 2, "spectrum"),
}


@dataclass(frozen=True)
class _Sets:
    validation: Windows
    split: Split
    """The shots, and the test windows."""


def _sets(
    experiment: Experiment, sensors: int, across_loads: bool, seed: int, asked: int = _TEST_WINDOWS
) -> _Sets:
    """The paper's 70, 15 and 15 %, by time. It names no defect size: this is the smallest."""
    data = experiment.cwru(_WINDOW, 2).where(
        lambda e: e.label == HEALTHY or e.label.endswith("007")
    )
    data = replace(data, samples=data.samples[:, :sensors])
    source = at(data, _SOURCE_LOAD) if across_loads else data
    target = data.where(lambda entry: entry.condition != _SOURCE_LOAD) if across_loads else data
    pool = source.between(0, 0.7)
    shots = pool[pool.draw(_SHOTS, np.random.default_rng(seed)).ravel()]
    test = target.between(0.85, 1).thinned(asked)
    return _Sets(source.between(0.7, 0.85), Split(shots, test))


def _train(recipe: Options | str, sets: _Sets, run: Run) -> Trained:
    shots = sets.split.support
    if isinstance(recipe, Options):
        return train_on(shots, sets.validation, recipe, run)
    if recipe != "raw":
        return METHODS[recipe].train(shots, Options(), run)
    encoder = WaveformCnn(_WINDOW)
    heads = Heads(encoder, len(shots.names))
    return supervise(
        encoder, heads, waveform_front_end(shots), (shots, sets.validation), _SMALL, run
    )


def ten_shot(
    variant: str, across_loads: bool, seed: int, cpu_s: float, experiment: Experiment
) -> None:
    name, sensors, recipe = VARIANTS[variant]
    asked = _HEADLINE_WINDOWS if variant == "224" else _TEST_WINDOWS
    sets, run = _sets(experiment, sensors, across_loads, seed, asked), experiment.run(seed, cpu_s)
    trained, shots, test = _train(recipe, sets, run), sets.split.support, sets.split.query
    model = experiment.export(trained, shots)
    part = model.card.views[MAIN_VIEW].part
    support, scores = model.embed(shots.samples)
    prototypes = enrol(support[:, part], scores, shots.labels.tolist(), 1.0)

    def ask(trial: Trial, queries: Windows) -> Embedded:
        embeddings, truth = model.embed(queries.samples)[0], queries.labels.tolist()
        nearest = [prototypes.neighbours(embedding[part])[0].label for embedding in embeddings]
        if trained.head:
            answers = [shots.names[i] for i in by_head(trained.head)(support, scores, embeddings)]
            experiment.add(Score.of_answers(trial, truth, answers, "windows"))
            trial = trial.but(model=f"{name}, prototypes")
        experiment.add(Score.of_answers(trial, truth, nearest, "windows"))
        return Embedded(sets.split, support[:, part], scores, embeddings[:, part])

    protocol = f"Ten shots, {_SOURCE_LOAD} to the other loads" if across_loads else "Ten shots"
    trial = experiment.trial(protocol, name, run).but(shares_bearings=sets.split.shares_bearings)
    embedded = ask(trial, test)
    for snr_db in () if across_loads else _SNRS_DB:
        noisy = test.noised(snr_db, np.random.default_rng(seed))
        ask(trial.but(protocol="Ten shots, against the queries' SNR in dB", x=snr_db), noisy)
    if variant == "224":
        experiment.result.pictures += [embedded.tsne(name), *cross_attention(trained, test)]
        int8.compare(experiment, trial, trained, shots, test)


def cross_attention(trained: Trained, test: Windows) -> list[Picture]:
    encoder, pictures = trained.encoder.cpu(), []
    assert isinstance(encoder, SiameseEncoder)
    for name, rows in test.by_label.items():
        with torch.no_grad():
            tokens = encoder.tokens(
                torch.from_numpy(trained.front_end.features(test.samples[rows[:1]]))
            )
            received = encoder.attention.weights(tokens, partners(tokens))[0].mean((0, 1))
        grid = received.reshape(round(len(received) ** 0.5), -1).flip(0)
        title = f"Where the drive end attends in the fan end's image (frequency up): {name}"
        pictures.append(Picture(title=title, kind="heat", values=grid.tolist()))
    return pictures
