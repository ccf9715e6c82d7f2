"""Where a live source's samples lie in its stream, across gaps and restarts."""

import time
from collections.abc import Sequence

import numpy as np

from judder.core.units import to_g
from judder.edge.sources.base import Block


class Timeline:
    def __init__(self) -> None:
        self._next_s = 0.0
        self._gap = False
        self._delivered_at: float | None = None
        self._interrupted = False

    def skip(self, lost_s: float) -> None:
        """This much signal was lost."""
        self._next_s += lost_s
        self._gap = True

    def interrupt(self) -> None:
        """The stream stopped, so only the host's clock can tell how much is lost."""
        self._interrupted = True

    def block(
        self,
        values: np.ndarray,
        rate_hz: float,
        g_per_value: Sequence[float] | None,
        concern: str = "",
    ) -> Block:
        """The next block, of (channels, n) raw values. None: nobody has stated their unit."""
        now, duration_s = time.monotonic(), values.shape[1] / rate_hz
        factors = tuple(g_per_value or ())
        samples = to_g(values, factors or [1.0])
        if self._interrupted and self._delivered_at is not None:
            self.skip(max(0.0, now - self._delivered_at - duration_s))
        block = Block(
            samples,
            rate_hz,
            self._next_s,
            gap=self._gap,
            concern=concern,
            scaled=bool(factors),
            g_per_value=factors,
        )
        self._next_s += duration_s
        self._gap = self._interrupted = False
        self._delivered_at = now
        return block
