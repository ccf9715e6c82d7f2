"""How fast a fault grows, and how long it has until it is `urgent`. This is not remaining life.

The fault's headroom, in dB, is taken to fall along a straight line, seen through noise and pushed
about by a random walk: stops, changes of load and uneven wear. How much of the scatter is a walk
is not known, so fits for several shares are weighed by their likelihood. A clean trend therefore
gets a narrow interval, and a ragged one a wide interval or none. Time is calendar time, so the
forecast holds for the duty that the trend has seen.
"""

from dataclasses import astuple, dataclass, field
from math import log10

import numpy as np

from judder.core.dsp.signal import Floats

_DAY_S, _HOUR_S = 86_400.0, 3600.0
_FIRST_STEP_S = 60.0  # frames any closer share their pooled spectra, and so their noise
_CADENCE_RISE = 1.1  # at each frame, at most
_MOST_STEPS = 64  # then neighbours are merged, so the size is bounded and the start is kept
_LEAST_STEPS = 10  # fewer cannot tell noise from a walk
_WALKS = np.array([0.0, 2, 8, 32, 128, 512, 4096])  # variance over the span, in that of the noise
_LEAST_NOISE_DB = 0.02  # no level is measured better than this
_OUTLIER = 4.0  # robust deviations from its neighbours, beyond which a step is a knock
_LEAST_RISE_DB = 2.0  # warming up, or a change of load, moves a level by less
_CERTAIN = 3.0  # standard errors; a trend is asked thousands of times, so two would be too few
_LEAST_JUMP_DB = 0.1  # of speed, about 1 %: less may be the error of its estimate
_SOME_JUMPS = 0.5  # dB squared, or one change of 8 %: until then the law is half believed
_HORIZONS = np.concatenate([[0.0], np.geomspace(1e-4, 40, 160)])  # in spans of the trend
_SHARES = (0.5, 0.1, 0.9)


@dataclass(frozen=True)
class Forecast:
    growth_db_per_day: float = 0.0
    """0 where the trend shows no growth."""
    urgent_in_h: float = -1.0
    """-1, like the ends of its 80 % interval, where the trend supports no estimate."""
    urgent_in_low_h: float = -1.0
    urgent_in_high_h: float = -1.0


@dataclass
class SpeedLaw:
    """How the headroom follows speed, as an unbalance's does. Speeds are in dB re 1 rpm.

    It is learned from the jumps between one frame and the next, in which wear has no share.
    """

    latest: tuple[float, float] | None = None
    """The speed and the headroom."""
    jumps: tuple[float, float] = (0.0, 0.0)
    """Sums of the speed's jump squared, and of its product with the headroom's."""
    moments: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Sums of 1, the speed and its square."""

    def add(self, speed_db: float, headroom_db: float) -> None:
        was_db, before_db = self.latest or (speed_db, headroom_db)
        if abs(jump := speed_db - was_db) > _LEAST_JUMP_DB:
            self.jumps = self.jumps[0] + jump**2, self.jumps[1] + jump * (headroom_db - before_db)
        self.latest, (frames, total, squares) = (speed_db, headroom_db), self.moments
        self.moments = frames + 1, total + speed_db, squares + speed_db**2

    def corrected(self, headroom_db: Floats, speed_db: Floats) -> tuple[Floats, float]:
        """At the mean speed, and how far the changes of speed scatter it."""
        frames, total, squares = self.moments
        slope = self.jumps[1] / (self.jumps[0] + _SOME_JUMPS)
        scatter_db = abs(slope) * max(squares / frames - (total / frames) ** 2, 0) ** 0.5
        return headroom_db - slope * (speed_db - total / frames), scatter_db


@dataclass
class Growth:
    """One fault's headroom since it was found."""

    age_s: float = 0.0
    step_s: float = _FIRST_STEP_S
    frame_s: float = 0.0
    """The usual time between frames, which a stop barely moves."""
    steps: list[tuple[float, float, float, float]] = field(default_factory=list)
    """Oldest first: the count of frames, and their mean age, headroom and speed."""
    speeds: SpeedLaw = field(default_factory=SpeedLaw)
    fitted: tuple[float, Forecast] = (0.0, Forecast())
    """The age at the last fit, and what it gave."""

    def add(self, elapsed_s: float, headroom_db: float, rpm: float | None = None) -> None:
        """A frame, `elapsed_s` after the one before, with so many dB left until `urgent`."""
        self.age_s += max(elapsed_s, 0.0)
        if elapsed_s > 0:
            self.frame_s = min(elapsed_s, _CADENCE_RISE * self.frame_s or elapsed_s)
        speed_db = 20 * log10(rpm) if rpm else (self.speeds.latest or (0.0,))[0]
        self.speeds.add(speed_db, headroom_db)
        self._append((1.0, self.age_s, headroom_db, speed_db))
        while len(self.steps) > _MOST_STEPS:
            steps, self.steps = self.steps, []
            self.step_s *= 2**0.5
            for step in steps:
                self._append(step)

    def forecast(self, votes_lacking: int = 0, sooner_db: float = 0.0) -> Forecast:
        """From the latest frame on; it is fitted again at most once a minute.

        An alarm turns urgent only when `votes_lacking` more frames have shown that it is. A fast
        fault is urgent `sooner_db` before its headroom is gone.
        """
        if len(self.steps) >= _LEAST_STEPS and self.age_s >= self.fitted[0] + _FIRST_STEP_S:
            steps = np.array(self.steps)
            steps[:, 2], scatter_db = self.speeds.corrected(steps[:, 2], steps[:, 3])
            self.fitted = self.age_s, _forecast(steps[:, :3], self.age_s, scatter_db)
        growth, *hours = astuple(self.fitted[1])
        lag_h = votes_lacking * self.frame_s / _HOUR_S
        left = (max(h - 24 * sooner_db / growth, 0) + lag_h for h in hours if h >= 0)
        return Forecast(growth, *left)

    def _append(self, step: tuple[float, float, float, float]) -> None:
        if not self.steps or step[1] // self.step_s > self.steps[-1][1] // self.step_s:
            self.steps.append(step)
            return
        old, frames = self.steps[-1], self.steps[-1][0] + step[0]
        age_s, db, speed_db = (old[i] + (step[i] - old[i]) * step[0] / frames for i in (1, 2, 3))
        self.steps[-1] = frames, age_s, db, speed_db


class _Fit:
    """Generalised least squares for each of _WALKS. Time is in spans, and is 0 now."""

    def __init__(self, steps: Floats, now_s: float) -> None:
        frames, age_s, db = steps.T
        self.span_s = float(now_s - age_s[0])
        ago = (now_s - age_s) / self.span_s
        line = np.column_stack([np.ones_like(ago), ago])
        # Part of the noise lasts through a step, so a thin step is only a little less sure.
        noise = np.diag(np.sqrt(np.median(frames) / frames))
        cover = noise + _WALKS[:, None, None] * np.minimum.outer(ago, ago)
        inverse = np.linalg.inv(cover)
        spread = np.linalg.inv(line.T @ inverse @ line)
        best = (spread @ line.T @ inverse @ db[:, None])[..., 0]
        misses, free = db - best @ line.T, len(db) - 2
        variance = np.einsum("wi,wij,wj->w", misses, inverse, misses) / free + _LEAST_NOISE_DB**2
        log_size = np.linalg.slogdet(cover)[1] - np.linalg.slogdet(spread)[1]
        likelihood = -(log_size + free * np.log(variance)) / 2
        weights = np.exp(likelihood - likelihood.max())
        self._weights, self._best, self._variance = weights / weights.sum(), best, variance
        self._spread = spread * variance[:, None, None]
        self.rise_db = float(self._weights @ best[:, 1])
        doubt = self._spread[:, 1, 1] + (best[:, 1] - self.rise_db) ** 2
        self.rate = self.rise_db / self.span_s
        self.rate_error = float(np.sqrt(self._weights @ doubt)) / self.span_s

    def hours_left(self, scatter_db: float) -> list[float] | None:
        """For each of _SHARES, by when the headroom is gone with that probability."""
        line = np.column_stack([np.ones_like(_HORIZONS), -_HORIZONS])
        variance = np.einsum("hi,wij,hj->wh", line, self._spread, line)
        variance += np.outer(_WALKS * self._variance, _HORIZONS) + scatter_db**2
        margin = self._best @ line.T / np.sqrt(variance)
        # The logistic curve: a normal distribution with the heavier tails of a fitted variance.
        gone = np.maximum.accumulate(self._weights @ (1 - np.tanh(0.8 * margin)) / 2)
        if gone[-1] < max(_SHARES):
            return None
        return [float(h) for h in np.interp(_SHARES, gone, _HORIZONS) * self.span_s / _HOUR_S]


def _forecast(steps: Floats, now_s: float, scatter_db: float) -> Forecast:
    steps = _without_knocks(steps)
    fit = _Fit(steps, now_s)
    # Wear changes its pace. While the later half tells another story, the earlier one is dropped.
    while len(steps) >= 2 * _LEAST_STEPS:
        steps = steps[len(steps) // 2 :]
        later = _Fit(steps, now_s)
        if abs(later.rate - fit.rate) > _CERTAIN * later.rate_error:
            fit = later
    if fit.rise_db < _LEAST_RISE_DB or fit.rate < _CERTAIN * fit.rate_error:
        return Forecast()
    return Forecast(fit.rate * _DAY_S, *(fit.hours_left(scatter_db) or ()))


def _without_knocks(steps: Floats) -> Floats:
    """Hampel's filter, about the line through the median slope (Theil and Sen)."""
    _, age_s, db = steps.T
    earlier, later = np.triu_indices(len(db), 1)
    slope = np.median((db[later] - db[earlier]) / (age_s[later] - age_s[earlier]))
    level = db - slope * age_s
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(level, 2, "reflect"), 5)
    scatter = max(np.median(np.abs(np.diff(level))), _LEAST_NOISE_DB)
    return np.asarray(steps[np.abs(level - np.median(nearby, axis=1)) <= _OUTLIER * scatter])
