"""What judder has found, as data. `wording` puts it into words, and nothing reads those back."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from judder.core.machine.faults import ELEMENTS, OVERHEATING, PARTS, ROTOR_FAULTS, UNKNOWN

TEMPERATURE = "temperature_c"
LOW_HZ = 500.0  # few housings ring below it, and few rotor faults show above it
_SAME_BAND_OCTAVES = 0.5
_OTHER_AXIS_DB = 9.0  # by which one resonance may rise more along one axis than along another
_ONE_LINE_HZ = 0.5  # a frame cannot part 2x from twice the supply when they are nearer
_SAME_LINE = 0.02  # of its frequency


class Priority(StrEnum):
    NONE = "none"
    WATCH = "watch"
    PLAN = "plan"
    URGENT = "urgent"

    @property
    def rank(self) -> int:
        return list(Priority).index(self)


class Basis(StrEnum):
    """What a frame was compared with."""

    NONE = "none"
    NEAREST = "nearest"
    """The baseline of another speed, load or sample rate."""
    OWN = "own"


class Caveat(StrEnum):
    """Why a finding, or the lack of one, says less than it might."""

    NO_SPEED = "no_speed"
    FEW_TURNS = "few_turns"
    BETWEEN_LABELS = "between_labels"
    NEVER_SETTLES = "never_settles"


@dataclass(frozen=True)
class Line:
    """The first of a family of lines."""

    name: str
    """As analysts call it: BPFO, 1x."""
    hz: float
    order: float
    """In multiples of its own shaft's speed."""
    height_db: float
    """Over the floor."""
    rise_db: float | None
    """Over the baseline; None with nothing to compare."""
    envelope_hz: tuple[float, float] | None = None
    """The band whose envelope shows it; None for a line of the velocity spectrum."""
    mm_s: float | None = None
    """Of a line of the velocity spectrum, if the scale is known."""
    top_hz: float = 0.0
    """The highest of its family that has grown in that spectrum."""

    @property
    def growth_db(self) -> float:
        return self.height_db if self.rise_db is None else self.rise_db


@dataclass(frozen=True)
class Band:
    """The band of the acceleration spectrum that has risen most."""

    hz: float
    rise_db: float
    point: str = ""
    """Where it was measured."""


@dataclass(frozen=True)
class Excess:
    """A level over its limit."""

    level: str
    """A field of `Levels`, or TEMPERATURE."""
    value: float
    limit: float
    priority: Priority
    zone: str = ""
    """For velocity."""
    point: str = ""
    """Where it was measured."""


@dataclass(frozen=True)
class Finding:
    """One fault of one machine, as one frame shows it."""

    component: str
    point: str
    """Where it is heard best."""
    fault: str = UNKNOWN
    """The textbook name."""
    label: str = ""
    """The name that a site's example or a trained model gives it."""
    from_model: bool = False
    """The label is a trained model's."""
    priority: Priority = Priority.WATCH
    basis: Basis = Basis.NONE
    line: Line | None = None
    band: Band | None = None
    excess: Excess | None = None
    caveat: Caveat | None = None
    sizes_db: Mapping[str, float] = field(default_factory=dict)
    """How far each of its indicators is beyond normal. If any of them grows, the fault has."""
    overall_db: float = 0.0
    """The rise of the point's RMS over the baseline, beyond what speed explains."""
    broadband: bool = False
    """Most of the noise floor has risen, and not just a band or some tones."""
    headroom_db: float | None = None
    """How much the fault itself must still grow to be urgent, where that can be measured."""
    also_at: frozenset[str] = frozenset()
    """The other points that hear it."""
    located: bool = False
    """The component is a part of the machine, and not just the point's name."""
    fleeting: bool = False
    """A knock or a start could explain it, so it counts only if it goes on."""

    @property
    def diagnosis(self) -> str:
        return self.label or self.fault

    @property
    def points(self) -> frozenset[str]:
        return self.also_at | {self.point}

    @property
    def size_db(self) -> float:
        return max(self.sizes_db.values(), default=0.0)

    @property
    def low(self) -> bool:
        """It shows among the first orders, and not where the structure rings."""
        if self.line:
            return self.line.envelope_hz is None and self.line.hz < LOW_HZ
        return self.band is None or self.band.hz < LOW_HZ

    @property
    def wide(self) -> bool:
        """It is low, but its harmonics reach to where the structure rings."""
        return self.low and self.line is not None and self.line.top_hz >= LOW_HZ

    def is_same_fault(self, other: "Finding") -> bool:
        """Whether one repair would end both, as far as can be told."""
        if OVERHEATING in (self.fault, other.fault):
            return (self.fault, self.point) == (other.fault, other.point)
        if UNKNOWN in (self.fault, other.fault):
            vague, sure = sorted((self, other), key=lambda f: (f.fault != UNKNOWN, f.size_db))
            # A fault reaches the other points too, but no louder.
            echo = vague.priority.rank <= sure.priority.rank and vague.size_db <= sure.size_db
            echo |= vague.point in sure.also_at
            alike = sure.wide or vague.low in (sure.low, sure.band and sure.band.hz < LOW_HZ)
            return self.point == other.point or (echo and alike) or vague._rings_like(sure)
        if {self.fault, other.fault} == {"electrical", "misalignment"} and self.line and other.line:
            return abs(self.line.hz - other.line.hz) < _ONE_LINE_HZ
        if PARTS.get(self.fault, self.fault) != PARTS.get(other.fault, other.fault):
            return False
        if self.located or other.located:
            # Coupled shafts and like bearings share their lines, so the place can be in doubt.
            hz = [finding.line.hz for finding in (self, other) if finding.line]
            same_line = len(hz) == 2 and abs(hz[0] / hz[1] - 1) < _SAME_LINE
            whole, part = sorted((self.component, other.component), key=len)
            return whole in (part, part.partition("/")[0]) or same_line
        if self._is_unlike_bearing(other):
            return False
        return self.point == other.point or self.fault == other.fault or self.fault in ROTOR_FAULTS

    def _is_unlike_bearing(self, other: "Finding") -> bool:
        """The same element's line, but at two points and of another order."""
        ours, theirs = self.line, other.line
        if not (ours and theirs) or self.fault not in ELEMENTS or ours.name != theirs.name:
            return False
        apart = abs(ours.order / theirs.order - 1) > 2 * _SAME_LINE
        return apart and self.component != other.component

    def _rings_like(self, other: "Finding") -> bool:
        """The same band has risen most for both, and here by not far more."""
        if not (self.band and other.band):
            return False
        near = abs(math.log2(self.band.hz / other.band.hz)) < _SAME_BAND_OCTAVES
        return near and self.band.rise_db < other.band.rise_db + _OTHER_AXIS_DB


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (-f.priority.rank, f.diagnosis == UNKNOWN, -f.size_db))


def _with_best_evidence(old: Finding, new: Finding) -> Finding:
    """The band of its own point if that has risen, and the worst level of any point."""
    bands = [one for one in (old.band, new.band if new.fault == old.fault else None) if one]
    excesses = [one for one in (old.excess, new.excess) if one]
    return replace(
        old,
        band=max(bands, key=lambda band: band.point == old.point, default=None),
        excess=max(excesses, key=lambda e: (e.priority.rank, e.point == old.point), default=None),
    )


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One for each fault, worst first, with what every point has heard of it."""
    faults: list[Finding] = []
    for new in sorted(worst_first(findings), key=lambda f: f.fault == UNKNOWN):
        for i, old in enumerate(faults):
            if old.is_same_fault(new):
                headrooms = [db for db in (old.headroom_db, new.headroom_db) if db is not None]
                faults[i] = replace(
                    _with_best_evidence(old, new),
                    headroom_db=min(headrooms, default=None),
                    overall_db=max(old.overall_db, new.overall_db),
                    priority=max(old.priority, new.priority, key=lambda p: p.rank),
                    sizes_db={**new.sizes_db, **old.sizes_db},
                    broadband=old.broadband or new.broadband,
                    also_at=(old.points | new.points) - {old.point},
                )
                break
        else:
            faults.append(new)
    return worst_first(faults)
