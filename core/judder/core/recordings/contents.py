"""What a format's reader finds in a file, before any option is applied."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from judder.core.errors import JudderError

Block = NDArray[Any]

BLOCK_SAMPLES = 1 << 16  # per channel: small enough to stay in cache, large enough to be cheap
MAX_BLOCK_VALUES = 1 << 20  # of all channels together
HEAD_ROWS = 2048  # enough to see a clock of milliseconds tick at any rate
MAX_CHANNELS = 1024  # libsndfile's limit too
TIME = "a time column"
SPEED = "a speed"
TEMPERATURE = "a temperature"
SPECTRUM = "a spectrum, not a time record"


@dataclass(frozen=True)
class Column:
    """One series in a file.

    `seconds` reads each sample's time, where the file has that in place of a rate.
    `not_signal` says what the column is instead of a signal, such as "a time column".
    `unlikely` marks a signal that seems to be no vibration, and is read only if no other is left.
    The values of integer audio are fractions of `full_scale_counts`; `calibration` is what full
    scale stands for, as a number and its unit. `head` holds the first values.
    """

    name: str
    rate_hz: float | None = None
    unit: str | None = None
    seconds: Callable[[], Iterable[Block]] | None = None
    not_signal: str | None = None
    length: int = 0  # where columns may differ in it
    unlikely: bool = False
    alias: str = ""
    calibration: tuple[float, str] | None = None
    full_scale_counts: int | None = None
    head: Block | None = field(default=None, compare=False, repr=False)

    def pairs_with(self, other: "Column") -> bool:
        """Whether the two were sampled together. A recorder that dies may leave one a bit short."""
        alike = math.isclose(self.length, other.length, rel_tol=0.05)
        return alike and self.rate_hz == other.rate_hz


@dataclass(frozen=True)
class Contents:
    """`read` takes column indices, and yields their values as stored in (columns, n) blocks."""

    columns: Sequence[Column]
    read: Callable[[Sequence[int]], Iterator[Block]]
    rpm: float | None = None


class Series(Protocol):
    """A row of values that can be read in parts, wherever it is kept."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> Block: ...


def block_length(channels: int) -> int:
    return min(BLOCK_SAMPLES, MAX_BLOCK_VALUES // channels)


def in_blocks(series: Sequence[Series]) -> Iterator[Block]:
    """(series, n) blocks, as far as the shortest goes."""
    n = min(len(one) for one in series)
    length = block_length(len(series))
    for at in range(0, n, length):
        yield np.stack([one[at : min(n, at + length)] for one in series])


def check_size(size_bytes: int, limit_mb: int, kind: str) -> None:
    """Refuse a file whose library would load all of it, before it does."""
    if size_bytes > limit_mb * 1e6:
        raise JudderError(
            f"{size_bytes / 1e6:,.0f} MB is over the limit of {limit_mb:,} MB for {kind}, which is "
            "read whole; save it as WAV, or in shorter parts"
        )


def check_channels(count: int) -> None:
    if count > MAX_CHANNELS:
        raise JudderError(
            f"{count:,} columns is over the limit of {MAX_CHANNELS:,}; "
            "save one column per channel and one row per sample"
        )
