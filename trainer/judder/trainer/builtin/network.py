"""The built-in model: one branch names textbook faults, the other tells a site's labels apart."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from judder.core.features.evidence import (
    CONTEXT_SIZE,
    EVIDENCE_SIZE,
    FAMILY_SIZE,
    LINES_SIZE,
    SHAFT_SIZE,
)
from judder.core.features.lines import FAMILIES
from judder.core.features.signature import SIGNATURE_SIZE
from judder.trainer.encoders.compact import CompactMswtEncoder

MEMBERS = 4  # networks that learn apart disagree where real machines are unlike simulated ones
_MEMBER_SIZE = 10
_PICTURE_SIZE = 16
_PICTURE_WEIGHT = 0.6  # against the signature, which carries over to real machines better

TEXTBOOK = slice(0, MEMBERS * _MEMBER_SIZE)
MAIN = slice(TEXTBOOK.stop, TEXTBOOK.stop + SIGNATURE_SIZE + _PICTURE_SIZE)


class Namer(nn.Module):
    """Evidence (B, EVIDENCE_SIZE) to a point among the textbook prototypes.

    Every family of lines is read by the same weights, so that what is learned about harmonics and
    sidebands in one serves them all.
    """

    def __init__(self, labels: int, width: int = 48) -> None:
        super().__init__()
        self.read = nn.Linear(2 * FAMILY_SIZE, 2 * width)
        self.family = nn.Parameter(0.3 * torch.randn(len(FAMILIES), 2 * width))
        self.context = nn.Linear(CONTEXT_SIZE, 2 * width)
        self.sum_up = nn.Sequential(nn.ReLU(), nn.Linear(2 * width, width // 2), nn.ReLU())
        self.shaft = nn.Sequential(nn.Linear(SHAFT_SIZE + CONTEXT_SIZE, 2 * width), nn.ReLU())
        self.decide = nn.Sequential(
            nn.Dropout(0.1),
            nn.Linear(len(FAMILIES) * width // 2 + 2 * width, 2 * width),
            nn.ReLU(),
            nn.Linear(2 * width, _MEMBER_SIZE),
        )
        self.centres = nn.Parameter(1.5 * torch.eye(labels, _MEMBER_SIZE))

    def forward(self, evidence: Tensor) -> Tensor:
        lines = evidence[:, :LINES_SIZE].reshape(-1, 2, len(FAMILIES), FAMILY_SIZE)
        read = self.read(torch.cat([lines[:, 0], lines[:, 1]], -1))
        families = self.sum_up(read + self.family + self.context(evidence[:, None, -CONTEXT_SIZE:]))
        shaft = self.shaft(evidence[:, LINES_SIZE:])
        embedding: Tensor = self.decide(torch.cat([families.flatten(1), shaft], 1))
        return embedding

    def squared_distances(self, evidence: Tensor) -> Tensor:
        squared: Tensor = (self(evidence)[:, None] - self.centres).square().sum(-1)
        return squared


class Builtin(nn.Module):
    def __init__(self, labels: int, rows: int) -> None:
        super().__init__()
        self.namers = nn.ModuleList(Namer(labels) for _ in range(MEMBERS))
        self.pictures = CompactMswtEncoder(rows, _PICTURE_SIZE, width=8)

    def forward(self, features: Tensor, evidence: Tensor) -> Tensor:
        named = self.textbook(evidence[:, :EVIDENCE_SIZE])
        return torch.cat([named, self.main(features, evidence[:, EVIDENCE_SIZE:])], 1)

    def textbook(self, evidence: Tensor) -> Tensor:
        """Scaled so that a squared distance is the mean of the members'."""
        return torch.cat([namer(evidence) for namer in self.namers], 1) / math.sqrt(MEMBERS)

    def textbook_centres(self) -> Tensor:
        return torch.cat([namer.get_parameter("centres") for namer in self.namers], 1) / math.sqrt(
            MEMBERS
        )

    def main(self, pictures: Tensor, signature: Tensor) -> Tensor:
        seen = _PICTURE_WEIGHT * functional.normalize(self.pictures(pictures))
        return torch.cat([signature, seen], 1)


class MainScorer(nn.Module):
    """Attention scores from the main view, since that is what a site enrols."""

    def __init__(self, scorer: nn.Module) -> None:
        super().__init__()
        self.scorer = scorer

    def forward(self, embedding: Tensor) -> Tensor:
        score: Tensor = self.scorer(embedding[:, MAIN])
        return score
