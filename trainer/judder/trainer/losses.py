"""The losses and distances that several methods share."""

import torch
from torch import Tensor
from torch.nn import functional


def nt_xent(first: Tensor, second: Tensor, temperature: float = 0.5) -> Tensor:
    """TS-SSML eq. 6 and 7, where row i of one (B, D) tensor pairs with row i of the other."""
    unit = functional.normalize(torch.cat([first, second]))
    similarity = (unit @ unit.T / temperature).fill_diagonal_(-torch.inf)
    partner = torch.arange(len(unit), device=unit.device).roll(len(first))
    return functional.cross_entropy(similarity, partner)


def prototype_loss(support: Tensor, query: Tensor, scores: Tensor | None = None) -> Tensor:
    """TS-SSML eq. 12 to 15, on (labels, K, D) and (labels, Q, D), with (labels, K) scores."""
    if scores is None:
        prototypes = support.mean(1)
    else:
        prototypes = (scores.softmax(1)[..., None] * support).sum(1)
    truth = torch.arange(len(query), device=query.device).repeat_interleave(query.shape[1])
    return functional.cross_entropy(-torch.cdist(query.flatten(0, 1), prototypes), truth)


def symmetric_kl(first: Tensor, second: Tensor) -> Tensor:
    """The mean of KL(p, q) and KL(q, p), for (B, labels) logits."""
    p, q = first.log_softmax(1), second.log_softmax(1)
    return ((p.exp() - q.exp()) * (p - q)).sum(1).mean() / 2


def mmd(first: Tensor, second: Tensor) -> Tensor:
    """The unbiased squared maximum mean discrepancy of (N, D) and (M, D), both of two rows or more.

    The kernel is Gaussian, as wide as the median distance between rows.
    """
    both, n, m = torch.cat([first, second]), len(first), len(second)
    squared = torch.cdist(both, both).square()
    others = ~torch.eye(n + m, dtype=torch.bool, device=both.device)
    width = squared.detach()[others].median().clamp_min(1e-12)
    kernel = torch.exp(-squared / (2 * width)) * others
    within = kernel[:n, :n].sum() / (n * (n - 1)) + kernel[n:, n:].sum() / (m * (m - 1))
    return within - 2 * kernel[:n, n:].mean()
