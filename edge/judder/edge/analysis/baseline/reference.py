"""The baseline of one point in one operating state: what has been heard, and how far it may go."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import (
    BAND_CENTRES_HZ,
    BAND_WIDTHS_HZ,
    FLOOR_EDGES_HZ,
    total_db,
    velocity_per_g,
)
from judder.core.features.lines import SHAFT_ORDERS
from judder.core.features.observation import Lines, Observation
from judder.core.features.orders import OrderSpectra
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.duty import Measurement
from judder.edge.analysis.policy import Policy

BANDS, FLOOR, SHAFT, VELOCITY = "bands_db", "floor_db", "shaft_db", "velocity_db"
TONES = (BANDS, SHAFT, VELOCITY)
"""The groups that a tone can lift."""
POWER, ENVELOPES = "power", "envelopes"
"""The statistics that hold its `OrderSpectra`."""
Profile = dict[str, Floats]
"""The levels that are compared, in dB, by group. NaN is beyond the sensor's reach."""

FLOOR_CENTRES_HZ = np.sqrt(FLOOR_EDGES_HZ[:-1] * FLOOR_EDGES_HZ[1:])
FIRST_ORDER = SHAFT_ORDERS == 1
CLEAR_LINE_DB = 13.0  # over the floor, which noise all but never reaches

# For a tenfold speed: the most that a level rises, and the least that it falls on the way down.
# Forces grow with the square of speed or so, and the velocity of an unbalance with up to its cube.
_DB_PER_DECADE = {
    BANDS: (45.0, 0.0),
    FLOOR: (45.0, 10.0),
    SHAFT: (50.0, 20.0),
    VELOCITY: (50.0, 10.0),
}
_VELOCITY_DB = 20 * np.log10(velocity_per_g(BAND_CENTRES_HZ[BAND_CENTRES_HZ <= 1000]))
_KNOCK_DB = 4.0  # a frame so far over its pool is a knock, and is learned as no more
_ENVELOPE_BOUND = 2.5  # in power: with the growth that a name needs, it is about `bound_db`
_SLIP_CELLS = 10  # either way, or 1.5 %, by which a bearing's lines move with the load
_LINE_STATS = (POWER, ENVELOPES, "shaft", "certainty", "found_hz", "stated_hz", "rpm")


class Phase(StrEnum):
    SETTLING = "settling"
    """The first few frames. Nothing is judged against it yet."""
    LEARNING = "learning"
    """Anything under its ceiling is normal, and is learned."""
    FROZEN = "frozen"
    """Only what it has learned is normal, so slow wear is never absorbed."""


class Running:
    """A running mean and variance, by Welford's method."""

    def __init__(
        self, count: int = 0, mean: Floats | float = 0.0, m2: Floats | float = 0.0
    ) -> None:
        self.count, self.mean, self.m2 = count, _single(mean), _single(m2)

    def add(self, value: Floats | float) -> None:
        self.count += 1
        step = _single(value) - self.mean
        self.mean = self.mean + step / self.count
        self.m2 = self.m2 + step * step * (1 - 1 / self.count)

    @property
    def variance(self) -> Floats:
        return np.asarray(self.m2 / max(self.count - 1, 1))


@dataclass(eq=False)
class Baseline:
    load_band: int | None = None
    phase: Phase = Phase.SETTLING
    learned_s: float = 0.0
    span_s: float = 0.0
    """Of the clock, over which it was learned."""
    provisional: bool = False
    """No person has vouched for it."""
    unannounced: bool = False
    """It fills in a drive's range, so it needs no confirmation, and only a share of `learn_s`."""
    suspect: bool = False
    """It showed a fault's lines from the start, so it excuses none of them."""
    false_alarm: bool = False
    """It is what a person has called a false alarm."""
    scale: float | None = None
    """g per raw value, as it was measured."""
    stats: dict[str, Running] = field(default_factory=lambda: defaultdict(Running))
    peak: Profile = field(default_factory=dict)
    """The most that has been learned."""
    ceiling: Profile = field(default_factory=dict)
    """The most that can ever be. It is set once, when the baseline has settled."""
    most_envelopes: Floats | None = None
    """The same for what its envelopes can learn, until it is frozen."""
    _spectra: tuple[OrderSpectra, OrderSpectra] | None = None

    def learn(self, now: Measurement, frame_db: Floats, lines: bool = True) -> None:
        """Add a frame: its own band levels, and the measurement that it ends."""
        observed = now.observed
        most_db = observed.bands_db + _KNOCK_DB + 2 * chance_db(observed.frame_s)[BANDS]
        self.stats[BANDS].add(np.minimum(frame_db, most_db))
        for name in ("frames", "frame_s", "tones", "spikiness"):
            self.stats[name].add(getattr(observed, name))
        if now.tracked:
            self.stats["tracked"].add(1)
        if now.rpm:
            self.stats["rpm"].add(now.rpm)
        self.learn_floor(observed)
        # Guesses at the speed differ, and would smear every line.
        if not (lines and (now.rpm or now.sure_of_speed)):
            observed = replace(observed, lines=None)
        self.learn_lines(observed)
        if self.phase == Phase.LEARNING:
            for group, levels in profile(observed).items():
                self.peak[group] = np.fmax(self.peak.get(group, levels), levels)

    def learn_floor(self, observed: Observation) -> None:
        self.__dict__.pop("typical", None)
        self.stats[FLOOR].add(observed.floor_db)

    def learn_lines(self, observed: Observation) -> None:
        self.__dict__.pop("typical", None)
        if lines := observed.lines:
            self.learn_spectra(observed)
            self.stats["shaft"].add(lines.shaft)
            self.stats["certainty"].add(lines.speed.certainty)
            origin = "found_hz" if lines.speed.certainty >= 1 else "stated_hz"
            self.stats[origin].add(lines.speed.shaft_hz)

    def learn_spectra(self, observed: Observation) -> None:
        self.__dict__.pop("typical", None)
        if observed.lines and observed.lines.spectra:
            spectra = observed.lines.spectra
            self.stats[POWER].add(spectra.power)
            self.stats[ENVELOPES].add(self._within_bound(spectra.envelopes))

    def _within_bound(self, envelopes: Floats) -> Floats:
        """A defect's lines that grow slowly would be learned as fast as they grew, and never named.
        So no line is learned as much higher than it stood, nearby, when the baseline settled."""
        if self.phase != Phase.LEARNING or not self.stats[ENVELOPES].count:
            return envelopes
        if self.most_envelopes is None:
            padded = np.pad(self.stats[ENVELOPES].mean, ((0, 0), (_SLIP_CELLS,) * 2), "edge")
            nearby = sliding_window_view(padded, 2 * _SLIP_CELLS + 1, axis=1).max(axis=2)
            self.most_envelopes = _ENVELOPE_BOUND * nearby
        return np.asarray(np.minimum(envelopes, self.most_envelopes))

    def freeze(self) -> None:
        self.phase, self.most_envelopes = Phase.FROZEN, None

    def spectra_ceiling(self, typical: OrderSpectra) -> OrderSpectra:
        """What each cell of its `typical` spectra seldom exceeded."""
        if self._spectra is None or self._spectra[0] is not typical:
            variances = (self.stats[name].variance for name in (POWER, ENVELOPES))
            self._spectra = typical, typical.ceiling(*variances)
        return self._spectra[1]

    def forget_lines(self) -> None:
        self.__dict__.pop("typical", None)
        for name in _LINE_STATS:
            self.stats.pop(name, None)
        self.most_envelopes = None
        self.peak.pop(SHAFT, None)
        self.ceiling.pop(SHAFT, None)

    def set_ceiling(self, policy: Policy, inherited: Profile | None = None) -> None:
        """For the groups that have none. `inherited` is what the nearest baseline allows here, so
        that a fault cannot creep in by way of one new speed after another."""
        observed = self.typical.observed
        chance = chance_db(observed.frame_s)
        for group, mean in measurable(observed).items():
            if np.isnan(mean).all():
                continue
            own = mean + np.maximum(policy.bound_db, policy.sigmas * chance[group])
            passed = (inherited or {}).get(group, own)
            if group == SHAFT and observed.lines:  # the noise under a line need not follow speed
                level_db, height_db = observed.lines.shaft
                clear_db = level_db - height_db + CLEAR_LINE_DB + policy.least_rise_db
                passed = np.maximum(passed, clear_db)
            # One quiet frame, heard in passing, must not lower the ceiling of all that follow.
            slack_db = policy.least_rise_db * (self.frames < policy.settle_frames)
            self.ceiling.setdefault(group, np.fmin(own + slack_db * ~np.isnan(passed), passed))

    def allow_tones(self, observed: Observation, margin_db: float) -> None:
        """Raise the ceiling over tones that may have met a resonance."""
        for group, levels in profile(observed).items():
            if group in TONES and group in self.ceiling:
                self.ceiling[group] = np.fmax(self.ceiling[group], levels + margin_db)

    def ceiling_at(self, log_ratio: float) -> Profile:
        """At another speed, for what does not move from band to band with it."""
        moved = at_speed(self.ceiling, log_ratio)
        if SHAFT in moved:
            moved[SHAFT] = np.where(FIRST_ORDER, moved[SHAFT], np.nan)
        return {group: levels for group, levels in moved.items() if group != BANDS}

    def is_passing(self, policy: Policy) -> bool:
        """A drive has only passed through its speed, so it cannot speak for one that stays."""
        return self.unannounced and self.frames < policy.settle_frames

    def amplify(self, ratio: float) -> None:
        """As if every sample had been so many times as large."""
        gain_db = np.float32(20 * np.log10(ratio))
        self.__dict__.pop("typical", None)
        for group in self.stats.keys() & (BANDS, FLOOR):
            self.stats[group].mean = self.stats[group].mean + gain_db
        if "shaft" in self.stats:
            self.stats["shaft"].mean = self.stats["shaft"].mean + _single([[gain_db], [0]])
        if POWER in self.stats:
            power, gain = self.stats[POWER], 10 ** (gain_db / 10)
            power.mean, power.m2 = power.mean * gain, power.m2 * gain * gain
        for levels in (self.peak, self.ceiling):
            levels.update({group: db + gain_db for group, db in levels.items()})

    @cached_property
    def typical(self) -> Measurement:
        mean = {name: stat.mean for name, stat in self.stats.items()}
        lines = None
        if "shaft" in mean:
            certainty = float(mean["certainty"])
            found = "found_hz" in mean and (certainty >= 1 or "stated_hz" not in mean)
            speed = Speed(float(mean["found_hz" if found else "stated_hz"]), certainty)
            spectra, turns = None, speed.shaft_hz * float(mean["frame_s"])
            if POWER in mean:
                spectra = OrderSpectra(speed.shaft_hz, 1 / turns, mean[POWER], mean[ENVELOPES])
            lines = Lines(speed, mean["shaft"], spectra)
        observed = Observation(
            frames=float(mean["frames"]),
            frame_s=float(mean["frame_s"]),
            bands_db=mean[BANDS],
            floor_db=mean.get(FLOOR, np.full(len(FLOOR_CENTRES_HZ), np.nan)),
            tones=mean["tones"],
            spikiness=float(mean["spikiness"]),
            lines=lines,
        )
        rpm = float(mean["rpm"]) if "rpm" in mean else None
        return Measurement(observed, rpm, self.load_band, tracked="tracked" in mean)

    @property
    def frozen(self) -> bool:
        return self.phase == Phase.FROZEN

    @property
    def is_partial(self) -> bool:
        """It was learned by a version that measured less."""
        return FLOOR not in self.stats or ("shaft" in self.stats and POWER not in self.stats)

    @property
    def frames(self) -> int:
        return self.stats[BANDS].count if BANDS in self.stats else 0

    @property
    def rms_db(self) -> float:
        return self.typical.rms_db


def profile(observed: Observation) -> Profile:
    velocity_db = np.full(1, total_db(observed.bands_db[: len(_VELOCITY_DB)] + _VELOCITY_DB))
    levels = {BANDS: observed.bands_db, FLOOR: observed.floor_db, VELOCITY: velocity_db}
    return levels | {SHAFT: observed.lines.shaft[0]} if observed.lines else levels


def measurable(observed: Observation) -> Profile:
    """Its profile, with each shaft line at least as high as it must be to stand clear."""
    levels = profile(observed)
    if lines := observed.lines:
        levels[SHAFT] = levels[SHAFT] + np.maximum(CLEAR_LINE_DB - lines.shaft[1], 0)
    return levels


def at_speed(levels: Profile, log_ratio: float) -> Profile:
    """The most that these levels may be expected to be at another speed."""
    decades = log_ratio / np.log(10)
    return {g: db + decades * _DB_PER_DECADE[g][int(decades < 0)] for g, db in levels.items()}


def chance_db(frame_s: float) -> Profile:
    """How much each level scatters between frames of steady noise."""
    return {
        BANDS: 4.34 / np.sqrt(BAND_WIDTHS_HZ * frame_s * 0.8),
        FLOOR: 5.57 / np.sqrt(np.diff(FLOOR_EDGES_HZ) * frame_s * 0.6),
        SHAFT: np.zeros(len(SHAFT_ORDERS)),
        VELOCITY: np.full(1, 0.6 / np.sqrt(frame_s)),
    }


def top_hz(observed: Observation) -> float:
    """The highest band that its sample rate reaches."""
    return float(BAND_CENTRES_HZ[max(int(np.count_nonzero(~np.isnan(observed.bands_db))) - 1, 0)])


def _single(value: object) -> Floats:
    return np.asarray(value, np.float32)
