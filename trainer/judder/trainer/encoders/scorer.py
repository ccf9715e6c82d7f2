"""How much a support window counts towards its prototype."""

from torch import Tensor, nn


class AttentionScorer(nn.Module):
    """(..., D) to (...): `w . tanh(W z + b)`, TS-SSML eq. 11. Untrained, it weighs all alike."""

    def __init__(self, size: int, hidden: int = 64) -> None:
        super().__init__()
        self.project = nn.Linear(size, hidden)
        self.attend = nn.Linear(hidden, 1, bias=False)
        nn.init.zeros_(self.attend.weight)

    def forward(self, embedding: Tensor) -> Tensor:
        score: Tensor = self.attend(self.project(embedding).tanh())[..., 0]
        return score
