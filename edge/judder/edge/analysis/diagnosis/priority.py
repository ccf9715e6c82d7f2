"""How soon a finding needs a person. More evidence never gives a lower priority."""

import math

from judder.core.dsp.levels import Levels
from judder.core.machine.faults import UNKNOWN
from judder.edge.analysis.findings import Excess, Finding, Priority
from judder.edge.analysis.policy import Policy
from judder.edge.config.machine import Limits

_LEAST_ADDED = 0.1  # of the baseline's power: less is lost in its scatter


def worst_excess(levels: Levels, limits: Limits) -> Excess | None:
    """The limit that is exceeded by most, if any is."""
    _, zone_c, zone_d = limits.zones_mm_s
    stated = [("vel_rms_mm_s", zone_c, zone_d)] + [
        (name, getattr(limits, name).warning, getattr(limits, name).alarm)
        for name in ("acc_rms_g", "acc_peak_g", "crest_factor", "kurtosis")
    ]
    exceeded = [
        Excess(name, value, limit, priority, levels.iso_zone if name == "vel_rms_mm_s" else "")
        for name, *both in stated
        for limit, priority in zip(both, (Priority.WATCH, Priority.URGENT), strict=True)
        if limit is not None and (value := getattr(levels, name)) > limit
    ]
    return max(exceeded, key=lambda e: (e.priority.rank, e.value / e.limit), default=None)


def priority(finding: Finding, changed: bool, policy: Policy) -> Priority:
    """`changed`: the spectrum has left its baseline, or has risen with a plainly grown line."""
    over_limit = finding.excess.priority if finding.excess else Priority.NONE
    if over_limit == Priority.URGENT or finding.overall_db >= policy.far_over_db:
        return Priority.URGENT
    if finding.diagnosis != UNKNOWN and (changed or finding.excess):
        return Priority.PLAN
    return Priority.WATCH


def headroom_db(now_db: float, urgent_db: float) -> float | None:
    """How much what has been added to a level must grow. Both are over the baseline's."""
    added, most = (10 ** (db / 10) - 1 for db in (now_db, urgent_db))
    return 10 * math.log10(most / added) if min(added, most) > _LEAST_ADDED else None
