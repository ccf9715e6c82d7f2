"""What goes into a machine's pipeline besides samples, and what comes out of it."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from judder.core.dsp.levels import Levels
from judder.core.dsp.signal import Floats, Signal
from judder.core.dsp.spectra import Spectrum
from judder.core.features.observation import FRAME_S
from judder.core.machine.faults import UNKNOWN
from judder.core.model.prototypes import Neighbour
from judder.edge.analysis.findings import Finding, Priority
from judder.edge.instrument import Health, Status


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

    @classmethod
    def of(cls, priority: Priority) -> "Condition":
        return (cls.HEALTHY, cls.WARNING, cls.ALARM, cls.ALARM)[priority.rank]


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
    temperatures: Mapping[str, float | None] = field(default_factory=dict, hash=False)
    """By point: raw values."""


@dataclass(frozen=True)
class Context:
    """What a pipeline must know of the world beyond its samples."""

    controller: Controller = field(default=Controller())
    changed: bool = False
    """An alarm is open on a departure from a baseline, so nothing is learned."""
    may_idle: bool = False
    """Frames of a stopped machine may go unread."""


@dataclass(frozen=True, eq=False)
class Example:
    """A recording of a known condition."""

    label: str
    signals: Mapping[str, Signal]
    """One channel for each point that was recorded."""
    rpm: float | None = None
    load: float | None = None
    false_alarm: bool = False
    """It is normal beside the learned baseline, and does not stand in for learning."""
    scaled: bool = True
    """Somebody has stated its unit."""
    _serial: int = field(default_factory=itertools.count().__next__, init=False)

    # By identity, but one that survives a trip to a worker process.
    def __eq__(self, other: object) -> bool:
        return isinstance(other, Example) and other._serial == self._serial

    def __hash__(self) -> int:
        return self._serial


@dataclass(frozen=True)
class Verdict:
    """A frame's findings, or why it has none, summed up for people."""

    condition: Condition
    diagnosis: str = UNKNOWN
    evidence: str = ""
    anomaly_score: float = 0.0
    """Distance from the baseline; over 1 is a change."""
    neighbours: tuple[Neighbour, ...] = ()
    frames: int = 0
    """How many frames it rests on."""


@dataclass(frozen=True, eq=False)
class Spectra:
    """Of the frames that a verdict rests on."""

    spectrum: Spectrum
    envelope: Floats
    """(bins,) power over the floor, in the mean of all bands, at the spectrum's `bin_hz`."""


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
    """Running total of the signal that has been analysed."""
    learned: float
    """How much of this operating state's baseline is learned, from 0 to 1."""
    provisional: bool
    """This operating state's baseline awaits a person's confirmation."""
    findings: tuple[Finding, ...] = ()
    """Those of the machine's that this point hears, worst first."""
    indicators: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """By component and name: dB over the baseline at this speed and load."""
    spectra: Spectra | None = None
    scaled: bool = True
    """Somebody has stated the unit, so the levels are in g."""
    scale: float | None = None
    """g per raw value, unless the data gave its own unit."""
    temperature_c: float | None = None
    next_frame_s: float = FRAME_S
    """The length of the frame that follows, which a tacho's or a controller's speed sets."""
    baseline_sample: bool = False
    """Keep this frame: with the others so marked it stands for the baseline."""
    first_baseline: bool = False
    """One has just come into force. Store it, or a restart would take a fault in its place."""
    notices: tuple[str, ...] = ()
    """News for a person, each given once. The baselines have changed and should be saved."""

    @property
    def steady(self) -> bool:
        return self.op_state in (OpState.STEADY, OpState.UNLEARNED)

    @property
    def teachable(self) -> bool:
        """It shows the running machine as it is."""
        sound = self.instrument.status == Status.OK or self.instrument.by_comparison
        return sound and (self.steady or any(not f.fleeting for f in self.findings))
