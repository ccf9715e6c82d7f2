"""How a machine has run since its fault was found, and how it may go on: its stops and speeds."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from judder.core.dsp.signal import Floats

DAY_S = 86_400.0
_LEAST_STOP_S = 900.0  # a shorter gap, as at a change of speed, counts as running
_KEPT_STOPS = 14  # two weeks of nights, so weekends are among them
_UNEVEN = 0.5  # the next run or stop may differ by so much from a single one that was seen
_LEAST_JUMP_DB = 0.1  # of speed, about 1 %: less may be the error of its estimate
_SOME_JUMPS = 0.5  # dB squared, or one change of 8 %: until then the law is half believed
_BIN_DB = 0.2  # of speed


@dataclass
class Stops:
    """Any time in which the fault was not heard."""

    cycles: list[tuple[float, float]] = field(default_factory=list)
    """The latest: the seconds of a run, and of the stop that ended it."""
    run_s: float = 0.0
    """Of the present run."""
    total_s: float = 0.0

    @property
    def duty(self) -> float:
        """The share of the time in which it has lately run."""
        run_s, stop_s = np.sum([*self.cycles, (self.run_s, 0.0)], axis=0)
        return float(run_s / (run_s + stop_s)) if stop_s else 1.0

    def add(self, elapsed_s: float, frame_s: float) -> None:
        if (stop_s := elapsed_s - frame_s) < max(frame_s / 2, _LEAST_STOP_S):
            self.run_s += elapsed_s
            return
        self.cycles = [*self.cycles, (round(self.run_s + frame_s), round(stop_s))][-_KEPT_STOPS:]
        self.run_s, self.total_s = 0.0, self.total_s + stop_s

    def draw(self, rng: np.random.Generator, count: int, times_s: Floats) -> NDArray[np.bool_]:
        """(count, times): whether it runs, in futures made of its past cycles in any order."""
        if not self.cycles:
            return np.ones((count, len(times_s)), bool)
        cycles, step_s = np.array(self.cycles, float), times_s[0]
        if len(cycles) < _KEPT_STOPS:  # the first run was seen only in part
            usual_s = cycles[1:, 0].mean() if len(cycles) > 1 else DAY_S - cycles[0, 1]
            cycles[0, 0] = max(cycles[0, 0], usual_s)
        many = int(2 * times_s[-1] / cycles.sum(axis=1).mean()) + 3
        if many > len(times_s):  # they are too short to be seen one by one
            return rng.random((count, len(times_s))) < self.duty
        drawn = cycles[rng.integers(len(cycles), size=(count, many))]
        longer = cycles[cycles[:, 0] >= self.run_s, 0]
        uneven = _UNEVEN / len(cycles) ** 0.5
        drawn[:, 0, 0] = rng.choice(longer, count) if len(longer) else (1 + uneven) * self.run_s
        drawn *= rng.uniform(1 - uneven, 1 + uneven, drawn.shape)
        drawn[:, 0, 0] = np.abs(drawn[:, 0, 0] - self.run_s)
        edges = np.minimum(drawn.reshape(count, -1).cumsum(axis=1) // step_s, len(times_s))
        flips = np.zeros((count, len(times_s) + 1), int)
        np.add.at(flips, (np.arange(count)[:, None], edges.astype(int)), 1)
        return np.asarray(flips[:, :-1].cumsum(axis=1) % 2 == 0)


@dataclass
class SpeedLaw:
    """How the headroom follows speed, as an unbalance's does. Speeds are in dB re 1 rpm.

    It is learned from the jumps between one frame and the next, in which wear has no share.
    """

    latest: tuple[float, float] | None = None
    """The speed and the headroom."""
    jumps: tuple[float, float] = (0.0, 0.0)
    """Sums of the speed's jump squared, and of its product with the headroom's."""
    changes: int = 0
    frames: dict[int, int] = field(default_factory=dict)
    """By speed, in bins."""

    def add(self, speed_db: float, headroom_db: float) -> None:
        was_db, before_db = self.latest or (speed_db, headroom_db)
        if abs(jump := speed_db - was_db) > _LEAST_JUMP_DB:
            self.jumps = self.jumps[0] + jump**2, self.jumps[1] + jump * (headroom_db - before_db)
            self.changes += 1
        self.latest, at = (speed_db, headroom_db), round(speed_db / _BIN_DB)
        self.frames[at] = self.frames.get(at, 0) + 1

    def effect_db(self, speed_db: Floats) -> Floats:
        """The headroom at these speeds, over that at the mean speed."""
        speeds_db, shares = self._seen()
        slope = self.jumps[1] / (self.jumps[0] + _SOME_JUMPS)
        return np.asarray(slope * (speed_db - shares @ speeds_db))

    def draw(self, rng: np.random.Generator, shape: tuple[int, int], frames: float) -> Floats:
        """The effect in futures that start at the present speed, with so many frames to a step."""
        assert self.latest
        speeds_db, shares = self._seen()
        # A draw may give the same speed again, which is no change.
        chance = (
            frames * self.changes / sum(self.frames.values()) / max(1 - float(shares @ shares), 0.1)
        )
        stays = (rng.random(shape) < chance).cumsum(axis=1)
        drawn = rng.choice(speeds_db, (shape[0], stays.max() + 1), p=shares)
        drawn[:, 0] = self.latest[0]
        return np.take_along_axis(self.effect_db(drawn), stays, axis=1)

    def _seen(self) -> tuple[Floats, Floats]:
        bins, frames = np.array(sorted(self.frames.items())).T
        return bins * _BIN_DB, frames / frames.sum()
