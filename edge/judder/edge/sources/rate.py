"""A board's true sample rate, measured against the host's clock.

A MEMS sensor's oscillator may be several per cent off, which moves every defect line. But samples
also arrive in bursts, stall with the host, or are replayed at any speed, and none of that says
anything about the sensor. So only a long, even flow counts as evidence.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

SPAN_S = 20.0  # with 20 ms of jitter, this gives the rate to 0.05 %
POINT_EVERY_S = 0.2
FIT_EVERY_S = 2.0
MAX_JITTER_S = 0.08  # for nine polls in ten: USB latency and a busy host
MAX_WANDER = 0.003  # of each half of a span from the whole; an oscillator holds far better
DEADBAND = 0.004  # well inside a bearing's slip, and the rate seldom has to change
MAX_CLOCK_ERROR = 0.12  # RC oscillators are specified to about 10 %
MISMATCH_S = 300.0  # longer than someone would replay a recording at an even, wrong speed
_MOST_POINTS = 500  # of each half of the arrivals, since every pair is tried


class RateMeter:
    def __init__(self, nominal_hz: float, known_hz: float | None = None) -> None:
        """`known_hz` is what an earlier run proved. It is ignored if the config has moved on."""
        fits = known_hz and abs(known_hz / nominal_hz - 1) <= MAX_CLOCK_ERROR
        self.rate_hz = known_hz if known_hz and fits else nominal_hz
        """The rate to analyse at, until another is proven."""
        self.concern = ""
        self._nominal_hz = nominal_hz
        self._points: deque[tuple[float, int]] = deque()
        self._count = 0
        self._fitted_at = -np.inf
        self._mismatched_s = 0.0

    def restart(self) -> None:
        """An unknown number of samples was lost. What was proven stays."""
        self._points.clear()

    def add(self, now_s: float, count: int) -> None:
        """`count` more samples, the lost ones included, had arrived by the host's time `now_s`."""
        self._count += count
        points = self._points
        if points and now_s - points[-1][0] < POINT_EVERY_S:
            return
        points.append((now_s, self._count))
        while len(points) > 1 and now_s - points[1][0] >= SPAN_S:
            points.popleft()
        if now_s - points[0][0] >= SPAN_S and now_s - self._fitted_at >= FIT_EVERY_S:
            self._fitted_at = now_s
            self._judge(_even_rate_hz(np.array(points) - points[0]))

    def _judge(self, measured_hz: float | None) -> None:
        if measured_hz is None:
            self._mismatched_s = max(0.0, self._mismatched_s - FIT_EVERY_S)
        elif abs(measured_hz / self._nominal_hz - 1) <= MAX_CLOCK_ERROR:
            self._mismatched_s, self.concern = 0.0, ""
            if abs(measured_hz / self.rate_hz - 1) > DEADBAND:
                self.rate_hz = round(measured_hz, 1)
        else:
            self._mismatched_s += FIT_EVERY_S
            if self._mismatched_s >= MISMATCH_S and not self.concern:
                self.concern = (
                    f"the board sends {measured_hz:.0f} samples a second but rate_hz is "
                    f"{self._nominal_hz:g}; correct rate_hz or the firmware"
                )


def prompt_pace(times_s: Sequence[float], counts: Sequence[float]) -> float:
    """Counts a second, from a few seconds of arrivals. A busy host makes them late but never early,
    so this is the slope of the line that the promptest of each half lie on."""
    points = np.column_stack([times_s, counts])
    later = points[:, 0] > (times_s[0] + times_s[-1]) / 2
    early, late = (
        half[:: len(half) // _MOST_POINTS + 1] for half in (points[~later], points[later])
    )
    steps = late - early[:, None]
    return float((steps[..., 1] / steps[..., 0]).max(axis=1).min())


def _even_rate_hz(points: np.ndarray) -> float | None:
    """The slope of (n, 2) times and counts, if they lie on one line."""
    if len(points) < SPAN_S / POINT_EVERY_S / 3:
        return None
    rate_hz, offset = np.polyfit(points[:, 0], points[:, 1], 1)
    off_line = np.abs(points[:, 1] - offset - rate_hz * points[:, 0])
    halves = [np.polyfit(half[:, 0], half[:, 1], 1)[0] for half in np.array_split(points, 2)]
    steady = max(abs(half_hz - rate_hz) for half_hz in halves) < MAX_WANDER * rate_hz
    on_line = np.percentile(off_line, 90) < MAX_JITTER_S * rate_hz
    return float(rate_hz) if steady and on_line else None
