"""What a machine is being asked to do, and how far apart two such duties are."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from judder.core.dsp.envelope import Envelopes
from judder.core.dsp.spectra import Spectrum, total_db
from judder.core.features.observation import Observation
from judder.core.machine.bearings import Orders
from judder.core.machine.train import Train
from judder.core.speed.harmonics import (
    NOMINAL_TOLERANCE,
    ONE_SHAFT,
    Gearing,
    Speed,
    likelier_speed,
    refine_speed,
    search_speed,
)
from judder.core.speed.impacts import race_speed
from judder.core.speed.tones import likeness, slide, unshared
from judder.core.speed.track import Track
from judder.edge.analysis.policy import Policy
from judder.edge.config.machine import SpeedRange

LEAST_TONEFUL_S = 0.5  # in a shorter frame, tones are too broad to show a change of speed
_RANGE_GRACE = 0.02  # a range's ends are seldom stated more closely
_SAME_SPIKINESS = 0.08  # healthy records of one machine at different speeds differ by less
_LEFT_SHARE = 0.2  # of a tone print: faint tones that come and go by chance make up less
_CLEAR_LEAD = 0.2  # of the best correlation over that at the same speed


@dataclass(frozen=True)
class Duty:
    """What is known of how a machine runs in one frame, before its condition is looked at."""

    rpm: float | None = None
    tolerance: float = NOMINAL_TOLERANCE
    search: SpeedRange | None = None
    load: float | None = None
    running: bool | None = None
    at_rest: bool = False
    """A tacho or a controller reads no speed, which a failed one does too."""
    live: bool = False
    """`rpm` comes from a tacho or a controller, and not from a nameplate."""
    track: Track | None = None
    """From a tacho that was sampled with this frame."""
    speed_change: float = 0.0
    """Within the frame, as a share of the speed, where it moves and is not followed."""
    tracked: Speed | None = None
    """The frame's mean speed, where it moves and is followed."""

    @property
    def told_speed(self) -> Speed | None:
        return Speed(self.rpm / 60, 0.0) if self.live and self.rpm else None

    @property
    def reach(self) -> tuple[float, float] | None:
        """The least and the most rpm at which the machine may run. A controller's word may lag."""
        low, high = (self.search.min, self.search.max) if self.search else (self.rpm, self.rpm)
        grace = 1 + (_RANGE_GRACE if self.search else self.tolerance * (1 + 2 * self.live))
        return (low / grace, high * grace) if low and high else None

    def allows(self, rpm: float) -> bool:
        return self.reach is not None and self.reach[0] <= rpm <= self.reach[1]


@dataclass(frozen=True)
class SpeedFinder:
    """What a machine's description says of the lines that give its speed away."""

    gearing: Gearing = ONE_SHAFT
    orders: Orders | None = None
    """Of a bearing on the first shaft."""

    @classmethod
    def of(cls, train: Train) -> Self:
        known = (b.orders for _, shaft, b in train.bearings() if b.orders and shaft.order == 1)
        return cls(Gearing.of(train), next(known, None))

    def find(self, heard: tuple[Spectrum, Envelopes], duty: Duty) -> Speed | None:
        if duty.tracked:
            return duty.tracked
        if duty.rpm:
            speed = refine_speed(*heard, duty.rpm, duty.tolerance, self.gearing)
            return replace(speed, certainty=max(speed.certainty, 1.0)) if duty.track else speed
        if duty.search:
            return search_speed(*heard, duty.search.min, duty.search.max, self.orders, self.gearing)
        return None

    def find_struck(self, heard: tuple[Spectrum, Envelopes], duty: Duty) -> Speed | None:
        """By the shaft's harmonics if they are sure, and else by a damaged race's."""
        if (speed := self.find(heard, duty)) and speed.certainty >= 1:
            return speed
        reach = duty.reach
        return race_speed(heard[1], *reach, self.orders) if reach and self.orders else None

    def doubt(self, heard: tuple[Spectrum, Envelopes], stated: Speed) -> str | None:
        """Words for a stated speed that looks wrong."""
        if (likelier := likelier_speed(*heard, stated, self.gearing)) is None:
            return None
        return (
            f"the signal shows no shaft near the stated {stated.rpm:,.0f} rpm, but one at "
            f"{likelier.rpm:,.0f} rpm; check `rpm`, and the sample rate"
        )


@dataclass(frozen=True, eq=False)
class Measurement:
    """An observation, with the duty that was stated for it."""

    observed: Observation
    rpm: float | None
    load_band: int | None
    tracked: bool = False
    """The speed moves, and has been followed to `rpm`."""

    @cached_property
    def rms_db(self) -> float:
        return total_db(self.observed.bands_db)

    @property
    def sure_of_speed(self) -> bool:
        """The signal itself shows a turning shaft."""
        return self.observed.speed is not None and self.observed.speed.certainty >= 1


@dataclass(frozen=True)
class Gap:
    """Between two speeds."""

    log_ratio: float
    """From the best evidence there is; 0 if there is none."""
    stated: bool
    """The config, a tacho or the controller says that they differ."""
    likeness: float = 0.0
    """The correlation of the tones at that ratio; 0 where they were not compared."""


def speed_gap(before: Measurement, now: Measurement, policy: Policy) -> Gap:
    old, new = before.observed, now.observed
    found = float(np.log(new.speed.rpm / old.speed.rpm)) if old.speed and new.speed else None
    if found is not None and (now.tracked or (before.tracked and now.sure_of_speed)):
        near = abs(found) <= policy.same_speed and not now.tracked
        return Gap(found, True, slide(old.tones, new.tones, 1.03)[1] if near else 0.0)
    stated = float(np.log(now.rpm / before.rpm)) if now.rpm and before.rpm else 0.0
    if abs(stated) > policy.same_speed:
        return Gap(stated, stated=True)
    if min(old.frame_s, new.frame_s) < LEAST_TONEFUL_S:
        gap, believed = Gap(0.0, False, likeness(old.tones, new.tones)), not now.rpm
    elif (gap := tone_gap(old, new, policy)).likeness > policy.same_tones:
        if found is None or abs(found - gap.log_ratio) <= 2 * policy.same_speed:
            return gap
        return Gap(found, False) if _was_outvoted(before, now, found, gap, policy) else gap
    else:  # a stated speed stands against an estimate that a new fault may have moved
        believed = before.sure_of_speed and (as_spiky(old, new) or not now.rpm)
    believed &= now.sure_of_speed
    return replace(gap, log_ratio=found if believed and found is not None else stated)


def _was_outvoted(
    before: Measurement, now: Measurement, found: float, by_tones: Gap, policy: Policy
) -> bool:
    """Whether fixed tones have hidden the `found` change of speed. The other tones have then slid
    by as much, or at least have left their places, which no fault and no neighbour makes them."""
    old, new = before.observed, now.observed
    gone, come = unshared(old.tones, new.tones)
    ratio, best, _ = slide(gone, come)
    slid = best > policy.same_tones and abs(np.log(ratio) - found) < policy.speed_step
    left = (
        abs(by_tones.log_ratio) <= policy.same_speed and before.sure_of_speed and now.sure_of_speed
    )
    left &= float(gone @ gone) > _LEFT_SHARE * float(old.tones @ old.tones)
    return as_spiky(old, new) and bool(slid or left)


def tone_gap(old: Observation, new: Observation, policy: Policy) -> Gap:
    """By how far the tones have slid, if they clearly have."""
    ratio, best, same = slide(old.tones, new.tones)
    # A new fault brings a comb that can mimic the old one at another speed, but it brings impacts.
    alike = as_spiky(old, new)
    # Where half of the tones are fixed or a neighbour's, the two speeds correlate about alike.
    lead = _CLEAR_LEAD * (not alike or same > policy.surely_same_tones)
    if best <= max(policy.same_tones if alike else policy.surely_same_tones, same + lead):
        ratio, best = 1.0, same
    if alike and best < policy.surely_same_tones:
        own_ratio, own_best, _ = slide(*unshared(old.tones, new.tones))
        if own_best > policy.surely_same_tones:
            ratio, best = own_ratio, own_best
    return Gap(float(np.log(ratio)), False, best)


def as_spiky(old: Observation, new: Observation) -> bool:
    return abs(new.spikiness - old.spikiness) < _SAME_SPIKINESS
