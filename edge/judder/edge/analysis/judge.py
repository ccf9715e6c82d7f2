"""From the three layers (levels, change, name) to one verdict."""

from dataclasses import replace

from judder.core.dsp.levels import Levels
from judder.core.machine.faults import HEALTHY, UNKNOWN
from judder.edge.analysis.baseline import Change
from judder.edge.analysis.matching import Match
from judder.edge.analysis.readings import Condition, Verdict
from judder.edge.analysis.textbook import Naming
from judder.edge.config.machine import Limits

_VIOLENT_DB = 20.0  # ten times the baseline's RMS is an alarm, name or no name
# Where a site has taught faults too, and the healthy example is the one that matches, a change this
# small is more likely another load than a new fault.
_EXCUSED_SCORE = 1.6


def judge_levels(levels: Levels, limits: Limits) -> Verdict | None:
    """The worst limit that is exceeded, if any."""
    found = []
    if levels.iso_zone in "CD":
        condition = Condition.ALARM if levels.iso_zone == "D" else Condition.WARNING
        words = f"velocity of {levels.vel_rms_mm_s:.1f} mm/s RMS is in zone {levels.iso_zone}"
        found.append(Verdict(condition, evidence=words))
    for name in ("acc_rms_g", "acc_peak_g", "crest_factor", "kurtosis"):
        for condition in (Condition.WARNING, Condition.ALARM):
            value, limit = getattr(levels, name), getattr(getattr(limits, name), condition)
            if limit is not None and value > limit:
                words = f"{name} of {value:.3g} is over its {condition} limit of {limit:g}"
                found.append(Verdict(condition, evidence=words))
    return max(found, key=lambda verdict: verdict.condition.rank, default=None)


def with_levels(verdict: Verdict, levels: Verdict | None) -> Verdict:
    if levels is None:
        return verdict
    if verdict.condition.rank < Condition.WARNING.rank:
        return replace(
            verdict, condition=levels.condition, diagnosis=UNKNOWN, evidence=levels.evidence
        )
    condition = max(verdict.condition, levels.condition, key=lambda c: c.rank)
    return replace(verdict, condition=condition, evidence=f"{verdict.evidence}; {levels.evidence}")


def judge(change: Change | None, naming: Naming, match: Match) -> Verdict:
    """`change` is None where there is no baseline to compare with."""
    condition, diagnosis, words = _fault(change, naming, match) or _no_name(change, naming, match)
    if change and change.stirred and condition.rank >= Condition.WARNING.rank:
        elsewhere = "" if change.in_state else " at the nearest learned speed"
        words = "; ".join(filter(None, [words, change.words + elsewhere]))
    neighbours = (*match.neighbours, *naming.neighbours[:3])
    return Verdict(condition, diagnosis, words, change.score if change else 0.0, neighbours)


def _fault(
    change: Change | None, naming: Naming, match: Match
) -> tuple[Condition, str, str] | None:
    """A site's label outranks the model's own, and both outrank a textbook name."""
    stirred = change is not None and change.stirred
    unchanged = change is not None and change.in_state and not stirred
    condition = Condition.ALARM if stirred else Condition.WARNING
    lines = f"; {naming.words}" if naming.label else ""
    if match.taught not in (None, HEALTHY) and (match.beats_healthy or not unchanged):
        return condition, match.taught, f"it matches this site's example of {match.taught}{lines}"
    if match.taught is None and match.trained not in (None, HEALTHY) and (stirred or not change):
        return (
            condition,
            match.trained,
            f"it matches the model's prototype of {match.trained}{lines}",
        )
    # Two classifiers that disagree give no name, unless a baseline shows that the lines are new.
    if naming.suspect and (change or HEALTHY not in (match.taught, match.trained)):
        return condition, naming.label or UNKNOWN, naming.words
    if match.between and change is None and not (match.taught or match.trained):
        return condition, UNKNOWN, f"it lies between {' and '.join(match.between)}"
    return None


def _no_name(change: Change | None, naming: Naming, match: Match) -> tuple[Condition, str, str]:
    looks_healthy = (match.taught or match.trained) == HEALTHY
    if change is None:
        words = "; ".join(filter(None, ["there is no healthy baseline yet", naming.words]))
        return Condition.LEARNING, HEALTHY if looks_healthy else UNKNOWN, words
    excused = match.taught == HEALTHY and change.score <= _EXCUSED_SCORE
    if change.score > 1 and not excused:
        violent = change.overall_db >= _VIOLENT_DB
        words = naming.words or "the change fits no known fault"
        return Condition.ALARM if violent else Condition.WARNING, UNKNOWN, words
    if change.in_state:
        near = "it differs a little from the baseline, but matches the healthy example"
        return Condition.HEALTHY, HEALTHY, near if change.score > 1 else "within the baseline"
    words = "this operating state has no baseline; it is in line with the nearest that has"
    return Condition.LEARNING, HEALTHY if looks_healthy else UNKNOWN, words
