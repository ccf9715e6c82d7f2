"""What one point's frame comes to: its findings, and a verdict that sums them up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judder.core.features.lines import FAMILY_NAMES, SHAFT_ORDERS, strength_db
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.edge.analysis import wording
from judder.edge.analysis.baseline.reference import SHAFT
from judder.edge.analysis.diagnosis.faults import Signs, find
from judder.edge.analysis.diagnosis.labels import Match, Matcher
from judder.edge.analysis.diagnosis.textbook import Naming, Textbook
from judder.edge.analysis.findings import Caveat, Finding
from judder.edge.analysis.gate import is_knocked
from judder.edge.analysis.point import Measured
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Condition, OpState, Verdict
from judder.edge.config.machine import Limits
from judder.edge.instrument import Status


def read_signs(
    point: str, found: Measured, textbook: Textbook, matcher: Matcher | None, policy: Policy
) -> Signs:
    """`matcher` has heard this frame; it is None if it could not, or had no need to."""
    doubted, now, change = found.health.by_comparison, found.measurement, found.change
    levels = found.levels if found.usable and found.cut.scaled else None
    if now is None:
        return Signs(point, levels, match=matcher.match(None, None) if matcher else Match())
    if not found.steady and not (
        change and change.changed and change.overall_db > found.motion.loud_db(policy)
    ):
        return Signs(point, levels)
    naming = textbook.name(now.observed, change, found.cut.scaled)
    if change and change.baseline.suspect and not naming.faults:
        naming = textbook.name(now.observed, None, found.cut.scaled)
    misread = doubted and change is not None and change.overall_db > policy.plain_db
    if misread or not found.steady:  # a bearing's lines hold at any gain, and a rotor's do not
        naming = replace(naming, faults=tuple(f for f in naming.faults if f.line.envelope_hz))
    if misread:
        return Signs(point, None, naming=naming)
    match = matcher.match(now, naming.fault) if matcher else Match()
    return Signs(point, levels, change, naming, match)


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


def indicators(point: str, found: Measured) -> dict[tuple[str, str], float]:
    """By component and name: dB over the baseline at this speed and load."""
    change, now = found.change, found.measurement
    if not (change and now and found.steady) or found.health.status:
        return {}
    rises = {"overall": change.overall_db}
    if SHAFT in change.rise and (lines := now.observed.lines):
        rises |= {f"{k}x": float(change.rise[SHAFT][k == SHAFT_ORDERS][0]) for k in (1, 2)}
        usual = change.baseline.stats["families"].mean
        for name, was, strength in zip(FAMILY_NAMES[:-1], usual, lines.families, strict=False):
            if was:  # no bearing is given otherwise
                rises[name] = strength_db(strength) - strength_db(was)
    return {(point, name): db for name, db in rises.items() if np.isfinite(db)}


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
    if not found.change.in_state:
        words = "this speed, load or sample rate has no baseline; it is in line with the nearest"
        return Condition.LEARNING, looks, words
    if not found.change.baseline.frozen:
        return Condition.LEARNING, looks, "it is in line with what has been learned so far"
    return Condition.HEALTHY, HEALTHY, "within the baseline"
