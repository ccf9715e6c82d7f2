"""Learning an initialisation: MAML and FOMAML (Finn and others, 2017), Reptile (Nichol and others,
2018). They are baselines in two of the papers, and CGML++'s experts are MAML models."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from judder.core.errors import JudderError
from judder.core.machine.faults import HEALTHY
from judder.trainer.classifier import (
    INNER_RATE,
    INNER_STEPS,
    Batch,
    Classifier,
    choose_backbone,
    descend,
    loss_at,
)
from judder.trainer.episodes import Split
from judder.trainer.loop import Run, Stage
from judder.trainer.methods.supervised import as_trained
from judder.trainer.options import Options
from judder.trainer.trained import Inputs, Trained, waveform_front_end
from judder.trainer.windows import Windows

Rule = Literal["maml", "fomaml", "reptile"]

_QUERY_WINDOWS = 16  # in a task, over all its labels
_ITERATIONS = 1000


@dataclass(frozen=True)
class InnerLoop:
    """One task's adaptation. The defaults are CGML++'s."""

    shots: int = 1
    steps: int = INNER_STEPS
    rate: float = INNER_RATE


def meta_loss(
    model: nn.Module, support: Batch, query: Batch, rule: Rule, inner: InnerLoop
) -> Tensor:
    """A loss whose gradient at the model's weights is the rule's meta-gradient."""
    adapted = descend(model, support, inner.steps, inner.rate, second_order=rule == "maml")
    if rule != "reptile":
        return loss_at(model, adapted, query)
    moves = [
        (own - adapted[name].detach()).square().sum() for name, own in model.named_parameters()
    ]
    return torch.stack(moves).sum() / 2


def meta_train(
    model: Classifier,
    domains: Sequence[Split],
    rule: Rule,
    inner: InnerLoop,
    stage: Stage,
    run: Run,
) -> None:
    """Each step is one task from one of the domains."""
    front_end = waveform_front_end(domains[0].support)
    sides = [[Inputs(side, front_end, run) for side in (d.support, d.query)] for d in domains]

    def loss(rng: np.random.Generator) -> Tensor:
        chosen = int(rng.integers(len(domains)))
        split = domains[chosen]
        episode = split.episode(inner.shots, -(-_QUERY_WINDOWS // len(split.names)), rng)
        support, query = (
            (inputs[rows], inputs.targets(rows, model.labels))
            for inputs, rows in zip(sides[chosen], (episode.support, episode.query), strict=True)
        )
        return meta_loss(model, support, query, rule, inner)

    run.train(stage, model, loss)


def sub_domains(data: Windows) -> list[Split]:
    """A split for each domain that has two labels; if none has, one for all the data.

    A healthy machine has no defect size, so it also joins the other domains at its condition.
    """
    domains, conditions = data.column("domain"), data.column("condition")
    splits = []
    for domain in np.unique(domains):
        own = domains == domain
        healthy = (data.labels == HEALTHY) & np.isin(conditions, conditions[own])
        try:
            splits.append(Split.by_time(data[own | healthy]))
        except JudderError:
            continue
    return splits or [Split.by_time(data)]


def _train(rule: Rule, data: Windows, options: Options, run: Run) -> Trained:
    data = data.labelled()
    model = Classifier(choose_backbone(options, run), data.samples.shape[-1], data.names)
    stage = Stage(rule, _ITERATIONS)
    meta_train(model, sub_domains(data), rule, InnerLoop(options.shots or 1), stage, run)
    return as_trained(model, data)


train_maml = partial(_train, "maml")
train_fomaml = partial(_train, "fomaml")
train_reptile = partial(_train, "reptile")
