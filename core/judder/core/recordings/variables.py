"""Named arrays, as MAT and NumPy files hold them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from judder.core.recordings.contents import BLOCK_SAMPLES, Block, Column, Contents


def from_variables(variables: Mapping[str, Any]) -> Contents:
    series, rate_hz, rpm = {}, None, None
    for name, value in variables.items():
        array = np.squeeze(value)
        if array.dtype.kind not in "fiu" or not array.size:
            continue
        if array.ndim == 0 and name.lower().endswith("rpm"):
            rpm = float(array)
        elif array.ndim == 0 and name.lower() in ("fs", "rate_hz", "samplefrequency"):
            rate_hz = float(array)
        elif array.ndim == 1:
            series[name] = array
        elif array.ndim == 2:
            rows = array if array.shape[0] < array.shape[1] else array.T
            series.update({f"{name}[{i}]": row for i, row in enumerate(rows)})
    arrays = list(series.values())

    def read(indices: Sequence[int]) -> Iterator[Block]:
        n = min(len(arrays[i]) for i in indices)
        for at in range(0, n, BLOCK_SAMPLES):
            yield np.stack([arrays[i][at : min(n, at + BLOCK_SAMPLES)] for i in indices])

    return Contents([Column(name, rate_hz) for name in series], read, rpm)
