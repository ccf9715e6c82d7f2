"""Named arrays as bytes, with no pickle: checkpoints, and the weights kept for adaptation."""

import io
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

_VERSION = 1

Tensors = dict[str, Tensor]


def pack(groups: Mapping[str, Mapping[str, Tensor]]) -> bytes:
    flat = {
        f"{group}/{name}": tensor.detach().cpu().numpy()
        for group, tensors in groups.items()
        for name, tensor in tensors.items()
    }
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, version=_VERSION, **flat)
    return buffer.getvalue()


def unpack(content: bytes) -> dict[str, Tensors] | None:
    """The groups, or None if the bytes are damaged or of another version."""
    groups: dict[str, Tensors] = {}
    try:
        with np.load(io.BytesIO(content)) as arrays:
            if arrays["version"] != _VERSION:
                return None
            for key in set(arrays) - {"version"}:
                group, name = key.split("/", 1)
                groups.setdefault(group, {})[name] = torch.from_numpy(arrays[key])
    except Exception:  # zip, zlib and NumPy each raise their own
        return None
    return groups
