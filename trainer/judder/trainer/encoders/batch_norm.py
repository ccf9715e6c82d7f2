"""Batch normalisation whose second derivative, which MAML needs, is quick on a CPU.

Torch's own takes some sixty passes over the maps, and this one ten. With u the normalised maps, s
one over their deviation and P(v) = v - mean(v) - u mean(v u), the first derivative is gain s P(v).
Torch has one kernel for that, and the second derivative is made of the same terms.
"""

from typing import Any

import torch
from torch import Tensor, nn


class BatchNorm(nn.BatchNorm2d):
    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and input.is_cpu):
            return super().forward(input)
        maps: Tensor = _Norm.apply(input, self.weight, self.bias, self)  # type: ignore[no-untyped-call]
        return maps


def _projected(v: Tensor, maps: Tensor, gain: Tensor, mean: Tensor, scale: Tensor) -> Any:
    """gain s P(v), and each channel's sums of v u and of v."""
    return torch.ops.aten.native_batch_norm_backward(
        v, maps, gain, None, None, mean, scale, True, 0.0, [True] * 3
    )


class _Norm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, maps: Tensor, gain: Tensor, bias: Tensor, layer: BatchNorm) -> Tensor:
        normed, mean, scale = torch.native_batch_norm(
            maps,
            gain,
            bias,
            layer.running_mean,
            layer.running_var,
            True,
            layer.momentum or 0.0,
            layer.eps,
        )
        ctx.save_for_backward(maps, gain, mean, scale)
        return normed

    @staticmethod
    def backward(ctx: Any, v: Tensor) -> Any:
        return *_Gradient.apply(v, *ctx.saved_tensors), None  # type: ignore[no-untyped-call]


class _Gradient(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, v: Tensor, maps: Tensor, gain: Tensor, mean: Tensor, scale: Tensor
    ) -> Any:
        ctx.save_for_backward(v, maps, gain, mean, scale)
        return _projected(v, maps, gain, mean, scale)

    @staticmethod
    def backward(ctx: Any, a: Tensor, b: Tensor, c: Tensor) -> Any:
        """`a`, `b` and `c` weigh the gradients of the maps, the gain and the bias."""
        v, maps, gain, mean, scale = ctx.saved_tensors
        one, zero, count = torch.ones_like(gain), torch.zeros_like(gain), maps[:, 0].numel()

        def affine(
            of: Tensor, factor: Tensor, offset: Tensor = zero, less: Tensor = zero
        ) -> Tensor:
            return torch.native_batch_norm(of, factor, offset, less, one, False, 0.0, 0.0)[0]

        by_v, v_u, _ = _projected(v, maps, one, mean, scale)
        by_a, a_u, _ = _projected(a, maps, gain, mean, scale)
        for_gain = _projected(a, by_v, one, zero, one)[1]
        shrink = -scale / count
        for_maps = affine(maps, shrink * gain * for_gain * scale, less=mean)
        for_maps += affine(by_v, b + shrink * gain * a_u)
        for_maps += affine(by_a, shrink * v_u)
        return by_a + affine(maps, b * scale, c, mean), for_maps, for_gain, None, None
