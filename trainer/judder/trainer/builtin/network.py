"""The built-in model's networks: one names families of lines, and one matches a site's labels."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.core.features.evidence import EVIDENCE_SIZE
from judder.core.features.signature import SIGNATURE_SIZE
from judder.trainer.encoders.compact import CompactMswtEncoder

_MEMBERS = 3  # networks that learn apart disagree where real machines are unlike simulated ones
_PICTURE_SIZE = 16
_PICTURE_WEIGHT = 0.6  # against the signature, which carries over to real machines better
MATCHING_SIZE = SIGNATURE_SIZE + _PICTURE_SIZE


class Member(nn.Module):
    """Evidence (B, EVIDENCE_SIZE) to a point among its prototypes."""

    def __init__(self, labels: int, width: int = 64) -> None:
        super().__init__()
        self.place = nn.Sequential(
            nn.Linear(EVIDENCE_SIZE, width),
            nn.ReLU(),
            nn.Linear(width, width // 2),
            nn.ReLU(),
            nn.Linear(width // 2, labels),
        )
        self.centres = nn.Parameter(1.5 * torch.eye(labels))

    def squared_distances(self, evidence: Tensor) -> Tensor:
        squared: Tensor = (self.place(evidence)[:, None] - self.centres).square().sum(-1)
        return squared


class Naming(nn.Module):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.members = [Member(labels) for _ in range(_MEMBERS)]
        self.registered = nn.ModuleList(self.members)

    def forward(self, evidence: Tensor) -> tuple[Tensor, Tensor]:
        """Embeddings and prototypes, scaled so that a squared distance is the members' mean."""
        embeddings = torch.cat([member.place(evidence) for member in self.members], 1)
        centres = torch.cat([member.centres for member in self.members], 1)
        return embeddings / math.sqrt(_MEMBERS), centres / math.sqrt(_MEMBERS)


class Matching(nn.Module):
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.pictures = CompactMswtEncoder(rows, _PICTURE_SIZE, width=8)

    def forward(self, features: Tensor, evidence: Tensor) -> Tensor:
        """A frame's pictures, and its signature."""
        seen = _PICTURE_WEIGHT * functional.normalize(self.pictures(features))
        return torch.cat([evidence, seen], 1)
