"""A speed track: the shaft's angle through one frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from judder.core.dsp.signal import Floats

STEPS = 128  # between two, the speed is taken as constant: 0.01 rad at 1 kHz on a fast drive
MIDDLES = (np.arange(STEPS) + 0.5) / STEPS
"""Of each step, as a share of the frame."""


@dataclass(frozen=True, eq=False)
class Track:
    relative: Floats
    """(STEPS,) the speed at even times, over its mean."""

    @classmethod
    def of(cls, speeds: Floats) -> Self:
        """From speeds at `MIDDLES`, in any unit."""
        return cls(speeds / speeds.mean())

    @property
    def turns(self) -> Floats:
        """(STEPS + 1,) the angle from the frame's start to its end, as a share of the whole."""
        return np.concatenate([[0.0], np.cumsum(self.relative) / STEPS])

    @property
    def swing(self) -> float:
        """From the lowest speed to the highest, as a share of the mean."""
        return float(np.ptp(self.relative))
