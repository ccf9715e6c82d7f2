"""A fault's headroom, in dB, as a straight line seen through noise and pushed about by a walk.

How much of the scatter is a random walk is not known, so fits for several shares are weighed by
their likelihood. A clean trend is therefore sure, and a ragged one is not. Most faults grow only
while the machine runs, and some, such as rust, by the calendar: the likelier clock is taken.
"""

import numpy as np
from numpy.typing import NDArray

from judder.core.dsp.signal import Floats

LEAST_STEPS = 10  # fewer cannot tell noise from a walk
_LEAST_NOISE_DB = 0.02  # no level is measured better than this
_WALKS = np.array([0.0, 2, 8, 32, 128, 512, 4096])  # variance over the span, in that of the noise
_OUTLIER = 4.0  # robust deviations from its neighbours, beyond which a step is a knock
_LEAST_RISE_DB = 2.0  # warming up, or a change of load, moves a level by less
_CERTAIN = 3.0  # standard errors; a trend is asked thousands of times, so two would be too few
_STUDENT = 10.0  # over the degrees of freedom: what Student's t adds to that, for few steps


class Trend:
    """Generalised least squares for each of _WALKS. Inside, time is in spans, and is 0 now."""

    def __init__(self, steps: Floats, now_s: float, while_running: bool) -> None:
        frames, age_s, db = steps.T
        self.while_running, self.span_s = while_running, float(now_s - age_s[0])
        ago = (now_s - age_s) / self.span_s
        line = np.column_stack([np.ones_like(ago), ago])
        # Part of the noise lasts through a step, so a thin step is only a little less sure.
        noise = np.diag(np.sqrt(np.median(frames) / frames))
        cover = noise + _WALKS[:, None, None] * np.minimum.outer(ago, ago)
        inverse = np.linalg.inv(cover)
        spread = np.linalg.inv(line.T @ inverse @ line)
        best = (spread @ line.T @ inverse @ db[:, None])[..., 0]
        misses, self._free = db - best @ line.T, len(db) - 2
        variance = np.einsum("wi,wij,wj->w", misses, inverse, misses) / self._free
        variance += _LEAST_NOISE_DB**2
        log_size = np.linalg.slogdet(cover)[1] - np.linalg.slogdet(spread)[1]
        likelihood = -(log_size + self._free * np.log(variance)) / 2
        self.likelihood = float(np.logaddexp.reduce(likelihood))
        self._weights = np.exp(likelihood - self.likelihood)
        self._best, self._variance = best, variance
        self._spread = spread * variance[:, None, None]
        self.now_db, self.rise_db = map(float, self._weights @ best)
        doubt = self._spread[:, 1, 1] + (best[:, 1] - self.rise_db) ** 2
        self.rate = self.rise_db / self.span_s
        error = np.sqrt(self._weights @ doubt) / self.span_s
        self.chance_rate = float((_CERTAIN + _STUDENT / self._free) * error)
        """How far the rate may be off by chance."""

    def draw(self, rng: np.random.Generator, steps_s: Floats) -> Floats:
        """(futures, steps): the headroom after each step of this trend's clock."""
        count, spans = len(steps_s), steps_s / self.span_s
        share = rng.choice(len(_WALKS), count, p=self._weights)
        doubt = np.sqrt(self._free / rng.chisquare(self._free, (count, 1)))  # of the variance
        error = np.linalg.cholesky(self._spread)[share] @ rng.standard_normal((count, 2, 1))
        now_db, rise_db = (self._best[share] + doubt * error[..., 0]).T[..., None]
        walk = np.sqrt((_WALKS * self._variance)[share, None] * spans)
        falls = rise_db * spans + doubt * walk * rng.standard_normal(spans.shape)
        return np.asarray(now_db - falls.cumsum(axis=1))


def growing(steps: Floats, age_s: float, run_s: float) -> Trend | None:
    """None unless the fault clearly grows. `steps` are rows of frames, age and headroom."""
    kept, frames = _is_no_knock(steps), steps[:, 0]
    clocks = [(steps, age_s, False)]
    if run_s < age_s:
        ran_s = (frames.cumsum() - (frames + 1) / 2) * run_s / (frames.sum() - 1)
        clocks.append((np.column_stack([frames, ran_s, steps[:, 2]]), run_s, True))
    trend, steps, now_s = max(
        ((Trend(rows[kept], now_s, runs), rows[kept], now_s) for rows, now_s, runs in clocks),
        key=lambda fit: fit[0].likelihood,
    )
    usual_db = float(np.median(steps[:, 2]))
    # Wear changes its pace. While the later half tells another story, the earlier one is dropped.
    while len(steps) >= 2 * LEAST_STEPS:
        steps = steps[len(steps) // 2 :]
        later = Trend(steps, now_s, trend.while_running)
        if abs(later.rate - trend.rate) > later.chance_rate:
            trend = later
    # A short stretch of a level fault can rise too, but only from under its usual size.
    rise_db = min(trend.rise_db, 2 * (usual_db - trend.now_db))
    return trend if rise_db >= _LEAST_RISE_DB and trend.rate >= trend.chance_rate else None


def _is_no_knock(steps: Floats) -> NDArray[np.bool_]:
    """Hampel's filter, about the line through the median slope (Theil and Sen)."""
    _, age_s, db = steps.T
    earlier, later = np.triu_indices(len(db), 1)
    slope = np.median((db[later] - db[earlier]) / (age_s[later] - age_s[earlier]))
    level = db - slope * age_s
    nearby = np.lib.stride_tricks.sliding_window_view(np.pad(level, 2, "reflect"), 5)
    scatter = max(np.median(np.abs(np.diff(level))), _LEAST_NOISE_DB)
    return np.asarray(np.abs(level - np.median(nearby, axis=1)) <= _OUTLIER * scatter)
