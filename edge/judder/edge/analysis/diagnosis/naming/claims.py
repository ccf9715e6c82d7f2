"""Grown lines of the spectrum, and a fault's claim to have caused some of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.features.cursor import SPEED_ERROR
from judder.core.features.peaks import Peak, velocity_mm_s
from judder.edge.analysis.diagnosis.naming.scene import Heard, Scene
from judder.edge.analysis.findings import Line

_BLUR_BINS = 0.7  # how far a line's centre may be read from where it is
_EXACT = 0.4  # of that: a clear line is read so closely
_MOST_WEIGHT_DB = 20.0  # one huge line is no better a case than two clear ones
_NEGLIGIBLE_SHARE = 0.02  # of a point's mean-square velocity
_STEADY_DB = 14.0  # over the floor: a lower line scatters with the noise under it
_SLACK_TOLL = 0.3  # at the edge of a belt's slip: a line that fits an exact forcing is likelier its


@dataclass(frozen=True, eq=False)
class Grown:
    """One line, as one point hears it."""

    heard: Heard
    peak: Peak

    @property
    def hz(self) -> float:
        return self.peak.order * self.heard.contrast.now.shaft_hz

    def line(self, name: str, shaft_order: float) -> Line:
        peak, heard = self.peak, self.heard
        rise_db, mm_s = (
            peak.rise_db if heard.compared else None,
            peak.mm_s if heard.scaled else None,
        )
        return Line(name, self.hz, peak.order / shaft_order, peak.height_db, rise_db, mm_s=mm_s)


@dataclass(frozen=True, eq=False)
class Hit:
    """A grown line that lies where a part would put one."""

    grown: Grown
    index: int
    """Among the orders that were looked for."""
    weight: float
    """More for a line that has grown more, and for one that fits more exactly."""
    miss: float
    """How far off it is, as a share of what is allowed."""


@dataclass(frozen=True, eq=False)
class Claim:
    fault: str
    component: str
    shaft: str
    hits: Sequence[Hit]
    cited: Hit
    line: Line
    doubt: float = 1.0
    """Below 1 for a fault that is the less likely cause of the same lines."""
    reported: bool = True
    """False for lines that are accounted for, but are no fault."""

    @property
    def weight(self) -> float:
        return self.doubt * sum(hit.weight for hit in self.hits)


def hits(lines: Sequence[Grown], orders: Floats, slack: float) -> list[Hit]:
    """The lines that lie on these orders, which may all be off together by the share `slack`."""
    if not lines:
        return []
    at = np.array([line.peak.order for line in lines])
    blur = np.array([_BLUR_BINS * line.heard.contrast.now.resolution for line in lines])
    blur += SPEED_ERROR[True] * at
    weights = np.minimum([line.peak.rise_db for line in lines], _MOST_WEIGHT_DB)
    slack += SPEED_ERROR[False] * (not all(line.heard.contrast.certain for line in lines))
    shifts = np.linspace(-slack, slack, 2 * int(slack / SPEED_ERROR[True]) + 1)
    # (shifts, lines, orders)
    miss = np.abs(at[:, None] - np.multiply.outer(1 + shifts, orders)[:, None]) / blur[:, None]
    nearest = miss.min(axis=2)
    worth = weights * np.where(nearest < 1, 1 - nearest**2 / 2, 0)
    worth *= 1 - _SLACK_TOLL * np.sqrt(np.abs(shifts[:, None]) / max(slack, 1e-9))
    best = int(worth.sum(axis=1).argmax())
    return [
        Hit(lines[i], int(miss[best, i].argmin()), float(worth[best, i]), float(nearest[best, i]))
        for i in np.flatnonzero(worth[best]).tolist()
    ]


def largest(found: Iterable[Hit]) -> Hit:
    return max(found, key=lambda hit: hit.grown.peak.added)


def loudness_db(found: Iterable[Hit]) -> dict[str, float]:
    """The velocity that these lines have gained, by point."""
    added: dict[str, float] = {}
    for hit in found:
        point = hit.grown.heard.point
        added[point] = added.get(point, 0.0) + hit.grown.peak.added
    return {point: 10 * float(np.log10(power)) for point, power in added.items()}


def matters(scene: Scene, cited: Hit, own: Sequence[Hit], first_order: bool = False) -> bool:
    """Whether lines are a fault in themselves, and not chance or part of a change in everything.

    The 1x of a small rotor counts however slight it is. Only a neighbour at a like speed makes
    such a line too, and seldom exactly there.
    """
    policy, heard, peak = scene.policy, cited.grown.heard, cited.grown.peak
    mm_s, typical = 10 ** (loudness_db(own)[heard.point] / 20), heard.contrast.typical
    if typical is None:
        return heard.scaled and max(hit.grown.peak.mm_s for hit in own) >= policy.alone_mm_s
    if not heard.in_state:  # at another speed, any other line may have met a resonance
        least_mm_s = policy.among_others_mm_s if first_order else policy.alone_mm_s
        return mm_s >= least_mm_s and peak.rise_db >= policy.bound_db
    if heard.contrast.floor_rise_db() >= policy.level_step_db and mm_s < policy.among_others_mm_s:
        return False
    share = (mm_s / velocity_mm_s(typical)) ** 2
    if heard.tracked and share < policy.slight_share:  # a line that moves crosses any neighbour's
        return False
    if heard.changed and share >= policy.slight_velocity_share:
        return True
    if first_order and (cited.miss < _EXACT or share >= policy.slight_share):
        return peak.rise_db >= policy.bound_db and (
            peak.height_db >= _STEADY_DB or mm_s >= policy.among_others_mm_s
        )
    return peak.rise_db >= policy.plain_db and share >= _NEGLIGIBLE_SHARE
