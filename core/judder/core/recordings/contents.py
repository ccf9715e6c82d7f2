"""What a format's reader finds in a file, before any option is applied."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Block = NDArray[Any]

BLOCK_SAMPLES = 1 << 16  # per channel: small enough to stay in cache, large enough to be cheap


@dataclass(frozen=True)
class Column:
    """One series in a file. `not_signal` says what it is instead, such as "a time column"."""

    name: str
    rate_hz: float | None = None
    unit: str | None = None
    not_signal: str | None = None


@dataclass(frozen=True)
class Contents:
    """`read` takes column indices, and yields their values as stored in (columns, n) blocks."""

    columns: Sequence[Column]
    read: Callable[[Sequence[int]], Iterator[Block]]
    rpm: float | None = None
