"""Scan-Net: "few-shot diagnosis of hydropower auxiliary bearings via Siamese mutual learning"."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.core.model.frontend import FrontEnd
from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.siamese import SiameseEncoder
from judder.trainer.encoders.with_spectra import WithSpectra
from judder.trainer.episodes import refuse_overlap
from judder.trainer.loop import EarlyStop, Run, Stage, cosine
from judder.trainer.losses import symmetric_kl
from judder.trainer.norms import measure_norms
from judder.trainer.options import Options
from judder.trainer.trained import Inputs, Trained, mswt_front_end
from judder.trainer.windows import Windows, evenly

BATCH = 16
_LEARNING_RATE = 5e-5
_BUDGET_LEARNING_RATE = 4e-4  # a budget allows hundreds of steps where the paper has thousands
_EPOCHS, _PATIENCE_EPOCHS = 100, 20
_BRANCH_WEIGHT, _KL_WEIGHT = 0.15, 0.1
_TRAINING_PART = 0.82  # the paper's 70 % for training against 15 % for validation
_VALIDATION_WINDOWS = 6  # of each label
_BALANCING_WINDOWS = 2  # of each label
_LEAST_STEPS_BETWEEN_CHECKS = 15  # so that validating takes a twentieth of the time
# Rows and columns, and the budget that gives them about 300 steps on one core. The smallest
# image gives up time before frequency, which tells more faults apart.
_BUDGET_S_BY_SHAPE = {(224, 224): 1800.0, (96, 96): 400.0, (64, 4): 0.0}


class Heads(nn.Module):
    """A linear classifier on the fused embedding and on each sensor's own."""

    def __init__(self, encoder: Encoder, labels: int, fused: bool = True) -> None:
        super().__init__()
        self.parts = {n: part for n, part in encoder.views.items() if fused or n != "main"}
        self.linear = nn.ModuleDict(
            {name: nn.Linear(part.stop - part.start, labels) for name, part in self.parts.items()}
        )

    def logits(self, embedding: Tensor) -> dict[str, Tensor]:
        return {name: self.linear[name](embedding[:, part]) for name, part in self.parts.items()}

    def forward(self, embedding: Tensor) -> Tensor:
        """(B, labels) probabilities. Late fusion averages those of the two sensors."""
        logits = self.logits(embedding)
        voters = [logits["main"]] if "main" in logits else list(logits.values())
        return torch.stack(voters).softmax(-1).mean(0)

    def loss(self, embedding: Tensor, truth: Tensor, mutual: bool) -> Tensor:
        """CE(main) + 0.15 (CE(drive end) + CE(fan end)) + 0.1 symmetric KL."""
        logits = self.logits(embedding)
        branch_weight = _BRANCH_WEIGHT if "main" in logits else 1.0
        terms = [
            functional.cross_entropy(values, truth) * (1.0 if name == "main" else branch_weight)
            for name, values in logits.items()
        ]
        if mutual and "sensor1" in logits:
            terms.append(_KL_WEIGHT * symmetric_kl(logits["sensor0"], logits["sensor1"]))
        return torch.stack(terms).sum()


def train(data: Windows, options: Options, run: Run) -> Trained:
    """The paper's network, made ready for prototypes.

    The end of each recording validates, if the recordings are long enough to spare it.
    """
    data = data.labelled()
    training, validation = data.between(0, _TRAINING_PART), data.between(_TRAINING_PART, 1)
    spared = training.names == validation.names == data.names
    trained = train_on(training if spared else data, validation if spared else None, options, run)
    front_end = trained.front_end
    sample = run.tensor(front_end.features(data.thinned(_BALANCING_WINDOWS).samples))
    return Trained(WithSpectra(trained.encoder, front_end, sample), front_end)


def train_on(data: Windows, validation: Windows | None, options: Options, run: Run) -> Trained:
    rows, columns = next(shape for shape, s in _BUDGET_S_BY_SHAPE.items() if run.affords(s))
    if options.image_px:
        rows = columns = options.image_px
    # The log holds better among many labels and at other loads, and a run on a budget is for use.
    log = run.budget_s is not None if options.log_images is None else options.log_images
    front_end = mswt_front_end(data, rows, columns, "log" if log else "energy")
    run.choose("image", f"{rows} x {columns} pixels of {front_end.pixels}")
    if front_end.sensors == 1:
        run.choose("sensors", "one, since a recording has no second channel")
    encoder = SiameseEncoder(front_end.sensors, options.fusion, options.cbam)
    heads = Heads(encoder, len(data.names), front_end.sensors == 1 or options.fusion != "late")
    return supervise(encoder, heads, front_end, (data, validation), options, run)


def supervise(
    encoder: Encoder,
    heads: Heads,
    front_end: FrontEnd,
    windows: tuple[Windows, Windows | None],
    options: Options,
    run: Run,
) -> Trained:
    """The paper's schedule, on training and validation windows, for any encoder."""
    data, validation = windows
    mutual = options.mutual
    inputs, epoch = Inputs(data, front_end, run), len(data) / BATCH

    def loss(rng: np.random.Generator) -> Tensor:
        rows = inputs.balanced(BATCH, rng)
        features = inputs.augmented(rows, rng, bool(options.recolour), bool(options.noise))
        return heads.loss(encoder(features), inputs.targets(rows), mutual)

    stop = None
    if validation is not None:
        refuse_overlap(data, validation)
        held = Inputs(validation.thinned(_VALIDATION_WINDOWS), front_end, run)
        every = np.arange(len(held.windows))

        def validation_loss() -> float:
            measure_norms(encoder, inputs[evenly(np.arange(len(data)), 2 * BATCH)])
            batches = np.split(every, range(BATCH, len(every), BATCH))
            embedding = torch.cat([encoder(held[rows]) for rows in batches])
            return float(heads.loss(embedding, held.targets(every), mutual))

        between = max(round(epoch), _LEAST_STEPS_BETWEEN_CHECKS)
        stop = EarlyStop(validation_loss, between, round(_PATIENCE_EPOCHS * epoch))
    rate = _LEARNING_RATE if run.budget_s is None else _BUDGET_LEARNING_RATE
    run.choose("learning rate", f"{rate:g}")
    stage = Stage("supervised", round(_EPOCHS * epoch), rate, decay=cosine, bfloat16=True)
    run.train(stage, nn.ModuleList([encoder, heads]), loss, stop)
    return Trained(encoder, front_end, head=heads)
