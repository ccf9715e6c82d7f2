"""A line plot as the numbers that its SVG needs.

The SVG is complete without a script. plots.js reads the same paths back, to zoom, to draw finer
axes and to say what lies under the pointer.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from judder.core.dsp.signal import Floats

GRID = (100_000, 10_000)  # paths are whole numbers on this grid: finer than any bin that is shown
_MOST_POINTS = 16_384
_HEADROOM = 0.12  # of the height, for the cursors' names
_GAP_STEPS = 3.5  # a trend that skips more of its usual steps is broken there


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    role: Literal["now", "before", "peak"]
    x: Floats
    y: Floats


@dataclass(frozen=True)
class Mark:
    """A line across the plot, at a value of x or of y."""

    at: float
    text: str = ""


@dataclass(frozen=True)
class Cursor:
    """Marks that are shown and hidden together. One with no text is a sideband."""

    key: str
    name: str
    marks: list[Mark]
    shown: bool = True


@dataclass(frozen=True, eq=False)
class Plot:
    key: str
    title: str
    x_unit: Literal["Hz", "s", "date"]
    """A date is in Unix milliseconds."""
    y_unit: str
    traces: list[Trace]
    """The last is drawn on top."""
    x_range: tuple[float, float]
    caption: str = ""
    cursors: list[Cursor] = field(default_factory=list)
    limits: list[Mark] = field(default_factory=list)
    shaft_hz: float | None = None
    from_zero: bool = True
    first_view: float = 1.0
    """The share of `x_range` that a script shows at first."""
    step_ms: int = 0
    """Of a trend."""

    @cached_property
    def y_range(self) -> tuple[float, float]:
        values = np.concatenate([[], *(trace.y[self._within(trace)] for trace in self.traces)])
        values = values if len(values) else np.zeros(1)
        low = 0.0 if self.from_zero else float(values.min())
        high = max(float(values.max()), *(limit.at for limit in self.limits[:1]), low + 1e-6)
        return low, high + _HEADROOM * (high - low)

    @property
    def axes(self) -> dict[str, object]:
        """For plots.js."""
        return {
            "x": self.x_range,
            "y": self.y_range,
            "grid": GRID,
            "xUnit": self.x_unit,
            "yUnit": self.y_unit,
            "shaftHz": self.shaft_hz,
            "fromZero": self.from_zero,
            "firstView": self.first_view,
            "stepMs": self.step_ms,
            "headroom": _HEADROOM,
        }

    def across(self, x: float | Floats) -> float | Floats:
        """From 0 at the left to 1 at the right."""
        return (x - self.x_range[0]) / (self.x_range[1] - self.x_range[0])

    def down(self, y: float | Floats) -> float | Floats:
        """From 0 at the top to 1 at the bottom."""
        return (self.y_range[1] - y) / (self.y_range[1] - self.y_range[0])

    def path(self, trace: Trace) -> str:
        within = np.flatnonzero(self._within(trace))
        kept = within[extremes(trace.y[within], _MOST_POINTS)]
        x, y = trace.x[kept].astype(float), trace.y[kept].astype(float)
        grid = np.rint(np.column_stack([self.across(x), self.down(y)]) * GRID).astype(int)
        points = [f"{across},{down}" for across, down in grid.tolist()]
        starts = [0] if points else []
        if self.x_unit == "date" and len(x) > 1:
            steps = np.diff(x)
            starts += (np.flatnonzero(steps > _GAP_STEPS * np.median(steps)) + 1).tolist()
        for start in starts:  # the point is given twice, so that a lone one is drawn as a dot
            points[start] = f"M{points[start]} {points[start]}"
        return " ".join(points)

    def _within(self, trace: Trace) -> np.ndarray:
        return (self.x_range[0] <= trace.x) & (trace.x <= self.x_range[1])


def extremes(values: Floats, most: int) -> np.ndarray:
    """The indices, in order, of at most `most` of (n,) values, leaving out no peak or trough."""
    n = len(values)
    if n <= most:
        return np.arange(n)
    size = -(-n // (most // 2))
    groups = np.pad(values, (0, -n % size), "edge").reshape(-1, size)
    starts = np.arange(0, n, size)
    return np.union1d(starts + groups.argmin(axis=1), starts + groups.argmax(axis=1))
