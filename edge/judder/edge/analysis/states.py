"""One point's baselines, one for each operating state, and the rules for learning them."""

from dataclasses import dataclass

from judder.core.dsp.signal import Floats
from judder.core.features.observation import POOLED_FRAMES, Observation
from judder.edge.analysis.baseline import Baseline, Change, rms_g
from judder.edge.analysis.duty import SAME_SPEED, speed_gap

MAX_STATES = 64  # more than the 2.5 % steps in a tenfold range of speed, at one load
_SAMPLES_KEPT = 8
_LEAST_SHARE = 1 / MAX_STATES  # of `learn_s`, so that at least one state always has it
_SETTLED_FRAMES = 3  # enough to outvote a knock
_LONGEST_RUN_UP_S = 60.0  # that a ramp spends within one step of level
_STEP_SCORE = 1.6  # some 8 dB: more than warming up explains
# A daemon that starts beside a stopped machine may take the hum of the hall for running.
_HALL_G, _HALL_RATIO = 0.02, 6.0


@dataclass(frozen=True, eq=False)
class Sighting:
    """An observation with the duty that was stated for it."""

    now: Observation
    rpm: float | None
    load_band: int | None

    def gap_from(self, baseline: Baseline) -> float:
        return speed_gap(baseline.typical, baseline.stated_rpm, self.now, self.rpm)

    def against(self, baselines: list[Baseline]) -> Change | None:
        """The kindest comparison within this operating state or, failing that, the nearest."""
        changes = [b.compare(self.now, self.gap_from(b), self.load_band) for b in baselines]
        return min(
            changes,
            key=lambda c: (0, c.score) if c.in_state else (1 + round(abs(c.gap), 2), c.score),
            default=None,
        )

    def all_of(self, baselines: list[Baseline]) -> list[Baseline]:
        """Those of this operating state."""
        same_load = (b for b in baselines if b.load_band == self.load_band)
        return [b for b in same_load if abs(self.gap_from(b)) <= SAME_SPEED]

    def find(self, baselines: list[Baseline]) -> Baseline | None:
        return next(iter(self.all_of(baselines)), None)

    def fits(self, baseline: Baseline, score: float) -> bool:
        return baseline.compare(self.now, self.gap_from(baseline), self.load_band).score <= score

    @property
    def words(self) -> str:
        return f"{self.now.speed.rpm:,.0f} rpm" if self.now.speed else "this speed"


@dataclass(frozen=True, eq=False)
class Step:
    """The newest frame of a sighting."""

    bands_db: Floats
    end_s: float
    fresh_s: float


@dataclass(frozen=True)
class Progress:
    learned: float = 0.0
    keep_frame: bool = False
    notices: tuple[str, ...] = ()


class States:
    def __init__(self, learn_s: float) -> None:
        self.learn_s = learn_s
        self.learned: list[Baseline] = []
        self.taught: list[Baseline] = []
        """From healthy examples that stand in for learning."""
        self.accepted: list[Baseline] = []
        """From false alarms: they widen the others."""
        self._last_s = 0.0

    @property
    def ready(self) -> list[Baseline]:
        own = [b for b in self.learned if b.frozen] + self.taught
        return own and own + self.accepted

    @property
    def trusted(self) -> list[Baseline]:
        return [b for b in self.ready if not b.provisional]

    def confirm(self) -> None:
        for baseline in self.learned:
            baseline.provisional = False

    def learn(self, sighting: Sighting, step: Step, defect: str | None, paused: bool) -> Progress:
        """Take a steady frame of a state that has no baseline yet.

        `defect` is what its lines point to. `paused` holds while an alarm is open or brewing; it
        stops a new state from being learned, but not the first ones, without which nothing is.
        """
        since_s, self._last_s = step.end_s - self._last_s, step.end_s
        first = not self.ready
        baseline, notices = (
            self._first(sighting, defect) if first else self._later(sighting, paused)
        )
        together = self.learned if first else [b for b in [baseline] if b]
        if baseline is None or (paused and not first):
            return Progress(self._share(together), notices=tuple(notices))

        kept = int(self._share([baseline]) * _SAMPLES_KEPT) if baseline.learned_s else -1
        since_s = since_s if baseline.learned_s else 0.0
        baseline.learn(sighting.now, step.bands_db, sighting.rpm, step.fresh_s, since_s)
        if self._share(together) == 1:
            notices += self._freeze(together)
        keep = int(self._share([baseline]) * _SAMPLES_KEPT) > kept
        return Progress(self._share(together), keep, tuple(notices))

    def _later(self, sighting: Sighting, paused: bool) -> tuple[Baseline | None, list[str]]:
        baseline = sighting.find([b for b in self.learned if not b.frozen])
        if baseline or paused:
            return baseline, []
        new = self._open(sighting, provisional=True)
        return new, [f"{sighting.words} is a new operating state; learning it"] if new else []

    def _first(self, sighting: Sighting, defect: str | None) -> tuple[Baseline | None, list[str]]:
        """The first `learn_s` are taken as healthy, unless they themselves say otherwise."""
        settled = sighting.now.frames >= _SETTLED_FRAMES
        if settled:
            hall_g = min(_HALL_G, rms_g(sighting.now) / _HALL_RATIO)
            self.learned = [b for b in self.learned if rms_g(b.typical) > hall_g]
        same_state = sighting.all_of(self.learned)
        fitting = [b for b in same_state if sighting.fits(b, _STEP_SCORE)]
        if not fitting:  # what never settled was the end of a start-up, and is no reference
            least_s = min(_LONGEST_RUN_UP_S, self.learn_s / 3)
            unsettled = [
                b for b in same_state if b.typical.frames < _SETTLED_FRAMES or b.learned_s < least_s
            ]
            self.learned = [b for b in self.learned if b not in unsettled]
            same_state = [b for b in same_state if b not in unsettled]
        if same_state and not fitting:
            new = self._open(sighting, provisional=True) if settled and not defect else None
            words = (
                "the vibration has changed during learning; unless it changes back, it will warn"
            )
            return new, [words] if new else []
        baseline = fitting[0] if fitting else self._open(sighting, provisional=False)
        if baseline and not baseline.provisional:
            if defect and not _young(baseline):
                return None, []
            if defect:
                baseline.provisional = True
                return baseline, [
                    f"the machine shows {defect} lines from the start, so it may not be healthy; "
                    "its baseline stays provisional until confirmed"
                ]
            # Damage does not heal: what has come and gone was a load.
            if settled and len(same_state) > 1 and sighting.fits(baseline, 1):
                for other in same_state:
                    other.provisional = False
        return baseline, []

    def _freeze(self, together: list[Baseline]) -> list[str]:
        notices = []
        for baseline in together:
            if baseline.learned_s < _LEAST_SHARE * self.learn_s:
                baseline.provisional = True  # only glimpsed: it goes on as a new state would
                continue
            baseline.frozen = True
            speed = baseline.typical.speed
            standing = "provisional until confirmed" if baseline.provisional else "frozen"
            at = f" at {speed.rpm:,.0f} rpm" if speed else ""
            notices.append(f"the baseline{at} is learned, and {standing}")
        return notices

    def _share(self, together: list[Baseline]) -> float:
        return min(round(sum(b.learned_s for b in together) / self.learn_s, 9), 1.0)

    def _open(self, sighting: Sighting, provisional: bool) -> Baseline | None:
        """A new baseline, if need be in place of the unfinished one that was seen least."""
        if len(self.learned) >= MAX_STATES:
            least = min(self.learned, key=lambda b: (b.frozen, b.learned_s))
            if least.frozen:
                return None
            self.learned.remove(least)
        self.learned.append(Baseline(sighting.load_band, provisional=provisional))
        return self.learned[-1]


def _young(baseline: Baseline) -> bool:
    return baseline.learned_s == 0 or baseline.stats["bands_db"].count < POOLED_FRAMES
