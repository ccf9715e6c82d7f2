"""How fast a fault grows, and how long it has until it is `urgent`. This is not remaining life.

`trend` fits the fault's headroom, `duty` remembers the machine's stops and speeds, and `futures`
plays both forward until the alarm's votes carry.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import log10

import numpy as np

from judder.edge.alarms.forecast.duty import DAY_S, SpeedLaw, Stops
from judder.edge.alarms.forecast.futures import Futures, Present
from judder.edge.alarms.forecast.trend import LEAST_STEPS, growing

_HOUR_S = 3600.0
_FIRST_STEP_S = 60.0  # frames any closer share their pooled spectra, and so their noise
_LEAST_FRAME_S = 0.1  # shorter than any that is judged
_CADENCE_RISE = 1.1  # at each frame, at most
_MOST_STEPS = 64  # then neighbours are merged, so the size is bounded and the start is kept
_RECENT_FRAMES = 24  # which show the scatter of single frames


@dataclass(frozen=True)
class Forecast:
    growth_db_per_day: float = 0.0
    """0 where the trend shows no growth."""
    urgent_in_h: float = -1.0
    """-1, like the ends of its 80 % interval, where the trend supports no estimate."""
    urgent_in_low_h: float = -1.0
    urgent_in_high_h: float = -1.0


@dataclass
class Growth:
    """One fault's headroom since it was found."""

    age_s: float = 0.0
    step_s: float = _FIRST_STEP_S
    frame_s: float = 0.0
    """The usual time between frames, which a stop barely moves."""
    steps: list[tuple[float, float, float, float]] = field(default_factory=list)
    """Oldest first: the count of frames, and their mean age, headroom and speed."""
    recent: list[tuple[float, float]] = field(default_factory=list)
    """The latest frames' headroom and speed."""
    speeds: SpeedLaw = field(default_factory=SpeedLaw)
    stops: Stops = field(default_factory=Stops)
    fitted: tuple[float, Forecast] = (0.0, Forecast())
    """The age at the last fit, and what it gave."""
    fitted_ayes: int = 0
    """The urgent votes at that time."""

    @property
    def db_per_day(self) -> float:
        """As of the last forecast."""
        return self.fitted[1].growth_db_per_day

    def add(self, elapsed_s: float, headroom_db: float, rpm: float | None = None) -> None:
        """A frame, `elapsed_s` after the one before, with so many dB left until `urgent`."""
        if elapsed_s > 0:
            self.age_s += elapsed_s
            self.frame_s = min(elapsed_s, _CADENCE_RISE * self.frame_s or elapsed_s)
            self.stops.add(elapsed_s, self.frame_s)
        speed_db = 20 * log10(rpm) if rpm else (self.speeds.latest or (0.0,))[0]
        self.speeds.add(speed_db, headroom_db)
        self.recent = [*self.recent, (round(headroom_db, 2), round(speed_db, 2))][-_RECENT_FRAMES:]
        self._append((1.0, self.age_s, headroom_db, speed_db))
        while len(self.steps) > _MOST_STEPS:
            steps, self.steps = self.steps, []
            self.step_s *= 2**0.5
            for step in steps:
                self._append(step)

    def forecast(
        self,
        ayes: Sequence[bool] = (),
        needed: int = 1,
        sooner_db: float = 0.0,
        surging: bool = False,
    ) -> Forecast:
        """From the latest frame on. It is made again each minute, and as votes come and go.

        `ayes` say which of the latest frames were urgent; the alarm is once `needed` of them are a
        majority. A fast fault is urgent `sooner_db` before its headroom is gone. One that is
        `surging` has left its trend, and goes on from where it is.
        """
        due = self.age_s >= self.fitted[0] + _FIRST_STEP_S or sum(ayes) != self.fitted_ayes
        if due and len(self.steps) >= LEAST_STEPS and self.recent:
            db, speed_db = np.transpose(self.recent)
            recent_db = db - self.speeds.effect_db(speed_db) - sooner_db
            present = Present(max(self.frame_s, _LEAST_FRAME_S), recent_db, ayes, needed, surging)
            self.fitted = self.age_s, self._forecast(present, sooner_db)
            self.fitted_ayes = sum(ayes)
        return self.fitted[1]

    def _forecast(self, present: Present, sooner_db: float) -> Forecast:
        steps = np.array(self.steps)
        steps[:, 2] -= self.speeds.effect_db(steps[:, 3]) + sooner_db
        if not (trend := growing(steps[:, :3], self.age_s, self.age_s - self.stops.total_s)):
            return Forecast()
        left_s = Futures(trend, self.stops, self.speeds, present).seconds_left()
        rate = trend.rate * (self.stops.duty if trend.while_running else 1)
        return Forecast(rate * DAY_S, *(seconds / _HOUR_S for seconds in left_s))

    def _append(self, step: tuple[float, float, float, float]) -> None:
        if not self.steps or step[1] // self.step_s > self.steps[-1][1] // self.step_s:
            self.steps.append(step)
            return
        old, frames = self.steps[-1], self.steps[-1][0] + step[0]
        age_s, db, speed_db = (old[i] + (step[i] - old[i]) * step[0] / frames for i in (1, 2, 3))
        self.steps[-1] = frames, age_s, db, speed_db
