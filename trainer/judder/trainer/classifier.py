"""A backbone with a linear head, and the few gradient steps that adapt it to a support set."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

from judder.trainer.encoders.base import Encoder
from judder.trainer.encoders.cnn import LightCnn, WaveformCnn
from judder.trainer.encoders.resnet import ResNet1d
from judder.trainer.encoders.transformer import Informer1d, Transformer1d
from judder.trainer.loop import Run
from judder.trainer.norms import measure_norms
from judder.trainer.options import Backbone, Options

Batch = tuple[Tensor, Tensor]
"""Features, and their labels as positions among the classifier's."""

INNER_RATE = 0.01
INNER_STEPS = 5
_SHORT_BUDGET_S = 900.0  # on one core, ResNet1D sees 45 windows a second and LightCNN 1,400

_BACKBONES: dict[Backbone, Callable[[int], Encoder]] = {
    "resnet1d": lambda _: ResNet1d(),
    "lightcnn": lambda _: LightCnn(),
    "transformer1d": Transformer1d,
    "informer1d": Informer1d,
    "cnn": WaveformCnn,
}


class Classifier(nn.Module):
    def __init__(self, backbone: Backbone, window: int, labels: tuple[str, ...]) -> None:
        super().__init__()
        self.backbone, self.window, self.labels = backbone, window, labels
        self.encoder = _BACKBONES[backbone](window)
        self.head = nn.Linear(self.encoder.size, len(labels))

    def forward(self, features: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(features))
        return logits

    def for_labels(self, labels: tuple[str, ...]) -> "Classifier":
        """A copy with these labels. Unless it knows them all, its head starts from zero."""
        other = copy.deepcopy(self)
        known = set(labels) <= set(self.labels)
        rows = [self.labels.index(label) if known else 0 for label in labels]
        other.labels = labels
        other.head.weight = nn.Parameter(self.head.weight.detach()[rows] * known)
        other.head.bias = nn.Parameter(self.head.bias.detach()[rows] * known)
        return other


def choose_backbone(options: Options, run: Run) -> Backbone:
    backbone = options.backbone or ("resnet1d" if run.affords(_SHORT_BUDGET_S) else "lightcnn")
    run.choose("backbone", backbone)
    return backbone


def loss_at(model: nn.Module, weights: dict[str, Tensor], batch: Batch) -> Tensor:
    return functional.cross_entropy(functional_call(model, weights, batch[0]), batch[1])


def descend(
    model: nn.Module,
    support: Batch,
    steps: int = INNER_STEPS,
    rate: float = INNER_RATE,
    second_order: bool = False,
) -> dict[str, Tensor]:
    """The weights after plain gradient steps on the support, as a function of the model's own.

    Without `second_order` the gradients count as constants, which is FOMAML.
    """
    # Matrices go through the graph in the layers' own precision, which halves a large network's
    # memory traffic. The steps are too small for bfloat16, so they are summed apart from it.
    own = dict(model.named_parameters())
    rounded = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else None
    sums = {name: weight.detach().clone() for name, weight in own.items()}
    weights = {name: w.to(rounded) if w.is_cpu and w.ndim > 1 else w for name, w in own.items()}
    for _ in range(steps):
        moves = torch.autograd.grad(
            -rate * loss_at(model, weights, support), [*weights.values()], create_graph=second_order
        )
        for name, move in zip(own, moves, strict=True):
            weights[name] = _Moved.apply(weights[name], move, sums[name])  # type: ignore[no-untyped-call]
    return weights


class _Moved(torch.autograd.Function):
    """`weight + move`, whose value is rounded from a running `total` in full precision."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, move: Tensor, total: Tensor) -> Tensor:
        return total.add_(move).to(weight.dtype, copy=True)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradient, gradient, None


def fine_tune(
    model: Classifier, support: Batch, steps: int = INNER_STEPS, rate: float = INNER_RATE
) -> None:
    """Adapt the model in place, as the inner loop of its training did."""
    model.load_state_dict(descend(model.train(), support, steps, rate), strict=False)
    measure_norms(model, support[0])
