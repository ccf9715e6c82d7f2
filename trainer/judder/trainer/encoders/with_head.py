"""TS-SSML's output head, which its paper mentions and does not describe."""

import torch
from torch import Tensor, nn

from judder.trainer.encoders.base import Encoder

_LEAST_VARIANCE = 1e-3  # of the mean: the answers are the same from a tenth to ten times this


class WithHead(Encoder):
    """A linear map after which the windows of one label scatter alike in every direction.

    Contrastive training spends the embedding's widest directions on what differs between the
    windows of one recording. A plain distance is then decided by those, and not by the fault.
    The map also magnifies what changes with load, so it wants examples from the load that is asked.
    """

    def __init__(self, network: Encoder, by_label: list[Tensor]) -> None:
        """`by_label` holds the network's (windows, size) embeddings of each label."""
        from sklearn.covariance import ledoit_wolf

        super().__init__()
        self.network, self.size = network, network.size
        scatter = torch.cat([own - own.mean(0) for own in by_label]).double().cpu().numpy()
        variances, axes = torch.linalg.eigh(torch.from_numpy(ledoit_wolf(scatter)[0]))
        variances = variances.clamp_min(_LEAST_VARIANCE * float(variances.mean()) + 1e-12)
        weight = (axes / variances.sqrt()).T.to(by_label[0])
        self.head = nn.Linear(self.size, self.size, device=weight.device)
        self.head.weight = nn.Parameter(weight.contiguous())
        self.head.bias = nn.Parameter(-weight @ torch.cat(by_label).mean(0))

    def forward(self, features: Tensor) -> Tensor:
        embedding: Tensor = self.head(self.network(features))
        return embedding
