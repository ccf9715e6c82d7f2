"""Few-shot episodes. They come only from a Split, and a Split cannot share a sample."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.errors import JudderError
from judder.trainer.windows import Indices, Windows


@dataclass(frozen=True)
class Episode:
    """Rows of the split's two sides, each shaped (labels, count), in the order of its `names`."""

    support: Indices
    query: Indices


@dataclass(frozen=True, eq=False)
class Split:
    support: Windows
    query: Windows

    def __post_init__(self) -> None:
        refuse_overlap(self.support, self.query)
        if len(self.names) < 2:
            raise JudderError(
                "fewer than two labels have enough signal for both examples and queries; give "
                "each label a recording of a second or more"
            )

    @classmethod
    def by_time(cls, windows: Windows, at: float = 0.5) -> "Split":
        """The start of each recording teaches and the rest asks."""
        return cls(windows.between(0, at), windows.between(at, 1))

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in self.support.names if name in self.query.names)

    def episode(self, shots: int, queries: int, rng: np.random.Generator) -> Episode:
        return Episode(
            self.support.draw(shots, rng, self.names), self.query.draw(queries, rng, self.names)
        )

    def episodes(self, count: int, shots: int, queries: int, seed: int) -> Iterator[Episode]:
        """The same for every model, so that their results pair up."""
        rng = np.random.default_rng(seed)
        return (self.episode(shots, queries, rng) for _ in range(count))

    @property
    def shares_bearings(self) -> bool | None:
        """Whether a physical bearing is on both sides; None if the list does not say."""
        ours, theirs = (set(side.column("bearing_id")) for side in (self.support, self.query))
        paths = set(self.support.column("path")) & set(self.query.column("path"))
        if paths or (ours & theirs) - {""}:
            return True
        return None if "" in ours | theirs else False


def nearest(centres: Floats, queries: Floats) -> Indices:
    """The row of the (N, D) centres that is nearest to each of the (Q, D) queries, however far."""
    rows: Indices = np.linalg.norm(queries[:, None] - centres, axis=-1).argmin(1)
    return rows


def refuse_overlap(first: Windows, second: Windows) -> None:
    """Raise if any window of one shares a sample with any window of the other."""
    ours, theirs = (
        np.array([str(e.path.resolve()) for e in side.entries])[side.recording]
        for side in (first, second)
    )
    for path in set(ours) & set(theirs):
        a, b = first.span[ours == path], second.span[theirs == path]
        if ((a[:, :1] < b[:, 1]) & (b[:, 0] < a[:, 1:])).any():
            raise JudderError(
                f"{path} has the same samples among the examples and the queries; "
                "split by recording or by time"
            )
