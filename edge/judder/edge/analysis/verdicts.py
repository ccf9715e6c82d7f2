"""What one point's frame comes to: its findings, and a verdict that sums them up."""

import math
from collections.abc import Sequence
from dataclasses import replace

from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.edge.analysis import wording
from judder.edge.analysis.diagnosis.faults import Signs, find
from judder.edge.analysis.diagnosis.indicators import Indicators
from judder.edge.analysis.diagnosis.labels import Match, Matcher
from judder.edge.analysis.diagnosis.textbook import Naming, Seen
from judder.edge.analysis.findings import Basis, Caveat, Finding
from judder.edge.analysis.gate import is_knocked
from judder.edge.analysis.measured import Measured
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Condition, OpState, Verdict
from judder.edge.config.machine import Limits
from judder.edge.instrument import Status


def seen(found: Measured, policy: Policy) -> Seen | None:
    """None for a frame that is not to be named."""
    now, change = found.measurement, found.change
    louder = change and change.changed and change.overall_db > found.motion.loud_db(policy)
    if not (now and (found.steady or louder)):
        return None
    return Seen(now.observed, change, found.cut.scaled, now.tracked)


def read_signs(
    point: str, found: Measured, naming: Naming | None, matcher: Matcher | None, policy: Policy
) -> Signs:
    """`matcher` has heard this frame; it is None if it could not, or had no need to."""
    doubted, now, change = found.health.by_comparison, found.measurement, found.change
    levels = found.levels if found.usable and found.cut.scaled else None
    if now is None:
        return Signs(point, levels, match=matcher.match(None, None) if matcher else Match())
    if naming is None:
        return Signs(point, levels)
    misread = doubted and change is not None and change.overall_db > policy.plain_db
    if misread or not (found.steady or _has_stepped(found, naming, policy)):
        # A bearing's lines hold at any gain and speed, and a rotor's do not.
        struck = tuple(f for f in naming.faults if f.line and f.line.envelope_hz)
        naming = replace(naming, faults=struck)
    if misread:
        return Signs(point, None, naming=naming)
    match = matcher.match(now, naming.fault) if matcher else Match()
    return Signs(point, levels, change, naming, match)


def _has_stepped(found: Measured, naming: Naming, policy: Policy) -> bool:
    """Into one plain fault at the baseline's own speed, which no start or stop gives."""
    now, change, motion = found.measurement, found.change, found.motion
    held = bool(now and change and change.in_state and now.sure_of_speed and not motion.moving)
    rises_db = [(named.line and named.line.rise_db) or 0.0 for named in naming.faults]
    return held and motion.stepped and len(rises_db) == 1 and rises_db[0] >= policy.plain_db


def point_findings(
    signs: Signs, found: Measured, unsettled: bool, limits: Limits, policy: Policy
) -> list[Finding]:
    findings = find(signs, limits, policy)
    if not findings:
        return [Finding(signs.point, signs.point, caveat=Caveat.NEVER_SETTLES)] * unsettled
    passing = found.motion.moving or (signs.change is None and not found.steady)
    fleeting = passing or is_knocked(found.frame.samples)
    return [
        replace(f, fleeting=fleeting and (f.fault == UNKNOWN or bool(f.excess))) for f in findings
    ]


def can_wait(finding: Finding, found: Measured, policy: Policy) -> bool:
    """Whether it rests only on lines that a sound machine may have too. One recording can say no
    more, but a monitor will see whether they grow."""
    line, suspect = finding.line, found.change and found.change.baseline.suspect
    if line is None or finding.basis != Basis.NONE or finding.label or finding.excess or suspect:
        return False
    battered = found.levels.kurtosis > policy.battered_kurtosis
    plain = line.height_db >= policy.unmistakable_db or (
        battered and not is_knocked(found.frame.samples)
    )
    return not (line.envelope_hz and plain)


def verdict(found: Measured, signs: Signs, findings: Sequence[Finding]) -> Verdict:
    """`findings` are the machine's that this point hears, worst first."""
    if findings:
        worst = findings[0]
        said = Condition.of(worst.priority), worst.diagnosis, wording.evidence(worst)
    else:
        said = _without_findings(found, signs.naming, signs.match)
    return Verdict(
        *said,
        anomaly_score=signs.change.score if signs.change else 0.0,
        neighbours=(*signs.match.neighbours, *signs.naming.neighbours[:3]),
        frames=int(found.measurement.observed.frames) if found.measurement else 0,
    )


def indicators(point: str, found: Measured, parts: Indicators) -> dict[tuple[str, str], float]:
    """By component and name: dB over the baseline at this speed and load."""
    if not ((change := found.change) and found.steady) or found.health.status:
        return {}
    rises = {(point, "overall"): change.overall_db}
    rises |= parts.read(change.contrast) if change.contrast else {}
    return {key: db for key, db in rises.items() if math.isfinite(db)}


def _without_findings(found: Measured, naming: Naming, match: Match) -> tuple[Condition, str, str]:
    looks = HEALTHY if (match.taught or match.trained) == HEALTHY else UNKNOWN
    if found.health.status != Status.OK:
        return Condition.UNAVAILABLE, UNKNOWN, found.health.reason
    if not found.steady:
        state = "stopped" if found.op_state == OpState.STOPPED else "not running steadily"
        return Condition.UNAVAILABLE, UNKNOWN, f"the machine is {state}"
    if found.measurement is None and looks != HEALTHY:
        return Condition.UNAVAILABLE, UNKNOWN, "the record is too short to judge"
    if found.change is None:
        caveat = f"; {wording.CAVEATS[naming.caveat]}" if naming.caveat else ""
        return Condition.LEARNING, looks, f"there is no healthy baseline yet{caveat}"
    if found.change.covered:
        return Condition.HEALTHY, HEALTHY, "within the baseline"
    if not found.change.in_state:
        words = "this speed, load or sample rate has no baseline; it is in line with the nearest"
        return Condition.LEARNING, looks, words
    return Condition.LEARNING, looks, "it is in line with what has been learned so far"
