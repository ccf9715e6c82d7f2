"""What goes into a machine's pipeline besides samples, and what comes out of it."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from judder.core.dsp.levels import Levels
from judder.core.dsp.signal import Signal
from judder.core.machine.faults import UNKNOWN
from judder.core.model.prototypes import Neighbour
from judder.edge.instrument import Health


class Condition(StrEnum):
    HEALTHY = "healthy"
    LEARNING = "learning"
    UNAVAILABLE = "unavailable"
    WARNING = "warning"
    ALARM = "alarm"

    @property
    def rank(self) -> int:
        """Higher is worse; a machine is as bad as its worst point."""
        return list(Condition).index(self)


class OpState(StrEnum):
    STOPPED = "stopped"
    TRANSIENT = "transient"
    STEADY = "steady"
    UNLEARNED = "unlearned"


@dataclass(frozen=True)
class Controller:
    """The latest values from the plant's controller; None where there is none."""

    rpm: float | None = None
    running: bool | None = None
    load: float | None = None


@dataclass(frozen=True, eq=False)
class Example:
    """A recording of a known condition."""

    label: str
    signals: Mapping[str, Signal]
    """One channel for each point that was recorded."""
    rpm: float | None = None
    load: float | None = None
    extends: bool = False
    """A healthy example that widens the learned baseline, and does not stand in for learning."""
    _serial: int = field(default_factory=itertools.count().__next__, init=False)

    # By identity, but one that survives a trip to a worker process.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Example) and other._serial == self._serial

    def __hash__(self) -> int:
        return self._serial


@dataclass(frozen=True)
class Verdict:
    condition: Condition
    diagnosis: str = UNKNOWN
    evidence: str = ""
    """Why, in an analyst's words."""
    anomaly_score: float = 0.0
    """Distance from the baseline; over 1 is a change."""
    neighbours: tuple[Neighbour, ...] = ()
    frames: int = 0
    """How many frames it rests on."""


@dataclass(frozen=True, eq=False)
class Reading:
    """One frame of one point. Its numbers are never NaN."""

    point: str
    t_s: float
    """Where the frame ends in the source's stream."""
    signal: Signal
    """The frame itself, one channel."""
    contiguous: bool
    """The frame continues the one before it."""
    levels: Levels
    instrument: Health
    op_state: OpState
    verdict: Verdict
    rpm: float | None
    load: float | None
    analysed_s: float
    """Running total of the signal that the model has seen."""
    learned: float
    """How much of this operating state's baseline is learned, from 0 to 1."""
    provisional: bool
    """This operating state's baseline awaits a person's confirmation."""
    baseline_sample: bool = False
    """Keep this frame: with the others so marked it stands for the baseline."""
    notices: tuple[str, ...] = ()
    """News for a person, each given once. The baselines have changed and should be saved."""
