"""Telling starts and stops from the wander of a drive under process control."""

from judder.core.speed.track import Track
from judder.edge.analysis.policy import Policy

_GENTLE_FRAMES = 2  # end a ramp; one may be only its first moment
_HELD_FRAMES = 4  # of steady running: a wander rests for less as it turns round
_WANDER_TURNS = 3
_BELOW_LOWEST = 0.93  # a wander seldom undercuts its lowest turn by more


class Ramps:
    """A move from a standstill or from a set speed is a ramp, until it levels off or turns round.
    Once a machine is known to wander, only what takes it below its range is."""

    def __init__(self) -> None:
        self._ramping = False
        self._slope = self._top_rpm = 0.0
        self._gentle = self._held = self._turns = 0
        self._lowest_rpm = float("inf")

    def stopped(self) -> None:
        self._ramping, self._slope, self._gentle = True, 1.0, 0

    def left_range(self) -> None:
        """Any speed found in the range before it turns round is another line's."""
        self._ramping = True

    def held(self, turning: bool) -> None:
        """A steady frame in which nothing is seen `turning` may be the hall, and ends no ramp."""
        self._held += 1
        if self._held >= _HELD_FRAMES and self._turns < _WANDER_TURNS:
            self._ramping, self._slope, self._gentle, self._turns = True, 0.0, 0, 0
        elif self._held >= _GENTLE_FRAMES and turning:
            self._ramping = False

    def is_ramp(self, rpm: float, track: Track, policy: Policy) -> bool:
        slope = float(track.relative[-1] - track.relative[0])
        if track.swing < policy.speed_step:
            self._gentle += 1
            self._ramping &= self._gentle < _GENTLE_FRAMES
            return False
        if slope * self._slope < 0:
            self._ramping, self._top_rpm, self._turns = False, rpm, self._turns + 1
            self._lowest_rpm = min(self._lowest_rpm, rpm)
        self._slope, self._gentle, self._held = slope, 0, 0
        self._top_rpm = max(self._top_rpm, rpm)
        least_rpm = policy.coasting_share * self._top_rpm
        if self._turns >= _WANDER_TURNS:
            least_rpm = _BELOW_LOWEST * self._lowest_rpm
        self._ramping |= (slope < 0 and rpm < least_rpm) or track.swing > policy.steepest_drive
        return self._ramping
