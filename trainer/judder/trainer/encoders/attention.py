"""Multi-head attention, full and ProbSparse.

Written out, since torch's fused kernel has no second derivative, which MAML needs.
"""

import math

import torch
from torch import Tensor, nn

_PROBSPARSE_FACTOR = 5  # Informer's c: c ln L queries attend, chosen on c ln L keys


def attention_weights(queries: Tensor, keys: Tensor) -> Tensor:
    """(..., Q, d) and (..., K, d) to (..., Q, K), each row summing to one."""
    return torch.softmax(queries * queries.shape[-1] ** -0.5 @ keys.transpose(-1, -2), -1)


class Attention(nn.Module):
    """Each of (B, Q, width) tokens gathers from (B, K, width) others."""

    def __init__(self, width: int, heads: int = 8) -> None:
        super().__init__()
        self.heads, self.depth = heads, width // heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, tokens: Tensor, others: Tensor) -> Tensor:
        projected = (self.query(tokens), self.key(others), self.value(others))
        gathered = self.gather(*map(self._split, projected))
        result: Tensor = self.out(gathered.transpose(1, 2).flatten(2))
        return result

    def weights(self, tokens: Tensor, others: Tensor) -> Tensor:
        """(B, heads, Q, K)"""
        return attention_weights(self._split(self.query(tokens)), self._split(self.key(others)))

    def gather(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """All shaped (B, heads, tokens, depth)."""
        return attention_weights(queries, keys) @ values

    def _split(self, tokens: Tensor) -> Tensor:
        return tokens.reshape(*tokens.shape[:2], self.heads, self.depth).transpose(1, 2)


class ProbSparseAttention(Attention):
    """Informer's self-attention (Zhou and others, 2021), O(L ln L) in the sequence's length.

    Only the queries whose scores on a sample of keys are least uniform attend. The rest get the
    mean of the values, which is what uniform attention would give them.
    """

    sample: Tensor

    def __init__(self, width: int, length: int, heads: int = 8) -> None:
        super().__init__(width, heads)
        self.length = length
        self.active = min(length, _PROBSPARSE_FACTOR * math.ceil(math.log(length)))
        # Training samples the keys afresh. A verdict must be repeatable, so it uses these.
        self.register_buffer("sample", torch.randperm(length)[: self.active])

    def gather(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        sample = torch.randperm(self.length)[: self.active] if self.training else self.sample
        scores = queries.detach() @ keys.detach()[:, :, sample].transpose(-1, -2)
        sparsity = scores.amax(-1) - scores.mean(-1)
        chosen = sparsity.topk(self.active).indices[..., None].expand(-1, -1, -1, self.depth)
        attended = super().gather(queries.gather(2, chosen), keys, values)
        return values.mean(2, keepdim=True).expand_as(values).scatter(2, chosen, attended)
