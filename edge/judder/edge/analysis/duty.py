"""What a machine is being asked to do, and how far apart two such duties are."""

from dataclasses import dataclass

import numpy as np

from judder.core.features.observation import Observation, Pool
from judder.core.machine.bearings import Orders
from judder.core.speed.harmonics import NOMINAL_TOLERANCE, Speed, refine_speed, search_speed
from judder.core.speed.tones import slide, unshared
from judder.edge.analysis.policy import Policy
from judder.edge.config.machine import SpeedRange

MEASURED_TOLERANCE = 0.01  # of a tacho: enough to refine a reading that is a frame old
_SAME_SPIKINESS = 0.08  # healthy records of one machine at different speeds differ by less
_CLEAR_LEAD = 0.2  # of the best correlation over that at the same speed


@dataclass(frozen=True)
class Duty:
    """What is stated about a frame, before its signal is looked at."""

    rpm: float | None = None
    tolerance: float = NOMINAL_TOLERANCE
    search: SpeedRange | None = None
    load: float | None = None
    running: bool | None = None
    speed_change: float = 0.0

    def find_speed(self, pool: Pool, orders: Orders | None) -> Speed | None:
        if self.rpm:
            return refine_speed(pool.spectrum, pool.envelopes, self.rpm, self.tolerance)
        if self.search:
            low, high = self.search.min, self.search.max
            return search_speed(pool.spectrum, pool.envelopes, low, high, orders)
        return None


@dataclass(frozen=True, eq=False)
class Measurement:
    """An observation, with the duty that was stated for it."""

    observed: Observation
    rpm: float | None
    load_band: int | None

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
    """The correlation of the tones, if the speeds are the same."""


def speed_gap(before: Measurement, now: Measurement, policy: Policy) -> Gap:
    stated = float(np.log(now.rpm / before.rpm)) if now.rpm and before.rpm else 0.0
    if abs(stated) > policy.same_speed:
        return Gap(stated, stated=True)
    old, new = before.observed, now.observed
    ratio, best, same = slide(old.tones, new.tones)
    # A new fault brings a comb that can mimic the old one at another speed, but it brings impacts.
    alike = abs(new.spikiness - old.spikiness) < _SAME_SPIKINESS
    if best > max(policy.same_tones if alike else policy.surely_same_tones, same + _CLEAR_LEAD):
        return Gap(float(np.log(ratio)), False, best)
    if alike and same < policy.surely_same_tones:
        ratio, best, _ = slide(*unshared(old.tones, new.tones))
        if best > policy.surely_same_tones:
            return Gap(float(np.log(ratio)), False, best)
    if same > policy.same_tones:
        return Gap(0.0, False, same)
    # A stated speed stands against an estimate that a new fault may have moved.
    if (
        (alike or not now.rpm)
        and old.speed
        and new.speed
        and before.sure_of_speed
        and now.sure_of_speed
    ):
        return Gap(float(np.log(new.speed.shaft_hz / old.speed.shaft_hz)), False, same)
    return Gap(stated, False, same)
