"""From what is known of one point's frame to its findings."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.levels import Levels
from judder.core.dsp.spectra import BAND_CENTRES_HZ
from judder.core.machine.faults import HEALTHY
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.reference import (
    BANDS,
    FIRST_ORDER,
    FLOOR,
    FLOOR_CENTRES_HZ,
    SHAFT,
    VELOCITY,
    profile,
)
from judder.edge.analysis.diagnosis.labels import Match
from judder.edge.analysis.diagnosis.priority import headroom_db, priority, worst_excess
from judder.edge.analysis.diagnosis.textbook import Naming
from judder.edge.analysis.findings import LOW_HZ, Band, Basis, Caveat, Finding
from judder.edge.analysis.policy import Policy
from judder.edge.config.machine import Limits

_HZ = np.concatenate([BAND_CENTRES_HZ, FLOOR_CENTRES_HZ])
_OCTAVES_HZ = 1000 * 2.0 ** np.floor(np.log2(_HZ / 1000))


@dataclass(frozen=True, eq=False)
class Signs:
    """Everything that may point to a fault in one frame of one point."""

    point: str
    levels: Levels | None
    """None where no limit applies: the scale is unknown, or the sensor cannot be believed."""
    change: Change | None = None
    naming: Naming = field(default=Naming())
    match: Match = field(default=Match())


def find(signs: Signs, limits: Limits, policy: Policy) -> list[Finding]:
    """One for each fault that is named; failing any, one for whatever else is amiss."""
    change, naming = signs.change, signs.naming
    basis = Basis.NONE if change is None else Basis.OWN if change.in_state else Basis.NEAREST
    changed = change is not None and change.changed
    blank = Finding(signs.point, signs.point, basis=basis, caveat=naming.caveat)
    found = [
        replace(
            blank,
            component=named.component or named.point,
            point=named.point,
            also_at=named.also_at,
            located=bool(named.shaft),
            fault=named.fault,
            line=named.line,
            basis=basis if changed or named.compared else Basis.NONE,
            caveat=None,
        )
        for named in naming.faults
    ]
    excess = worst_excess(signs.levels, limits) if signs.levels else None
    label, from_model = _label(signs)
    if not found and changed:
        found = [
            replace(
                blank,
                line=naming.stray if change and change.typical_db < policy.level_step_db else None,
            )
        ]
    elif not found and (excess or label):
        found = [replace(blank, basis=Basis.NONE if excess else basis)]
    elif not found and signs.match.between and change is None:
        found = [replace(blank, caveat=Caveat.BETWEEN_LABELS)]
    if label:
        found[0] = replace(found[0], label=label, from_model=from_model)
    # Of two faults, the rotor's answers for what is low and the bearing's for what is high.
    sides = {one.low for one in found}
    here = any(signs.point in (named.point, *named.beside) for named in naming.faults)
    if len(sides) != 1 or here or not naming.faults or any(one.wide for one in found):
        return [_weighed(one, signs, limits, len(sides) == 1, policy) for one in found]
    # A fault that is only overheard here answers for its own side, and for no greater trouble.
    weighed = [_weighed(one, signs, limits, False, policy) for one in found]
    other = replace(blank, band=Band(2 * LOW_HZ if found[0].low else 0.0, 0.0))
    other = _weighed(other, signs, limits, False, policy)
    apart = other.size_db > max(policy.again_db, *(one.size_db for one in weighed))
    return [*weighed, other] if apart else weighed


def _label(signs: Signs) -> tuple[str, bool]:
    """A site's label outranks a trained model's. Neither is given within the baseline."""
    change, match = signs.change, signs.match
    if change and change.in_state and not (change.risen or signs.naming.faults):
        return "", False
    if match.taught:
        return "" if match.taught == HEALTHY else match.taught, False
    if match.trained and match.trained != HEALTHY and (change is None or change.risen):
        return match.trained, True
    return "", False


def _weighed(
    finding: Finding, signs: Signs, limits: Limits, alone: bool, policy: Policy
) -> Finding:
    """With its share of what has risen, and the priority that follows."""
    low, high = alone or finding.low, alone or not finding.low
    point, change, levels = signs.point, signs.change, signs.levels
    sizes, headrooms = {}, []
    if finding.line:
        sizes[finding.line.name] = finding.line.growth_db - policy.line_growth_db
    if levels and (excess := worst_excess(levels, limits)) and (low if excess.zone else high):
        finding = replace(finding, excess=replace(excess, point=point))
        first_limit = limits.zones_mm_s[1] if excess.zone else excess.limit
        sizes[excess.level] = 20 * math.log10(excess.value / first_limit)
    elif levels and finding.line and finding.line.mm_s and finding.line.rise_db is None:
        sizes[finding.line.name] = 20 * math.log10(finding.line.mm_s / policy.alone_mm_s)
    changed = False
    if change:
        band, risen = _risen(change, low, high)
        sizes |= risen
        changed = (alone and change.changed) or any(db > 0 for db in risen.values())
        if line := finding.line:  # a slow shaft's or a belt's may lie below every band
            below = line.envelope_hz is None and line.hz < BAND_CENTRES_HZ[0]
            changed |= (change.risen or below) and line.growth_db >= policy.plain_db
        band = replace(band, point=point) if band and band.rise_db >= policy.level_step_db else None
        finding = replace(finding, band=band)
        if high:
            broadband = change.floor_db >= policy.least_rise_db
            finding = replace(finding, overall_db=change.overall_db, broadband=broadband)
            headrooms.append(headroom_db(change.overall_db, policy.far_over_db))
        if low and levels and levels.vel_rms_mm_s:
            usual_db = float(profile(change.baseline.typical.observed)[VELOCITY][0])
            now_db, zone_db = 20 * np.log10([levels.vel_rms_mm_s, limits.zones_mm_s[2]]) - usual_db
            headrooms.append(headroom_db(now_db, zone_db) if finding.low else None)
    return replace(
        finding,
        priority=priority(finding, changed, policy),
        sizes_db={f"{point}: {name}": round(db, 1) for name, db in sizes.items()},
        headroom_db=min((db for db in headrooms if db is not None), default=None),
    )


def _risen(change: Change, low: bool, high: bool) -> tuple[Band | None, dict[str, float]]:
    """The band furthest over its limit, and the excess in each octave and of the shaft's lines."""
    excess, rise = (np.concatenate([p[BANDS], p[FLOOR]]) for p in (change.excess, change.rise))
    own = np.where(_HZ < LOW_HZ, low, high) & ~np.isnan(excess)
    sizes = {
        f"{hz:g} Hz": float(excess[own & (hz == _OCTAVES_HZ)].max())
        for hz in np.unique(_OCTAVES_HZ[own])
    }
    if low and SHAFT in change.excess:
        for name, lines in (("first order", FIRST_ORDER), ("harmonics", ~FIRST_ORDER)):
            if not np.isnan(db := np.fmax.reduce(change.excess[SHAFT][lines])):
                sizes[name] = float(db)
    if low and not np.isnan(db := change.excess[VELOCITY][0]):
        sizes["velocity"] = float(db)
    # Where no band is over its limit, one may still hold a tone that has moved and grown.
    worst = int(np.where(own, excess if (excess[own] > 0).any() else rise, -np.inf).argmax())
    return Band(float(_HZ[worst]), float(rise[worst])) if own.any() else None, sizes
