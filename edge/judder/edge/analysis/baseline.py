"""The healthy baseline of one point in one operating state, and the distance from it."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import BAND_CENTRES_HZ, BAND_WIDTHS_HZ, decibels
from judder.core.features.lines import FAMILIES, SHAFT_ORDERS
from judder.core.features.observation import Lines, Observation
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.duty import SAME_SPEED

_SIGMAS = 5.0  # the largest of 50 bands stays under 4 on a healthy machine
_STIRRED_SIGMAS = 4.0
_GROWN_SIGMAS = 3.0  # few, since it counts only together with a rise of the bands
_STRENGTH_PER_DB = 0.1
_LEAST_RISE_DB = 4.0  # less is not worth a person's time, unless a defect line grows with it
# What a baseline has not had time to see: warm-up, then the day's cycle of load and temperature.
_DRIFT_SPANS_S, _DRIFT_DB = (60.0, 3600.0, 86_400.0), (0.9, 0.5, 0.2)
_LINE_DRIFT_DB = 1.2
_LEAST_LINE_DB = (-20.0, 13.0)  # 0.1 mm/s, and clear of the floor
_QUIETER_DB = 10.0
_KNOCK_DB = 4.0
# At another speed, tones cross resonances, and forces grow with the square of speed or so.
_OFF_SPEED_DB, _OFF_SPEED_FULL, _DB_PER_DECADE = 6.0, 0.012, 45.0
_FREAK_BANDS = 3
_LONGEST_PAUSE_S = 3600.0
_LINES = ("envelope", "shaft")


def _single(value: Floats | float) -> Floats:
    return np.asarray(value, np.float32)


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


@dataclass(frozen=True)
class Change:
    """How an observation differs from a baseline."""

    baseline: "Baseline"
    gap: float
    """The log of the ratio of speeds."""
    in_state: bool
    score: float
    """Over 1 is a change."""
    stirred: bool
    """Something has risen beyond its scatter, if only by a little."""
    typical_db: float
    """The rise of the median band."""
    overall_db: float
    """The rise of the whole spectrum, beyond what speed explains."""
    words: str
    grown: frozenset[str]
    """The families of envelope lines that have grown beyond their own scatter; all of them if the
    baseline was learned with no speed, and so has no lines."""


@dataclass(eq=False)
class Baseline:
    load_band: int | None = None
    learned_s: float = 0.0
    span_s: float = 0.0
    frozen: bool = False
    provisional: bool = False
    stats: dict[str, Running] = field(default_factory=lambda: defaultdict(Running))

    def learn(
        self, now: Observation, frame_db: Floats, rpm: float | None, fresh_s: float, since_s: float
    ) -> None:
        """Add a frame: its own band levels, and the observation that it ends."""
        self.learned_s += fresh_s
        self.span_s += min(max(since_s, fresh_s), _LONGEST_PAUSE_S)
        ceiling_db = now.bands_db + _KNOCK_DB + 2 * _chance_db(now.frame_s)
        self.stats["bands_db"].add(np.minimum(frame_db, ceiling_db))
        for name in ("frames", "frame_s", "tones", "spikiness"):
            self.stats[name].add(getattr(now, name))
        if rpm:
            self.stats["rpm"].add(rpm)
        self.learn_lines(now)

    def learn_lines(self, now: Observation) -> None:
        self.__dict__.pop("typical", None)
        if lines := now.lines:
            for name in (*_LINES, "families"):
                self.stats[name].add(getattr(lines, name))
            self.stats["certainty"].add(lines.speed.certainty)
            origin = "found_hz" if lines.speed.certainty >= 1 else "stated_hz"
            self.stats[origin].add(lines.speed.shaft_hz)

    def forget_lines(self) -> None:
        self.__dict__.pop("typical", None)
        for name in (*_LINES, "families", "certainty", "found_hz", "stated_hz", "rpm"):
            self.stats.pop(name, None)

    @property
    def stated_rpm(self) -> float | None:
        return float(self.stats["rpm"].mean) if "rpm" in self.stats else None

    @cached_property
    def typical(self) -> Observation:
        mean = {name: stat.mean for name, stat in self.stats.items()}
        lines = None
        if "envelope" in mean:
            certainty = float(mean["certainty"])
            found = "found_hz" in mean and (certainty >= 1 or "stated_hz" not in mean)
            speed = Speed(float(mean["found_hz" if found else "stated_hz"]), certainty)
            lines = Lines(speed, *(mean[name] for name in _LINES))
        return Observation(
            frames=float(mean["frames"]),
            frame_s=float(mean["frame_s"]),
            bands_db=mean["bands_db"],
            floor_db=np.empty(0),
            tones=mean["tones"],
            spikiness=float(mean["spikiness"]),
            lines=lines,
        )

    def compare(self, now: Observation, gap: float, load_band: int | None) -> Change:
        other_load = None not in (load_band, self.load_band) and load_band != self.load_band
        allowance_db = self._allowance_db(gap, other_load)
        stat = self.stats["bands_db"]
        chance = _chance_db(now.frame_s) ** 2 / np.sqrt(now.frames)
        drift_db = np.interp(np.log(self.span_s), np.log(_DRIFT_SPANS_S), _DRIFT_DB)
        sigma = np.sqrt(np.maximum(stat.variance, chance) * (1 + 1 / stat.count) + drift_db**2)
        in_state = abs(gap) <= SAME_SPEED and not other_load
        rise = now.bands_db - (stat.mean if abs(gap) <= SAME_SPEED else _moved_db(stat.mean, gap))
        excess = rise / (np.maximum(_SIGMAS * sigma, _LEAST_RISE_DB) + allowance_db)
        # In another state a tone or two may sit on a resonance, while damage lifts many bands.
        worst = int(np.argsort(np.nan_to_num(-excess, nan=9))[0 if in_state else _FREAK_BANDS])
        findings = [
            (
                float(excess[worst]),
                _over(f"{BAND_CENTRES_HZ[worst]:,.0f} Hz band", rise[worst]),
            ),
            self._shaft_finding(now, allowance_db) if in_state else (0.0, ""),
        ]
        fall_db = -float(np.median(rise[~np.isnan(rise)]))
        findings.append(
            (
                fall_db / (_QUIETER_DB + self._allowance_db(-gap, other_load)),
                f"the spectrum is {fall_db:.0f} dB under its baseline: check the sensor's mount",
            )
        )
        score, words = max(findings)
        sigmas = float(np.nanmax((rise - allowance_db) / sigma))
        power = 10 ** (np.stack([now.bands_db, stat.mean])[:, ~np.isnan(rise)] / 10)
        return Change(
            baseline=self,
            gap=gap,
            in_state=in_state,
            score=max(score, 0.0),
            stirred=score > 1 or (in_state and sigmas > _STIRRED_SIGMAS),
            typical_db=-fall_db,
            overall_db=float(decibels(power[0].sum() / power[1].sum())) - allowance_db,
            words=words,
            grown=self._grown(now, drift_db) if in_state else frozenset(),
        )

    def _allowance_db(self, gap: float, other_load: bool) -> float:
        seen = self.stats.get("found_hz")
        spread = 2 * float(np.sqrt(seen.variance) / seen.mean) if seen else 0.0
        off = 1.0 if other_load else np.clip((abs(gap) - spread) / _OFF_SPEED_FULL, 0, 1) ** 2
        return float(_OFF_SPEED_DB * off + _DB_PER_DECADE * max(gap, 0) / np.log(10))

    def _grown(self, now: Observation, drift_db: float) -> frozenset[str]:
        stat = self.stats.get("families")
        if now.lines is None or stat is None:
            return frozenset() if now.lines is None else frozenset(FAMILIES)
        sigma = np.sqrt(stat.variance + (_STRENGTH_PER_DB * drift_db) ** 2)
        grown = now.lines.families - stat.mean > _GROWN_SIGMAS * sigma
        return frozenset(np.compress(grown, FAMILIES).tolist())

    def _shaft_finding(self, now: Observation, allowance_db: float) -> tuple[float, str]:
        """One line is steadier than the narrow band around it, so it shows a change sooner."""
        if now.lines is None or "shaft" not in self.stats:
            return 0.0, ""
        stat = self.stats["shaft"]
        rise = now.lines.shaft[0] - stat.mean[0]
        buried = 8 * 10 ** (-stat.mean[1] / 20)  # a line near the floor scatters with it
        sigma = np.sqrt(stat.variance[0] + _LINE_DRIFT_DB**2 + buried**2)
        clear = (now.lines.shaft > np.array(_LEAST_LINE_DB)[:, None]).all(axis=0)
        excess = clear * rise / (_SIGMAS * sigma + allowance_db)
        worst = int(excess.argmax())
        return float(excess[worst]), _over(f"{SHAFT_ORDERS[worst]:g}x line", rise[worst])


def rms_g(observation: Observation) -> float:
    return float(np.sqrt(np.nansum(10 ** (observation.bands_db / 10))))


def _over(what: str, rise_db: float) -> str:
    return f"the {what} is {rise_db:.1f} dB over its baseline"


def _chance_db(frame_s: float) -> Floats:
    """How much each band's level scatters between frames of steady noise."""
    return np.asarray(4.34 / np.sqrt(BAND_WIDTHS_HZ * frame_s * 0.8))


def _moved_db(bands_db: Floats, gap: float) -> Floats:
    """What bands may hold at another speed: the resonances that stay, or the tones that move."""
    octaves = np.log(BAND_CENTRES_HZ)
    moved = np.interp(octaves - gap, octaves, bands_db)
    return np.where(np.isnan(bands_db), np.nan, np.fmax(bands_db, moved))
