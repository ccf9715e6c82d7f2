"""One point's baselines, one for each operating state, and the rules for learning them.

    SETTLING --a few frames that agree--> LEARNING --`learn_s`--> FROZEN

The first baseline to settle is taken on trust. From then on only frames with no finding are
learned, and each baseline's ceiling comes from the one before, so nothing far from what was first
heard becomes normal unless a person says so.
"""

import math
from dataclasses import dataclass, replace

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import total_db
from judder.core.speed.tones import likeness
from judder.edge.analysis.baseline.comparison import Change, is_in_state
from judder.edge.analysis.baseline.plausibility import uniform_gain_db
from judder.edge.analysis.baseline.reference import VELOCITY, Baseline, Phase, profile
from judder.edge.analysis.duty import Measurement, speed_gap
from judder.edge.analysis.policy import Policy

MAX_STATES = 64  # more than the 2.5 % steps in a tenfold range of speed, at one load
_SAMPLES_KEPT, _KNOT_SAMPLES_KEPT = 8, 2  # after the first frame; a drive has dozens of knots
_LEAST_SHARE = 1 / MAX_STATES  # of `learn_s`, so that at least one state always has it
_KNOT_SHARE, _KNOT_FRAMES = 1 / 8, 12  # what a drive's speed needs, of `learn_s` and at least
_LONGEST_PAUSE_S = 3600.0  # so a day of learning takes at least 24 snapshots
_DAY_S = 86_400.0
_WATCHED_FRAMES = 15  # three pools: time for a line to come out in full, and to gather its votes
_WATCHED_SHARE = 1 / 8  # of `learn_s`, at most


@dataclass(frozen=True, eq=False)
class Step:
    """The newest frame of a measurement."""

    bands_db: Floats
    fresh_s: float
    since_s: float
    """Since the point's frame before."""
    snapshot: bool
    scale: float | None
    starting: bool = False
    """The machine may still be running up."""


@dataclass(frozen=True)
class Progress:
    keep_frame: bool = False
    settled: bool = False
    """A baseline has just come into force."""
    notices: tuple[str, ...] = ()


class Learner:
    def __init__(self, learn_s: float, policy: Policy) -> None:
        self._learn_s, self._policy = learn_s, policy
        self.learned: list[Baseline] = []
        self.taught: list[Baseline] = []
        """From healthy examples and false alarms."""
        self._rescaled: float | None = None
        """By so much, until a frame has borne that out."""
        self._watched_frames = 0.0
        """How many of late have held lines that stand over their baseline's."""

    @property
    def in_force(self) -> list[Baseline]:
        settled = [b for b in self.learned if b.phase != Phase.SETTLING] + self.taught
        return settled if any(not b.false_alarm for b in settled) else []

    @property
    def commissioning(self) -> bool:
        """No baseline is finished, so the states met now are learned together."""
        return all(not b.frozen or b.false_alarm for b in self.learned + self.taught)

    @property
    def provisional(self) -> bool:
        return any(baseline.provisional for baseline in self.learned)

    def share(self, baseline: Baseline | None, elsewhere: bool = False) -> float:
        """How much is learned: of a state's baseline, of a state that has none, or by default."""
        if self.commissioning:
            learned_s = sum(b.learned_s for b in self.learned)
        elif elsewhere:
            learned_s = sum(b.learned_s for b in self.learned if b.phase == Phase.SETTLING)
        elif baseline and baseline.unannounced and not baseline.frozen:
            enough = baseline.learned_s / self._learn_s / _KNOT_SHARE
            return min(enough, baseline.frames / _KNOT_FRAMES, 1.0)
        else:
            learned_s = baseline.learned_s if baseline and not baseline.frozen else self._learn_s
        return min(round(learned_s / self._learn_s, 9), 1.0)

    def hold_first(self, tones: Floats, bands_db: Floats) -> list[Baseline]:
        """Put what was first heard in force at once, if a frame has outgrown it at the same speed.
        Else the top of that rise would settle in its place. Returns what is then in force."""
        for baseline in self.learned:
            if _has_outgrown(baseline.typical, tones, bands_db, self._policy):
                self._put_in_force(baseline, None, None)
        return self.in_force

    def rescale(self, scale: float | None) -> float | None:
        """Take what is learned to have come from the same sensor, with its scale misstated.
        Returns by how much that has changed it."""
        self._rescaled = None
        for baseline in self.learned:
            if scale and baseline.scale and scale != baseline.scale:
                self._rescaled = scale / baseline.scale
                baseline.amplify(self._rescaled)
            baseline.scale = scale or baseline.scale
        return self._rescaled

    def takes_back_rescale(self, change: Change) -> bool:
        """It does if the spectrum reads just as it used to: then the sensor had changed too."""
        ratio = self._rescaled
        if ratio is None or (gain_db := uniform_gain_db(change, self._policy)) is None:
            return False
        self._rescaled = None
        if not abs(gain_db + 20 * math.log10(ratio)) < self._policy.level_step_db < abs(gain_db):
            return False
        for baseline in self.learned:
            baseline.amplify(1 / ratio)
        return True

    def confirm(self) -> None:
        for baseline in self.learned:
            if baseline.provisional and baseline.phase != Phase.SETTLING:
                baseline.ceiling.clear()
                baseline.set_ceiling(self._policy)
            baseline.provisional = baseline.suspect = False

    def move_on(self) -> None:
        """Any state but the first settles in one stay, or the ends of stops would add up to one."""
        if self.in_force:
            self.learned = [b for b in self.learned if b.phase != Phase.SETTLING]

    def learn(
        self, now: Measurement, step: Step, change: Change | None, defect: str | None
    ) -> Progress:
        """Take a steady frame that has not departed from the baselines in force.

        `change` is from the nearest of those, and `defect` is what its lines alone point to.
        """
        late = change.contrast if change and change.covered and now.tracked else None
        if late and late.floor_rise_db() >= self._policy.level_step_db:
            return Progress()  # a speed that is filled in later must not absorb a young fault
        baseline = change.baseline if change and change.in_state else self._settling(now, step)
        if change and change.in_state and not step.snapshot:
            self.move_on()
        if baseline is None or baseline.frozen:
            return Progress()
        late_knot = baseline.unannounced and not self.commissioning
        samples = _KNOT_SAMPLES_KEPT if late_knot else _SAMPLES_KEPT
        kept = int(self.share(baseline) * samples) if baseline.frames else -1
        pause_s = min(max(step.since_s, step.fresh_s), _LONGEST_PAUSE_S)
        by_calendar = step.snapshot and self._learn_s >= _DAY_S
        baseline.learn(now, step.bands_db, lines=not self._may_be_growing(now, step, change))
        baseline.learned_s += pause_s if by_calendar else step.fresh_s
        baseline.span_s += pause_s
        baseline.scale = step.scale
        notices = []
        first = not self.in_force
        if settled := baseline.phase == Phase.SETTLING and bool(
            self._is_vouched_for(now, step, change) or self._has_settled(baseline, step)
        ):
            baseline.unannounced = now.tracked or bool(change and change.covered)
            notices += self._put_in_force(baseline, change, defect)
        if change and change.resonance_db:
            baseline.allow_tones(now.observed, self._policy.least_rise_db)
        share = self.share(baseline)
        if share == 1 and baseline.phase == Phase.LEARNING:
            notices += self._freeze(self.learned if self.commissioning else [baseline])
        return Progress(
            int(share * samples) > kept,
            settled and (first or not baseline.unannounced),
            tuple(notices),
        )

    def _may_be_growing(self, now: Measurement, step: Step, change: Change | None) -> bool:
        """New lines are watched for a while before they are learned. Else a young baseline would
        keep up with a young fault. A drive never stays for so long at one speed."""
        own = change.contrast if change and change.in_state and not now.tracked else None
        grown = bool(own and own.typical and own.grown_cells)
        most = min(_WATCHED_FRAMES, _WATCHED_SHARE * self._learn_s / step.fresh_s)
        watching = grown and self._watched_frames < most
        self._watched_frames += watching if grown else -self._watched_frames / _WATCHED_FRAMES
        return watching

    def _settling(self, now: Measurement, step: Step) -> Baseline | None:
        """The one that is settling, if this frame agrees with it; else a new one in its place."""
        # With no speed to go by, the slowest first run-up shows only in its level.
        blind = not (self.in_force or step.snapshot or now.sure_of_speed or now.tracked)
        below_db = total_db(step.bands_db) - 2 * self._policy.climbing_db if blind else -math.inf
        for baseline in [b for b in self.learned if b.phase == Phase.SETTLING]:
            gap = speed_gap(baseline.typical, now, self._policy)
            same_level = abs(now.rms_db - baseline.rms_db) < self._policy.least_rise_db
            same_level &= baseline.rms_db > below_db
            if same_level and is_in_state(baseline, now, gap, self._policy):
                return baseline
            # Snapshots catch a drive at any speed, so each speed gathers its own.
            if not (step.snapshot and abs(gap.log_ratio) > self._policy.same_speed):
                self.learned.remove(baseline)
        if len(self.learned) >= MAX_STATES:
            least = min(self.learned, key=lambda b: (b.frozen, b.learned_s))
            if least.frozen:
                return None
            self.learned.remove(least)
        self.learned.append(Baseline(now.load_band))
        return self.learned[-1]

    def _is_vouched_for(self, now: Measurement, step: Step, change: Change | None) -> bool:
        """A drive does not stay to let a speed settle, so the speeds before it vouch for it. They
        cannot for a neighbour's, which may be followed during a start or a stop."""
        if not (now.tracked and change):
            return now.tracked and now.observed.frames >= self._policy.settle_frames
        return change.fall_db < self._policy.least_rise_db and not step.starting

    def _has_settled(self, baseline: Baseline, step: Step) -> bool:
        long_enough = step.snapshot or baseline.span_s >= min(
            self._policy.settle_s, self._learn_s / 3
        )
        enough = long_enough and baseline.frames >= self._policy.settle_frames
        return enough or baseline.learned_s >= self._learn_s

    def _put_in_force(
        self, baseline: Baseline, nearest: Change | None, defect: str | None
    ) -> list[str]:
        inherited = nearest.baseline.ceiling_at(nearest.gap.log_ratio) if nearest else {}
        if nearest and nearest.baseline.load_band != baseline.load_band:
            inherited = {g: db + self._policy.other_state_db for g, db in inherited.items()}
        baseline.set_ceiling(self._policy, inherited)
        baseline.phase, baseline.suspect = Phase.LEARNING, defect is not None
        baseline.provisional = baseline.suspect or not (self.commissioning or baseline.unannounced)
        if baseline.unannounced and nearest and nearest.baseline.suspect:
            return []
        if defect:
            return [
                f"the machine shows {defect} lines from the start, so it may not be healthy; "
                "its baseline stays provisional until confirmed"
            ]
        news = f"running{_at(baseline)} is a new operating state; learning it"
        return [news] if baseline.provisional else []

    def _freeze(self, together: list[Baseline]) -> list[str]:
        learning, announce = [b for b in together if b.phase == Phase.LEARNING], self.commissioning
        fullest = max(baseline.frames for baseline in learning)
        for baseline in learning:
            seen = baseline.learned_s >= _LEAST_SHARE * self._learn_s
            if baseline.unannounced:
                seen = baseline.frames >= min(_KNOT_FRAMES, fullest)
            if seen:
                baseline.freeze()
            elif not baseline.unannounced:
                baseline.provisional = True  # hardly seen: it goes on as a new state would
        if (drive := [b for b in learning if b.unannounced]) and announce:
            return [f"the baseline{_at(*learning)} is learned, and {_standing(*drive)}"]
        return [
            f"the baseline{_at(baseline)} is learned, and {_standing(baseline)}"
            for baseline in learning
            if baseline.frozen and not baseline.unannounced
        ]


def _has_outgrown(first: Measurement, tones: Floats, bands_db: Floats, policy: Policy) -> bool:
    """A soft start lifts velocity and acceleration alike, and a fault does not."""
    louder_db = total_db(bands_db) - first.rms_db
    if not first.sure_of_speed or louder_db <= policy.level_step_db:
        return False
    before, now = profile(first.observed), profile(replace(first.observed, bands_db=bands_db))
    uneven_db = abs(louder_db - (now[VELOCITY] - before[VELOCITY])[0])
    alike = likeness(first.observed.tones, tones) > policy.surely_same_tones
    return bool(uneven_db > policy.level_step_db / 2 and alike)


def _standing(*baselines: Baseline) -> str:
    return "provisional until confirmed" if any(b.provisional for b in baselines) else "frozen"


def _at(*baselines: Baseline) -> str:
    rpms = [speed.rpm for baseline in baselines if (speed := baseline.typical.observed.speed)]
    if len(rpms) > 1:
        return f" from {min(rpms):,.0f} to {max(rpms):,.0f} rpm"
    return f" at {rpms[0]:,.0f} rpm" if rpms else ""
