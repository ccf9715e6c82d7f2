"""How fast a broker may be sent to."""

import time

# AWS IoT discards what a connection sends above 100 a second. No second holds more than the sum.
PER_S = 80.0
BURST = 15.0
CAUTION_S = 600.0


class Pace:
    """Alarms always keep to it; the rest does once the broker has ignored a packet."""

    def __init__(self) -> None:
        self._allowance, self._at_s = BURST, time.monotonic()
        self._cautious_until_s = 0.0

    def allows(self, always: bool) -> bool:
        self._refill()
        return self._allowance >= 1 or not self._applies(always)

    def spend(self, always: bool) -> None:
        self._allowance -= self._applies(always)

    def be_cautious(self) -> None:
        self._cautious_until_s = time.monotonic() + CAUTION_S

    def limit(self, wait_s: float) -> float:
        """A wait, cut short if something may be held back meanwhile."""
        return min(wait_s, 1 / PER_S) if self._allowance < 1 else wait_s

    def _applies(self, always: bool) -> bool:
        return always or self._at_s < self._cautious_until_s

    def _refill(self) -> None:
        before_s, self._at_s = self._at_s, time.monotonic()
        self._allowance = min(BURST, self._allowance + PER_S * (self._at_s - before_s))
