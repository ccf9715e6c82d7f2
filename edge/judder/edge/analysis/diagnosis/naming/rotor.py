"""Unbalance, misalignment and looseness: which of a shaft's harmonics have grown, and which way."""

from collections.abc import Sequence

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import decibels
from judder.core.features.peaks import line_mm_s
from judder.core.machine.train import Shaft
from judder.edge.analysis.diagnosis.naming.claims import (
    Claim,
    Grown,
    Hit,
    hits,
    largest,
    loudness_db,
    matters,
)
from judder.edge.analysis.diagnosis.naming.scene import FAINTER_DB, Heard, Scene

_HARMONICS = np.concatenate([np.arange(1.0, 25), np.arange(0.5, 10)])
_ROW = (_HARMONICS >= 3) & (_HARMONICS <= 10) & (_HARMONICS % 1 == 0)
_LONG_ROW = 4  # of the eight from 3x to 10x; a coupling's few are mostly even
_ROW_RANGE_DB = 26.0  # under the largest line, beyond which a harmonic is only its distortion
_UNCOMPARED_RANGE_DB = 12.0  # with no baseline, since every machine has a row of faint ones
# Shares of the velocity that has been added: 1x rules outright, or if it has also grown as much as
# its harmonics, which a heavy unbalance drives through the bearings' clearance.
_RULING, _LEADING = 0.85, 0.5
_LONE_SHARE = 0.6
_COUPLING_SHARE = 0.3  # of what 1x has gained, for 2x and 3x together, or for the axial 1x
_BESIDE_THIRD = 0.1  # of 3x, for 1x and 2x together: alone, it may be three vanes or three jaws
_OUTGROWN_DB = 6.0  # harmonics that were high already, and have grown by so much less, only follow
_HALF_SHARE = 0.003  # of 1x: half orders above it take a part that lifts off its seat
_AXIAL_LEAD_DB = 3.0
_PROMINENT_SHARE = 0.03  # of the largest line's gain
_FLOW_BELOW_HZ, _FLOW_ORDERS = 1000.0, 80.0  # the higher: turbulence moves up with the speed
_FLOW_COUPLING = 2.5  # dB that turbulence can add to a pump's harmonics for each dB of its floor
_MOST_FLOW_DB = 20.0  # in all: a floor that would excuse more is ringing, or cavitation
_OTHER_THAN_FIRST = 0.9  # a line that is one shaft's 1x and another's harmonic is likelier the 1x

_REMOTE_PER_DB = 0.02  # of a claim's weight: lines that two shafts share are the louder one's


def rotor_claim(scene: Scene, coupled: Sequence[Shaft], lines: Sequence[Grown]) -> Claim | None:
    """For shafts that turn as one."""
    found = hits(lines, coupled[0].order * _HARMONICS, coupled[0].slack)
    low = [hit for hit in found if _HARMONICS[hit.index] <= 10]
    if not low:
        return None
    loudest = loudness_db(low)
    remoteness_db = {one.name: scene.remoteness_db(one.name, loudest) for one in coupled}
    shaft = min(coupled, key=lambda one: remoteness_db[one.name])
    nearest = scene.shaft_of(max(loudest, key=loudest.__getitem__))
    points = [heard for heard in scene.points if scene.shaft_of(heard.point) is nearest]
    radial, axial = (_Lines(scene, shaft, points, low, way) for way in (False, True))
    if not (fault := _fault(radial, axial)):
        return None
    telling = {"unbalance": (1,), "misalignment": (1, 2, 3), "looseness": _HARMONICS[_ROW]}[fault]
    if fault == "misalignment" and not _axial_first(radial, axial):
        telling = (2, 3)
    cited = largest(hit for hit in low if _HARMONICS[hit.index] in telling)
    long_row = (radial.added + axial.added)[_ROW].astype(bool).sum() >= _LONG_ROW
    own = found if long_row else [hit for hit in low if _is_by_product(hit, cited, fault)]
    line = cited.grown.line(f"{_HARMONICS[cited.index]:g}x", shaft.order)
    first = bool(_HARMONICS[cited.index] == 1)
    reported = matters(scene, cited, own, first) and (
        first or not _hydraulic(scene, shaft, cited, own)
    )
    doubt = (1.0 if first else _OTHER_THAN_FIRST) * (1 - _REMOTE_PER_DB * remoteness_db[shaft.name])
    return Claim(fault, shaft.name, shaft.name, own, cited, line, doubt, reported)


class _Lines:
    """One shaft's harmonics in one direction, over the points that hear it best.

    They are summed, since a change of stiffness can move vibration from one axis to another.
    """

    def __init__(
        self, scene: Scene, shaft: Shaft, points: Sequence[Heard], found: Sequence[Hit], axial: bool
    ) -> None:
        own = [h for h in points if (scene.train.mount(h.point).direction == "axial") == axial]
        self.compared = any(heard.compared for heard in own)
        self.added: Floats = np.zeros(len(_HARMONICS))
        self.rise_db: Floats = np.zeros(len(_HARMONICS))
        for hit in found:
            if hit.grown.heard in own:
                self.added[hit.index] += hit.grown.peak.added
        for i in np.flatnonzero(self.added):
            order = shaft.order * _HARMONICS[i]
            before = sum(
                line_mm_s(t, order, shaft.slack) ** 2 for h in own if (t := h.contrast.typical)
            )
            self.rise_db[i] = decibels(1 + self.added[i] / before) if before else np.inf
        self.added[self.rise_db < scene.policy.line_growth_db] = 0


def _fault(radial: _Lines, axial: _Lines) -> str | None:
    added = radial.added + axial.added
    if not added.any():
        return None
    compared = radial.compared or axial.compared
    range_db = _ROW_RANGE_DB if compared else _UNCOMPARED_RANGE_DB
    row = _ROW & (added > added.max() * 10 ** (-range_db / 10))
    rise_db = np.maximum(radial.rise_db, axial.rise_db)
    first = added[0] / added.sum()
    long_row = row.sum() >= _LONG_ROW and (row & (_HARMONICS % 2 == 1)).sum() >= 2
    # With nothing to compare, one loud harmonic may be a vane pass that nobody has described.
    if long_row and (compared or added[1:].max() < _LONE_SHARE * added.sum()):
        halves = added[_HARMONICS % 1 > 0] / added.max()
        lifts_off = (halves > _HALF_SHARE).sum() >= _LONG_ROW or halves.sum() > _PROMINENT_SHARE
        # By what each has added: many faint harmonics do not outvote a few that have leapt.
        others = np.flatnonzero(added[1:]) + 1
        others_db = np.average(rise_db[others], weights=added[others])
        driven = first >= _LEADING and rise_db[0] >= others_db
        if lifts_off or not (driven or first >= _RULING):
            return "looseness"
        return "misalignment" if _axial_first(radial, axial) else "unbalance"
    if _HARMONICS[added.argmax()] not in (1, 2, 3) or added[:2].sum() < _BESIDE_THIRD * added[2]:
        return None
    follow = first >= _LEADING and rise_db[0] > rise_db[1:3].max() + _OUTGROWN_DB
    coupling = added[1:3].sum() > _COUPLING_SHARE * added[0] and not follow
    return "misalignment" if coupling or _axial_first(radial, axial) else "unbalance"


def _axial_first(radial: _Lines, axial: _Lines) -> bool:
    """An unbalance shakes the shaft along its axis too, but less, and in proportion."""
    along, across = axial.added[0], radial.added[0]
    lead = axial.rise_db[0] >= radial.rise_db[0] + _AXIAL_LEAD_DB
    return bool(along > across or (lead and along > _COUPLING_SHARE * across))


def _is_by_product(hit: Hit, cited: Hit, fault: str) -> bool:
    harmonic = _HARMONICS[hit.index]
    faint = hit.grown.peak.added < (1 - _RULING) * cited.grown.peak.added
    return harmonic % 1 == 0 and (harmonic <= (4 if fault == "misalignment" else 1) or faint)


def _hydraulic(scene: Scene, shaft: Shaft, cited: Hit, own: Sequence[Hit]) -> bool:
    """Whether harmonics may be the flow's doing. A pump off its best point shakes at many, and
    its turbulence raises the low floor, which no coupling or loose bolt does."""
    if not cited.grown.heard.compared:
        return shaft.kind == "pump"
    train, policy = scene.train, scene.policy
    least = _PROMINENT_SHARE * largest(own).grown.peak.added
    row = {
        h.index
        for h in own
        if h.grown.peak.rise_db > policy.plain_db and h.grown.peak.added > least
    }
    if len(row) > _LONG_ROW or (train.described and all(s.kind != "pump" for s in train.shafts)):
        return False
    at_pump = [heard for heard in scene.points if scene.shaft_of(heard.point).kind == "pump"]
    if at_pump and scene.lag_db((h.point for h in at_pump), loudness_db(own)) >= FAINTER_DB:
        return False
    shaft_hz = shaft.order * cited.grown.heard.contrast.now.shaft_hz
    top_hz = max(_FLOW_BELOW_HZ, _FLOW_ORDERS * shaft_hz)
    flow_db = max(h.contrast.floor_rise_db(high_hz=top_hz) for h in at_pump or scene.points)
    beyond_db = min(_FLOW_COUPLING * (flow_db - policy.level_step_db / 2), _MOST_FLOW_DB)
    peaks = [hit.grown.peak for hit in own]
    rise_db = np.average([peak.rise_db for peak in peaks], weights=[peak.added for peak in peaks])
    return max(float(rise_db), cited.grown.peak.rise_db) < policy.line_growth_db + beyond_db
