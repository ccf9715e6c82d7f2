"""Trains the built-in model's namer, and writes it as a graph of its own."""

import io
import warnings
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from judder.core.model.namer import Namer, NamerCard
from judder.trainer.builtin.network import Member, Naming
from judder.trainer.builtin.tables import LABELS, Table
from judder.trainer.loop import Run, Stage, cosine

_HELD_OUT = 0.08
_BATCH, _EPOCHS, _LEAST_STEPS = 384, 10, 150
_NOISE = 0.08  # on every input, so that no single exact reading is relied upon
_PULL = 0.01  # toward the true prototype, which keeps a class inside a radius
_RADIUS_MARGIN = 2.0  # real faults lie farther out than simulated ones


def train_namer(tables: Sequence[Table], run: Run, share: float) -> NamerCard:
    """There is one table for each simulated machine. `share` is of the run's budget."""
    held = max(round(_HELD_OUT * len(tables)), 1)
    (rows, labels), (held_rows, held_labels) = (
        [run.tensor(np.concatenate(part)) for part in zip(*some, strict=True)]
        for some in (tables[held:], tables[:held])
    )
    network, steps = Naming(len(LABELS)), max(_EPOCHS * len(rows) // _BATCH, _LEAST_STEPS)
    for i, member in enumerate(network.members):
        own_share = share / (len(network.members) - i * share)
        stage = Stage(f"namer {i + 1}", steps, 5e-3, own_share, cosine, 0.1)
        run.train(stage, member, partial(_loss, member, rows, labels, run))

    with torch.no_grad():
        nearest, guesses = torch.cdist(*network(held_rows)).min(1)
    named = (guesses == held_labels)[held_labels > 0].float().mean()
    run.choose("defects named on other simulated machines", f"{float(named):.1%}")
    radius = _RADIUS_MARGIN * float(nearest.quantile(0.999))
    card = NamerCard(
        graph=_traced(network.cpu(), held_rows[:2].cpu()), labels=LABELS, radius=radius
    )
    return card.model_copy(update={"check": tuple(Namer(card).check.tolist())})


def _loss(
    member: Member, rows: Tensor, labels: Tensor, run: Run, rng: np.random.Generator
) -> Tensor:
    batch = run.tensor(rng.integers(len(rows), size=_BATCH))
    evidence, truth = rows[batch], labels[batch]
    squared = member.squared_distances(evidence + _NOISE * torch.randn_like(evidence))
    return (
        functional.cross_entropy(-squared, truth) + _PULL * squared.gather(1, truth[:, None]).mean()
    )


def _traced(network: Naming, sample: Tensor) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            network,
            (sample,),
            buffer,  # type: ignore[arg-type]
            input_names=["evidence"],
            output_names=["embedding", "prototypes"],
            dynamic_axes={"evidence": {0: "batch"}, "embedding": {0: "batch"}},
            dynamo=False,
        )
    return buffer.getvalue()
