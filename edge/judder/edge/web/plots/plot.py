"""One plot, as the JSON that plots.js draws."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import PlainSerializer, TypeAdapter

from judder.core.dsp.signal import Floats

_DIGITS = 5  # of the largest value: finer than a screen, even after zooming past a knock


def _rounded(values: Floats) -> list[float]:
    """JSON writes NaN, a gap, as null."""
    largest = np.nanmax(np.abs(values), initial=1e-30)
    decimals = _DIGITS - 1 - int(np.floor(np.log10(largest)))
    return list(np.round(values.astype(float), decimals).tolist())


Values = Annotated[Any, PlainSerializer(_rounded)]
Times = Annotated[Any, PlainSerializer(lambda ts: ts.astype(np.int64).tolist())]


@dataclass(frozen=True, eq=False)
class Trace:
    name: str
    role: Literal["now", "before", "peak", "other"]
    """`now` is the one that the plot is about, and `before` its baseline."""
    y: Values


@dataclass(frozen=True)
class Mark:
    """A line across the plot, at a value of x or of y."""

    at: float
    text: str = ""


@dataclass(frozen=True)
class Cursor:
    """Marks that are shown and hidden together. One with no text is a sideband."""

    kind: str
    name: str
    marks: list[Mark]
    shown: bool = True
    component: str = ""


@dataclass(frozen=True)
class Outlook:
    """A forecast as drawn: from the level now to the urgent one, at three times."""

    from_ms: int
    from_db: float
    urgent_db: float
    low_ms: float
    at_ms: float
    high_ms: float


@dataclass(frozen=True, eq=False)
class Rows:
    """The spectra of a waterfall, oldest first."""

    ts: Times
    lines: int
    shades: str
    """Base64 of a byte for each line of each row, from 0 at `low_db` to 255 at `high_db`."""
    low_db: float
    high_db: float
    palette: list[int]
    """Red, green and blue for each shade."""


@dataclass(frozen=True, eq=False)
class Plot:
    key: str
    title: str
    x_unit: Literal["Hz", "s", "date"]
    """A date is in Unix milliseconds."""
    y_unit: str
    traces: list[Trace]
    """All of one length. The last is drawn on top."""
    x_step: float = 0.0
    """x runs from 0 in such steps, unless `ts` gives it."""
    ts: Times | None = None
    view: tuple[float, float] | None = None
    """What is shown at first; by default all."""
    caption: str = ""
    cursors: list[Cursor] = field(default_factory=list)
    limits: list[Mark] = field(default_factory=list)
    shaft_hz: float | None = None
    from_zero: bool = True
    outlook: Outlook | None = None
    rows: Rows | None = None


_PLOTS = TypeAdapter(list[Plot])


def as_json(plots: list[Plot]) -> bytes:
    return _PLOTS.dump_json(plots)


def extremes(values: Floats, size: int) -> Floats:
    """Of each `size` of (n,) values, the lowest and the highest in their order."""
    groups = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    ends = np.sort(np.column_stack([groups.argmin(axis=1), groups.argmax(axis=1)]))
    return np.take_along_axis(groups, ends, axis=1).ravel()
