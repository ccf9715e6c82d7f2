"""What a machine is being asked to do, and how far apart two such duties are."""

from dataclasses import dataclass

import numpy as np

from judder.core.features.observation import Observation, Pool
from judder.core.machine.bearings import Orders
from judder.core.speed.harmonics import NOMINAL_TOLERANCE, Speed, refine_speed, search_speed
from judder.core.speed.tones import slide, unshared
from judder.edge.config.machine import SpeedRange

SAME_SPEED = 0.025  # speeds this close share a baseline
MEASURED_TOLERANCE = 0.01  # of a tacho: enough to refine a reading that is a frame old
CLEAR_MATCH = 0.4  # the correlation of tone prints that chance seldom gives
_CERTAIN_MATCH = 0.62
_SAME_SPIKINESS = 0.08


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


def speed_gap(
    before: Observation, before_rpm: float | None, now: Observation, now_rpm: float | None
) -> float:
    """The log of the ratio of two speeds, from the best evidence there is; 0 if there is none.

    The rpm are as stated, and None where they were not.
    """
    stated = float(np.log(now_rpm / before_rpm)) if now_rpm and before_rpm else 0.0
    if abs(stated) > SAME_SPEED:
        return stated
    ratio, best, same = slide(before.tones, now.tones)
    # A new fault brings a comb that can mimic the old one at another speed, but it brings impacts.
    alike = abs(now.spikiness - before.spikiness) < _SAME_SPIKINESS
    if best > max(CLEAR_MATCH if alike else _CERTAIN_MATCH, same + 0.2):
        return float(np.log(ratio))
    if alike and same < _CERTAIN_MATCH:
        ratio, best, _ = slide(*unshared(before.tones, now.tones))
        if best > _CERTAIN_MATCH:
            return float(np.log(ratio))
    if same > CLEAR_MATCH:
        return 0.0
    if before.speed and now.speed and min(before.speed.certainty, now.speed.certainty) >= 1:
        return float(np.log(now.speed.shaft_hz / before.speed.shaft_hz))
    return stated
