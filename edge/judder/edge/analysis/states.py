"""One point's baselines, one for each operating state, and the rules for learning them."""

from dataclasses import dataclass

from judder.core.observation import Observation
from judder.core.signal import Floats
from judder.edge.analysis.baseline import Baseline, Change
from judder.edge.analysis.duty import SAME_SPEED, speed_gap

MAX_STATES = 64  # more than the 2.5 % steps in a tenfold range of speed, at one load
_SAMPLES_KEPT = 8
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

    def find(self, baselines: list[Baseline]) -> Baseline | None:
        """The baseline of this operating state."""
        gaps = {b: abs(self.gap_from(b)) for b in baselines if b.load_band == self.load_band}
        return min((b for b in gaps if gaps[b] <= SAME_SPEED), key=gaps.__getitem__, default=None)

    @property
    def words(self) -> str:
        return f"{self.now.speed.rpm:,.0f} rpm" if self.now.speed else "this speed"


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

    def learn(
        self,
        sighting: Sighting,
        frame_db: Floats,
        *,
        rms_g: float,
        end_s: float,
        fresh_s: float,
        defect: str | None,
        paused: bool,
    ) -> Progress:
        """Take a steady frame of a state that has no baseline yet.

        `defect` is what its lines point to. `paused` holds while an alarm is open or brewing; it
        stops a new state from being learned, but not the first, without which nothing is.
        """
        first = not self.ready
        since_s, self._last_s = end_s - self._last_s, end_s
        if first:
            self.learned = [b for b in self.learned if b.rms_g > min(_HALL_G, rms_g / _HALL_RATIO)]
        baseline = sighting.find([b for b in self.learned if not b.frozen])
        notices = []
        if baseline is None:
            if (paused and not first) or not self._make_room():
                return Progress()
            baseline, since_s = Baseline(sighting.load_band, provisional=not first), 0.0
            self.learned.append(baseline)
            if not first:
                notices.append(f"{sighting.words} is a new operating state; learning it")
        young = baseline.stats["bands_db"].count < 5
        if first and defect and young and not baseline.provisional:
            baseline.provisional = True
            notices.append(
                f"the machine shows {defect} lines from the start, so it may not be healthy; "
                "its baseline stays provisional until confirmed"
            )
        if (paused and not first) or (defect and not baseline.provisional):
            return Progress(self._share(baseline))

        step = int(self._share(baseline) * _SAMPLES_KEPT) if baseline.learned_s else -1
        baseline.learn(sighting.now, frame_db, sighting.rpm, fresh_s, since_s)
        if self._share(baseline) == 1:
            baseline.frozen = True
            standing = "provisional until confirmed" if baseline.provisional else "frozen"
            notices.append(f"the baseline at {sighting.words} is learned, and {standing}")
        keep = int(self._share(baseline) * _SAMPLES_KEPT) > step
        return Progress(self._share(baseline), keep, tuple(notices))

    def _share(self, baseline: Baseline) -> float:
        return min(round(baseline.learned_s / self.learn_s, 9), 1.0)

    def _make_room(self) -> bool:
        """Drop the state that was seen least, if there are too many and it is unfinished."""
        if len(self.learned) >= MAX_STATES:
            least = min(self.learned, key=lambda b: (b.frozen, b.learned_s))
            if least.frozen:
                return False
            self.learned.remove(least)
        return True
