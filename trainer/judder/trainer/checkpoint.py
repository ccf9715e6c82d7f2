"""One training stage's state on disk, so that an interrupted run carries on where it was."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from judder.export.exporter import write_atomically
from judder.trainer.arrays import pack, unpack


@dataclass
class Position:
    """How far a stage has come."""

    losses: list[float] = field(default_factory=list)
    """One for each step taken."""
    progress: float = 0.0
    """From 0 to 1, by steps or by time, whichever is further on."""
    spent_s: float = 0.0


def save(path: Path, module: nn.Module, optimiser: torch.optim.Optimizer, at: Position) -> None:
    position = {name: torch.tensor(value) for name, value in vars(at).items()}
    groups = {"weights": module.state_dict(), "position": position}
    if at.progress < 1:
        groups |= {n: optimiser.state[p] for n, p in module.named_parameters() if p.requires_grad}
    write_atomically(path, pack(groups))


def restore(path: Path, module: nn.Module, optimiser: torch.optim.Optimizer) -> Position:
    """Load the saved state into the module and optimiser. Without one, the stage starts anew."""
    groups = unpack(path.read_bytes()) if path.is_file() else None
    if groups is None:
        return Position()
    module.load_state_dict(groups["weights"])
    for name, parameter in module.named_parameters():
        for key, value in groups.get(name, {}).items():
            # The fused optimiser needs its moments laid out in memory as their parameter is.
            like = value if key == "step" else parameter
            optimiser.state[parameter][key] = torch.empty_like(like, device=parameter.device).copy_(
                value
            )
    position: dict[str, Any] = {name: value.tolist() for name, value in groups["position"].items()}
    return Position(**position)
