"""Batch normalisation's running statistics, which short or unusual training leaves wrong."""

import torch
from torch import Tensor, nn

_MOMENTUM = 0.1  # torch's own


def norms_of(model: nn.Module) -> list[nn.BatchNorm1d | nn.BatchNorm2d]:
    return [m for m in model.modules() if isinstance(m, nn.BatchNorm1d | nn.BatchNorm2d)]


def set_momentum(model: nn.Module, step: int) -> None:
    """Average the first batches evenly, or the initial variance of 1 lingers for fifty steps."""
    for norm in norms_of(model):
        norm.momentum = max(_MOMENTUM, 1 / (step + 1))


def measure_norms(model: nn.Module, features: Tensor) -> None:
    """Set batch normalisation's statistics from one batch, and leave the model evaluating.

    They are measured anew whenever weights are mixed or adapted: an extrapolated variance can be
    negative, and a verdict must not depend on what else is in its batch.
    """
    for norm in norms_of(model.eval()):
        norm.train().momentum = 1.0
    with torch.no_grad():
        model(features)
    model.eval()
