"""When an alarm will turn urgent, from many futures that are each played frame by frame.

An alarm turns urgent on a majority of frames, and not when a line crosses zero. That comes early at
a hard speed or in a run of loud frames, and cannot come while the machine stands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.alarms.forecast.duty import SpeedLaw, Stops
from judder.edge.alarms.forecast.trend import Trend

_FUTURES = 200
_MOST_STEPS = 300  # past so many frames, one step stands for several
_INTERVAL = (0.12, 0.88)  # it holds 80 % and more, since each end takes in a whole frame
_FURTHEST = 40  # in spans of the trend
_LEAST_REACH_DB = 1.0  # votes may lag behind a trend that has crossed
_MAD = 1.48  # standard deviations to a median absolute deviation


@dataclass(frozen=True)
class Present:
    frame_s: float
    recent_db: Floats
    """The latest frames' headroom at the mean speed."""
    ayes: Sequence[bool]
    needed: int
    surging: bool


@dataclass(frozen=True)
class Futures:
    trend: Trend
    stops: Stops
    speeds: SpeedLaw
    present: Present

    def seconds_left(self) -> tuple[float, ...]:
        """The estimate and the ends of its interval; nothing if that has no end in sight."""
        trend, present = self.trend, self.present
        now_db = present.recent_db[-1] if present.surging else trend.now_db
        reach_s = 2 * max(now_db, _LEAST_REACH_DB) / trend.rate
        reach_s += 4 * present.needed * present.frame_s
        while True:
            left_s = np.sort(self._play(reach_s))
            low_s, high_s = np.quantile(left_s, _INTERVAL, method="inverted_cdf")
            if high_s < np.inf or reach_s > _FURTHEST * trend.span_s:
                break
            reach_s *= 4
        if high_s > _FURTHEST * trend.span_s:
            return ()
        # This weighted median has the least error as a share of the truth. It leans early.
        weights = np.cumsum(1 / np.maximum(left_s, low_s))
        likely_s = left_s[np.searchsorted(weights, weights[-1] / 2)]
        return float(np.clip(likely_s, low_s, high_s)), float(low_s), float(high_s)

    def _play(self, reach_s: float) -> Floats:
        """Each future's time, or infinity. The seed is fixed, so a forecast does not flicker."""
        frame_s, needed = self.present.frame_s, self.present.needed
        duty, trend, speeds, noise = np.random.default_rng(0).spawn(4)
        step_s = max(frame_s, reach_s / _MOST_STEPS)
        times_s = step_s * np.arange(1, int(reach_s / step_s) + 1)
        running = self.stops.draw(duty, _FUTURES, times_s)
        db = self.trend.draw(trend, step_s * (running | (not self.trend.while_running)))
        db += self.speeds.draw(speeds, running.shape, step_s / frame_s)
        db += self._scatter(noise, times_s / frame_s)

        span = 2 * needed - 1
        cast = np.tile([*[False] * span, *self.present.ayes][-span:], (_FUTURES, 1))
        ayes = np.hstack([cast, running & (db < 0)]).cumsum(axis=1)
        carried = ayes[:, span:] - ayes[:, :-span] >= needed
        # The votes take only their frames, however long a step is.
        step = carried.argmax(axis=1)
        voting_s = np.minimum(step + 1, needed) * (step_s - frame_s)
        return np.where(carried.any(axis=1), times_s[step] - voting_s, np.inf)

    def _scatter(self, rng: np.random.Generator, frames: Floats) -> Floats:
        """Of single frames about the trend. It carries on from the latest, as far as it lasts."""
        recent_db = self.present.recent_db
        ago_s = self.present.frame_s * np.arange(len(recent_db))[::-1]
        misses = recent_db - self.trend.now_db - self.trend.rate * ago_s
        if self.present.surging:
            return np.full((_FUTURES, len(frames)), misses[-1])
        spread = misses - np.median(misses)
        sigma_db = _MAD * np.median(np.abs(spread))
        spread = np.clip(spread, -3 * sigma_db, 3 * sigma_db)
        kept = np.clip(spread[1:] @ spread[:-1] / (spread @ spread or 1), 0, 1)  # to the next frame
        kept **= frames[0]
        db = sigma_db * np.sqrt(1 - kept**2) * rng.standard_normal((len(frames), _FUTURES))
        db[0] += kept * misses[-1]
        for step in range(1, len(db)):
            db[step] += kept * db[step - 1]
        return np.asarray(db.T)
