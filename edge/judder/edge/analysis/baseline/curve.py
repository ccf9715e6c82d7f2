"""A point's baselines as one curve over speed and load.

Each baseline is a knot: it holds within its own operating state, along the slopes that physics
gives. Between two knots their predictions are interpolated, so a speed or a load that lies among
learned ones is judged at once, and needs nobody's confirmation.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judder.edge.analysis.baseline.comparison import (
    Change,
    compare,
    cursors_agree,
    hears_alike,
    is_in_state,
    other_load,
)
from judder.edge.analysis.baseline.reference import Baseline, Profile
from judder.edge.analysis.duty import Gap, Measurement, speed_gap
from judder.edge.analysis.policy import Policy

Knot = tuple[Baseline, Gap]
_AS_ALIKE = 0.1  # by which the correlation of tones scatters between frames


def nearest_change(
    baselines: Sequence[Baseline], now: Measurement, policy: Policy
) -> Change | None:
    """The kindest comparison within this operating state or, failing that, with the nearest."""
    # A frame or two may have caught a beat at its null, or a neighbour's speed.
    heard = [b for b in baselines if now.tracked or not b.is_passing(policy)] or baselines
    knots = [(baseline, speed_gap(baseline.typical, now, policy)) for baseline in heard]
    if not knots:
        return None
    change = _change_among(_placed(knots, now, policy) or knots, baselines, now, policy)
    if not change.changed or now.rpm or (now.sure_of_speed and change.in_state):
        return change
    # That baseline may be of a neighbour, if the machine has been louder at no higher a speed.
    least_db = change.baseline.rms_db + policy.level_step_db / 2
    likelier = [
        (baseline, gap)
        for baseline, gap in knots
        if abs(now.rms_db - baseline.rms_db) < now.rms_db - least_db
        and gap.log_ratio > -policy.same_speed
    ]
    other = _change_among(likelier, baselines, now, policy) if likelier else change
    return change if other.changed else other


def _change_among(
    knots: list[Knot], baselines: Sequence[Baseline], now: Measurement, policy: Policy
) -> Change:
    knots.sort(key=lambda knot: (_distance(knot, now, policy), abs(knot[1].log_ratio)))
    (nearest, gap), least = knots[0], _distance(knots[0], now, policy)
    finished = any(b.frozen and not b.false_alarm for b in baselines)
    among = bool(least) and _lies_among(knots, now, policy)
    # Only a speed that is followed into it can be told from a fault that came with the change.
    resonant = now.tracked and (among or not least or not finished)
    near = [k for k in knots if _distance(k, now, policy) <= least * (1 + policy.same_speed)]
    if now.tracked:
        near = [k for k in near if k[0] is nearest or k[0].false_alarm]
    loudest_db = max((b.rms_db for b in baselines if not b.false_alarm), default=-np.inf)
    change = min(
        (compare(baseline, now, gap, policy, resonant, loudest_db) for baseline, gap in near),
        key=lambda c: (
            c.changed or c.fall_db > policy.fall_db,
            c.fall_db > policy.fall_db,
            c.baseline.suspect,
            c.contrast.grown_cells if c.contrast else 0,
            c.baseline.false_alarm and not c.changed,
            c.score,
        ),
    )
    if among and (beyond := _beyond(knots, change.gap, now)):
        change = _between(change, compare(beyond[0], now, beyond[1], policy, resonant, loudest_db))
    own = change.baseline
    reached = now.tracked and abs(gap.log_ratio) <= 2 * policy.same_speed and not own.provisional
    known = own.frozen or own.unannounced if change.in_state else among or reached
    return replace(change, covered=bool(known and (finished or own.frozen)))


def _placed(knots: Sequence[Knot], now: Measurement, policy: Policy) -> list[Knot]:
    """Those whose gap rests on evidence. Any other has a gap of 0, and would pass for any speed."""
    if now.rpm:
        return [
            (b, gap)
            for b, gap in knots
            if b.typical.rpm or gap.stated or gap.likeness > policy.surely_same_tones
        ]
    if now.sure_of_speed:
        # Where the shaft and the tones agree on one baseline, a less alike one cannot dispute it.
        agreed = [(b, gap) for b, gap in knots if cursors_agree(b, now, gap, policy)]
        least = max((gap.likeness for _, gap in agreed), default=0.0)
        return [
            (b, gap)
            for b, gap in knots
            if (b, gap) in agreed
            or (b.typical.observed.speed and (gap.likeness >= least or b.false_alarm))
            or gap.likeness > policy.surely_same_tones
        ]
    if (best := max(gap.likeness for _, gap in knots)) < policy.same_tones:
        return []
    least = min(best - _AS_ALIKE, policy.surely_same_tones)
    return [(b, gap) for b, gap in knots if gap.likeness > least or b.false_alarm]


def _distance(knot: Knot, now: Measurement, policy: Policy) -> float:
    """0 within the operating state."""
    baseline, gap = knot
    if is_in_state(baseline, now, gap, policy):
        return 0.0
    return 1 + abs(gap.log_ratio) + 2 * policy.same_speed * other_load(baseline, now)


def _lies_among(knots: Sequence[Knot], now: Measurement, policy: Policy) -> bool:
    """Whether its speed and its load are both within those of the trusted baselines."""
    trusted = [
        (baseline, gap)
        for baseline, gap in knots
        if not (baseline.provisional or baseline.false_alarm) and hears_alike(baseline, now)
    ]
    if not trusted or not (now.rpm or now.sure_of_speed):
        return False
    gaps = [gap.log_ratio for _, gap in trusted]
    loads = [baseline.load_band for baseline, _ in trusted if baseline.load_band is not None]
    loaded = now.load_band is None or not loads or min(loads) <= now.load_band <= max(loads)
    return loaded and min(gaps) <= policy.same_speed and max(gaps) >= -policy.same_speed


def _beyond(knots: Sequence[Knot], near: Gap, now: Measurement) -> Knot | None:
    """The nearest at this load on the other side of this speed."""
    return next(
        (
            (baseline, gap)
            for baseline, gap in knots
            if gap.log_ratio * near.log_ratio < 0
            and not (baseline.false_alarm or other_load(baseline, now))
        ),
        None,
    )


def _between(near: Change, far: Change) -> Change:
    share = abs(near.gap.log_ratio) / (abs(near.gap.log_ratio) + abs(far.gap.log_ratio))

    def mixed(ours: Profile, theirs: Profile) -> Profile:
        steps = {group: np.nan_to_num(theirs.get(group, db) - db) for group, db in ours.items()}
        return {group: db + share * steps[group] for group, db in ours.items()}

    score, overall_db, fall_db = (
        getattr(near, name) + share * (getattr(far, name) - getattr(near, name))
        for name in ("score", "overall_db", "fall_db")
    )
    return replace(
        near,
        rise=mixed(near.rise, far.rise),
        excess=mixed(near.excess, far.excess),
        score=score,
        risen=score > 1,
        overall_db=overall_db,
        fall_db=fall_db,
    )
