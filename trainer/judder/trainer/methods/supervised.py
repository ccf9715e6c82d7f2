"""Plain supervised training: TS-SSML's CNN, CNN-FT and CNN-MMD, and CGML++'s transfer model.

CNN and CNN-FT train alike; the second is the first after `judder-train adapt`.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from judder.trainer.classifier import Classifier, choose_backbone
from judder.trainer.initialisation import Initialisation
from judder.trainer.loop import Run, Stage, cosine
from judder.trainer.losses import mmd
from judder.trainer.options import Backbone, Options
from judder.trainer.trained import Inputs, Trained, choose_recolouring, waveform_front_end
from judder.trainer.windows import Windows

_BATCH = 32
_EPOCHS = 100
_MMD_WEIGHT = 0.5


def fit_classifier(
    data: Windows,
    backbone: Backbone,
    run: Run,
    epochs: int = _EPOCHS,
    share: float = 1.0,
    target: Windows | None = None,
    coloured: bool = False,
) -> Classifier:
    """Cross-entropy on labelled `data`, and the MMD to an unlabelled `target` if there is one."""
    front_end = waveform_front_end(data)
    model = Classifier(backbone, front_end.window, data.names)
    source = Inputs(data, front_end, run)

    def loss(rng: np.random.Generator) -> Tensor:
        rows = source.balanced(_BATCH, rng)
        features = source.augmented(rows, rng, coloured)
        if target is None:
            return functional.cross_entropy(model(features), source.targets(rows))
        others = front_end.features(target.samples[rng.integers(len(target), size=_BATCH)])
        ours, theirs = model.encoder(torch.cat([features, run.tensor(others)])).chunk(2)
        error = functional.cross_entropy(model.head(ours), source.targets(rows))
        return error + _MMD_WEIGHT * mmd(ours, theirs)

    steps = epochs * -(-len(data) // _BATCH)
    run.train(Stage("supervised", steps, share=share, decay=cosine, bfloat16=True), model, loss)
    return model


def as_trained(model: Classifier, data: Windows) -> Trained:
    front_end = waveform_front_end(data)
    return Initialisation.of(model, front_end, data, {}).trained(front_end, data)


def train_transfer(data: Windows, options: Options, run: Run) -> Trained:
    data = data.labelled()
    backbone, coloured = choose_backbone(options, run), choose_recolouring(options, run)
    return as_trained(fit_classifier(data, backbone, run, coloured=coloured), data)


def train_cnn(data: Windows, options: Options, run: Run) -> Trained:
    data = data.labelled()
    return as_trained(fit_classifier(data, options.backbone or "cnn", run), data)


def train_mmd(data: Windows, options: Options, run: Run) -> Trained:
    """The unlabelled recordings are the target; failing those, the last condition listed."""
    target, source = data[data.labels == ""], data.labelled()
    if not len(target):
        conditions = data.column("condition")
        target = data[conditions == conditions[-1]]
        run.choose("target", f"condition {conditions[-1] or 'unnamed'}, as all is labelled")
    model = fit_classifier(source, options.backbone or "cnn", run, epochs=150, target=target)
    return as_trained(model, source)
