"""One measuring point: it measures each frame against its baselines, and learns from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from judder.core.dsp.levels import Levels, measure_levels
from judder.core.features.observation import POOLED_FRAMES, Frame, Pool
from judder.core.machine.faults import UNKNOWN
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.baseline.comparison import Change
from judder.edge.analysis.baseline.curve import nearest_change
from judder.edge.analysis.baseline.learning import Learner, Progress, Step
from judder.edge.analysis.baseline.plausibility import (
    fading_sensor,
    has_started,
    has_stopped,
    is_at_rest,
    may_be_hall,
    wrong_gain,
)
from judder.edge.analysis.diagnosis.textbook import Naming, Seen
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Duty, Measurement, speed_gap
from judder.edge.analysis.findings import Finding
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.gate import Gate, Motion, is_bare_noise, is_knocked
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Context, OpState
from judder.edge.config.machine import MachineConfig
from judder.edge.instrument import Health, Status

LEAST_OBSERVED_S = 0.079  # 2,048 samples at 25.6 kHz; shorter spectra are too coarse to compare
_POOLED_S, _MOST_POOLED = 2.5, 16  # short snapshots are pooled until they amount to a frame or so
_WILDEST_G = 1e9  # the squares of more would overflow
_UNHEARD = Health(
    Status.FAILURE,
    "the machine is running, but the sensor hears nothing; check its mount and cable",
)


@dataclass
class Recent:
    """What a point remembers of its stream."""

    gate: Gate = field(default_factory=Gate)
    frames: list[Frame] = field(default_factory=list)
    shafts_hz: list[float] = field(default_factory=list)
    """Of each frame, where the speed is tracked."""
    end_s: float | None = None
    analysed_s: float = 0.0
    unheard_s: float = 0.0
    """For how long the machine has been known to run, while this point has heard nothing."""
    running_frames: int = 0
    """How many in a row have shown the machine running as its baseline knows it."""
    others_ran: dict[str, int] = field(default_factory=dict)
    """Their `running_frames`, when this point first heard the machine stopped."""
    has_stopped: bool = False
    """It has been heard to stop, so what was learned before was running."""
    hall_g: float = 0.0
    """Its level when it last heard the machine stopped; 0 once it has heard it run."""
    learned: float = 0.0
    seen: Seen | None = None
    """Its latest frames, for naming beside the points of other sources."""

    def pool(self, frame: Frame, speed: Speed | None) -> None:
        shape = frame.rate_hz, len(frame.samples)
        if any((f.rate_hz, len(f.samples)) != shape for f in self.frames):
            self.forget()
        self.frames = [*self.frames, frame]
        self.shafts_hz = [*self.shafts_hz, speed.shaft_hz] if speed else []

    def trim(self) -> None:
        """Once a frame is dealt with, keep only what the next one's pool will read."""
        for frame in self.frames[-1:]:
            frame.release()
            wanted = round(_POOLED_S * frame.rate_hz / len(frame.samples))
            kept = min(max(wanted, POOLED_FRAMES), _MOST_POOLED) - 1
            self.frames, self.shafts_hz = self.frames[-kept:], self.shafts_hz[-kept:]

    def forget(self) -> None:
        self.frames, self.shafts_hz = [], []


@dataclass(frozen=True, eq=False)
class Measured:
    """What is known of one frame of one point, before anything is named."""

    frame: Frame
    cut: Cut
    duty: Duty
    health: Health
    levels: Levels
    op_state: OpState
    since_s: float
    """Since the frame before."""
    motion: Motion = field(default=Motion())
    wary: bool = False
    """What has been learned so far may be only the hall, beside a machine that is yet to start."""
    pool: Pool | None = None
    measurement: Measurement | None = None
    """None where the frame is not to be judged."""
    change: Change | None = None
    """None also where no baseline is in force."""

    @property
    def speed(self) -> Speed | None:
        return self.measurement.observed.speed if self.measurement else None

    @property
    def steady(self) -> bool:
        return self.op_state in (OpState.STEADY, OpState.UNLEARNED)

    @property
    def usable(self) -> bool:
        """What the signal shows is really there, though there may be more."""
        health = self.health
        return health.status == Status.OK or health.under_reads or health.by_comparison


class Point:
    def __init__(self, name: str, machine: MachineConfig, policy: Policy) -> None:
        self.name, self.config = name, machine.points[name]
        self.learner = Learner(machine.learn_s, policy)
        self._machine, self._policy = machine, policy

    def load_band(self, duty: Duty) -> int | None:
        return None if duty.load is None else round(duty.load / self._machine.load_step)

    def levels(self, frame: Frame, duty: Duty, scaled: bool) -> Levels:
        rpm = duty.search.min if duty.search else duty.rpm
        levels = measure_levels(frame.samples, frame.spectrum, rpm, self._machine.limits.zones_mm_s)
        return levels if scaled else replace(levels, iso_zone="")

    def gate(self, frame: Frame, cut: Cut, duty: Duty, health: Health, recent: Recent) -> Measured:
        """Levels and the operating state; and the pool, if the frame is to be judged."""
        finite = health.status == Status.OK or abs(frame.samples).max() < _WILDEST_G
        levels = self.levels(frame, duty, cut.scaled) if finite else Levels()
        since_s = 0.0 if recent.end_s is None else max(cut.end_s - recent.end_s, 0.0)
        recent.end_s = cut.end_s
        # With no signal to go by, the machine is not known to be stopped.
        found = Measured(frame, cut, duty, health, levels, OpState.TRANSIENT, since_s)
        if found.usable and not self._inaudible(found):
            return self._gated(found, recent)
        recent.gate.stop(self._machine.gate.settle_s)
        recent.forget()
        return replace(found, op_state=OpState.STOPPED) if found.usable else found

    def measure(
        self, found: Measured, speed: Speed | None, recent: Recent, context: Context
    ) -> Measured:
        """Compare a gated frame with the baselines, at the machine's speed."""
        cut, duty = found.cut, found.duty
        if found.pool:
            found = self._compared(found, found.pool, speed, recent, context)
            recent.analysed_s += cut.fresh_s * found.steady
        recent.has_stopped |= found.op_state == OpState.STOPPED and bool(self.learner.in_force)
        if found.op_state != OpState.TRANSIENT:
            recent.hall_g = 0.0 if found.steady else found.levels.acc_rms_g
        unheard = found.op_state == OpState.STOPPED and duty.running
        recent.unheard_s = recent.unheard_s + cut.fresh_s if unheard else 0.0
        running = found.change and found.op_state == OpState.STEADY and not found.health.status
        usual = running and found.change and found.change.fall_db < self._policy.level_step_db
        recent.running_frames = recent.running_frames + 1 if usual else 0
        return self.unheard(found) if recent.unheard_s > self._policy.run_up_s else found

    def unheard(self, found: Measured) -> Measured:
        """The point hears a stopped machine, and the machine is known to run."""
        return replace(found, health=_UNHEARD, op_state=OpState.TRANSIENT)

    def learn(
        self, found: Measured, naming: Naming, findings: Sequence[Finding], scale: float | None
    ) -> Progress:
        """`naming` may hold lines that were too faint for `findings`."""
        assert found.measurement
        cut = found.cut
        if found.duty.tracked and is_knocked(found.frame.samples):  # no other frame outvotes it
            return Progress()
        step = Step(found.frame.bands_db, cut.fresh_s, found.since_s, cut.snapshot, scale)
        defect = next((finding.fault for finding in findings if finding.fault != UNKNOWN), None)
        progress = self.learner.learn(found.measurement, step, found.change, defect)
        if not progress.settled:
            return progress
        doubts = zone_doubts(found.levels) + [
            f"the machine shows faint {named.fault} lines from the start, as some sound ones do; "
            "they raise an alarm if they grow"
            for named in naming.faults
            if not defect
        ]
        return replace(progress, notices=(*progress.notices, *doubts))

    def _inaudible(self, found: Measured) -> bool:
        """Stopped, by signs that need no comparison."""
        policy, rms_g, baselines = self._policy, found.levels.acc_rms_g, self.learner.in_force
        # Noise that is louder than running has drowned the machine's tones, and is no standstill.
        # Nor do a short snapshot's tones always stand clear, so there the level alone decides.
        short = baselines and found.cut.signal.duration_s < LEAST_TONEFUL_S
        bare = not (short or self._loud(found)) and is_bare_noise(
            found.frame, found.levels.kurtosis
        )
        if found.duty.running is False or bare:
            return True
        if stated_g := self._machine.gate.stopped_below_g:
            return rms_g < stated_g
        if not baselines:  # a machine that is known to run may be very slow
            return found.cut.scaled and rms_g < policy.stopped_g / (4 if found.duty.running else 1)
        quietest = min(baselines, key=lambda baseline: baseline.rms_db)
        if found.duty.running or rms_g >= 10 ** ((quietest.rms_db - policy.inaudible_db) / 20):
            return False
        if found.cut.signal.duration_s < LEAST_OBSERVED_S:
            return True
        # However faint, the machine's own tones are worth a closer look.
        faint = replace(quietest.typical.observed, tones=found.frame.tones)
        gap = speed_gap(quietest.typical, replace(quietest.typical, observed=faint), policy)
        return gap.likeness < policy.same_tones or abs(gap.log_ratio) > policy.same_speed

    def _gated(self, found: Measured, recent: Recent) -> Measured:
        frame, cut, duty = found.frame, found.cut, found.duty
        wary = self._may_be_yet_to_start(found, recent)
        if duty.tracked:
            motion = recent.gate.pass_tracked()
        else:
            settle_s = self._machine.gate.settle_s
            motion = recent.gate.update(frame, cut, duty.speed_change, settle_s, self._policy, wary)
        if motion.changed:
            recent.forget()
        if not motion.moving:
            recent.pool(frame, duty.tracked)
        op_state = OpState.STEADY if motion.steady else OpState.TRANSIENT
        found = replace(found, motion=motion, op_state=op_state, wary=wary)
        wanted = motion.steady or (self._loud(found) and not wary)
        if cut.signal.duration_s < LEAST_OBSERVED_S or not wanted:
            return found
        return replace(found, pool=Pool(recent.frames or [frame], recent.shafts_hz))

    def _compared(
        self, found: Measured, pool: Pool, speed: Speed | None, recent: Recent, context: Context
    ) -> Measured:
        duty, motion, policy = found.duty, found.motion, self._policy
        observed = pool.observe(speed)
        now = Measurement(observed, duty.rpm, self.load_band(duty), duty.tracked is not None)
        change = nearest_change(self.learner.in_force, now, policy)
        if (
            change
            and found.wary
            and has_started(change, now, motion.ran_up, context.changed, policy)
        ):
            self.learner.learned, change = [], None
        found = replace(found, measurement=now, change=change)
        if not (change and motion.steady):
            return found
        if self._is_stopped(found, now, change, recent):
            return replace(
                found, op_state=OpState.STOPPED, pool=None, measurement=None, change=None
            )
        return self._believed(found, now, change, context)

    def _loud(self, found: Measured) -> bool:
        """Starts and stops are quieter than running, so the gate cannot hide what is louder."""
        least_db = min((baseline.rms_db for baseline in self.learner.in_force), default=np.inf)
        return bool(
            found.levels.acc_rms_g > 10 ** ((least_db + found.motion.loud_db(self._policy)) / 20)
        )

    def _may_be_yet_to_start(self, found: Measured, recent: Recent) -> bool:
        baselines, scaled = self.learner.in_force, found.cut.scaled
        doubtful = all(may_be_hall(baseline, scaled, self._policy) for baseline in baselines)
        return self.learner.commissioning and doubtful and not (baselines and recent.has_stopped)

    def _is_stopped(
        self, found: Measured, now: Measurement, change: Change, recent: Recent
    ) -> bool:
        """By comparison: what is steady may be the rest of the plant."""
        policy, duty = self._policy, found.duty
        # No machine starts without growing louder, so a speed that is followed is a neighbour's.
        started = found.levels.acc_rms_g > recent.hall_g * 10 ** (policy.level_step_db / 20)
        if duty.running or (duty.tracked and started) or self._machine.gate.stopped_below_g:
            return False
        if duty.at_rest and is_at_rest(change, now, self.learner.in_force, policy):
            return True
        fixed, coasted = isinstance(self._machine.rpm, float), found.motion.coasted
        return not wrong_gain(change, policy) and has_stopped(change, now, coasted, fixed, policy)

    def _believed(
        self, found: Measured, now: Measurement, change: Change, context: Context
    ) -> Measured:
        """A steady frame, unless what it shows is no change of the machine's condition."""
        policy = self._policy
        # A fault that grows passes through every size, and is still a fault.
        doubt = None if context.changed and change.overall_db > 0 else wrong_gain(change, policy)
        if found.health.status == Status.OK:
            found = replace(found, health=doubt or fading_sensor(change, policy) or found.health)
        known = change.in_state or change.covered or (now.tracked and self.learner.commissioning)
        return found if known else replace(found, op_state=OpState.UNLEARNED)


def zone_doubts(levels: Levels) -> list[str]:
    """About running that is taken as healthy."""
    velocity, zone = levels.vel_rms_mm_s, levels.iso_zone
    words = f"the machine is taken as healthy, but {velocity:.1f} mm/s is already in zone {zone}"
    return [words] if zone in ("C", "D") else []
