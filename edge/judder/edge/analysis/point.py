"""One measuring point: it measures each frame against its baselines, and learns from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from judder.core.dsp.levels import SLOW_RPM, Levels, measure_levels
from judder.core.features.observation import POOLED_FRAMES, Frame, KeptFrame, Pool
from judder.core.machine.faults import UNKNOWN
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.background import Background
from judder.edge.analysis.baseline.curve import nearest_change
from judder.edge.analysis.baseline.learning import Learner, Progress, Step
from judder.edge.analysis.baseline.plausibility import fading_sensor, wrong_gain
from judder.edge.analysis.diagnosis.textbook import Naming, Seen
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Duty, Measurement
from judder.edge.analysis.findings import Finding
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.gate import Gate, is_knocked
from judder.edge.analysis.measured import LEAST_OBSERVED_S, Measured
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Context, OpState
from judder.edge.analysis.standstill import Hall, has_started, is_inaudible, is_only_the_hall
from judder.edge.config.machine import MachineConfig
from judder.edge.instrument import Health, Status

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
    frames: list[Frame | KeptFrame] = field(default_factory=list)
    shafts_hz: list[float] = field(default_factory=list)
    """Of each frame, where the speed is tracked."""
    end_s: float | None = None
    analysed_s: float = 0.0
    slow_s: float = math.inf
    """Since it last ran faster than a slow shaft, or stood still after that."""
    unheard_s: float = 0.0
    """For how long the machine has been known to run, while this point has heard nothing."""
    running_frames: int = 0
    """How many in a row have shown the machine running as its baseline knows it."""
    others_ran: dict[str, int] = field(default_factory=dict)
    """Their `running_frames`, when this point first heard the machine stopped."""
    usual_g: float = 0.0
    """The RMS of its last steady running that was within a baseline."""
    speed_seen: bool = True
    """In the last frame that was judged. A nameplate says the same during a coast-down."""
    knocks: int = 0
    """How many frames in a row have held one."""
    hall: Hall = field(default_factory=Hall)
    background: Background = field(default_factory=Background)
    learned: float = 0.0
    had_baseline: bool = False
    seen: Seen | None = None
    """Its latest frames, for naming beside the points of other sources."""

    def pool(self, frame: Frame, speed: Speed | None) -> None:
        if any((f.rate_hz, f.length) != (frame.rate_hz, frame.length) for f in self.frames):
            self.forget()
        self.frames = [*self.frames, frame]
        self.shafts_hz = [*self.shafts_hz, speed.shaft_hz] if speed else []

    def trim(self) -> None:
        """Once a frame is dealt with, keep only what the next one's pool will read."""
        for frame in self.frames[-1:]:
            wanted = round(_POOLED_S * frame.rate_hz / frame.length)
            kept = min(max(wanted, POOLED_FRAMES), _MOST_POOLED) - 1
            self.frames = [one.kept() for one in self.frames[-kept:]]
            self.shafts_hz = self.shafts_hz[-kept:]

    def forget(self) -> None:
        self.frames, self.shafts_hz = [], []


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
        since_s = 0.0 if recent.end_s is None else max(cut.end_s - recent.end_s, 0.0)
        recent.end_s = cut.end_s
        recent.slow_s = 0.0 if (duty.rpm or 0) >= SLOW_RPM else recent.slow_s + since_s
        # In a stop or a start, the band of a slow shaft would add only the sensor's own noise.
        slow = recent.slow_s >= self._policy.run_up_s
        finite = health.status == Status.OK or abs(frame.samples).max() < _WILDEST_G
        levels = self.levels(frame, duty if slow else Duty(), cut.scaled) if finite else Levels()
        # With no signal to go by, the machine is not known to be stopped.
        found = Measured(frame, cut, duty, health, levels, OpState.TRANSIENT, since_s)
        baselines = self.learner.in_force
        if found.usable and not is_inaudible(found, baselines, self._machine, self._policy):
            return self._gated(found, recent)
        recent.gate.stop(self._machine.gate.settle_s)
        recent.forget()
        if not found.usable:
            return found
        if slow and duty.reach:
            levels = self.levels(frame, Duty(), cut.scaled)
        return replace(found, levels=levels, op_state=OpState.STOPPED)

    def measure(
        self, found: Measured, speed: Speed | None, recent: Recent, context: Context
    ) -> Measured:
        """Compare a gated frame with the baselines, at the machine's speed."""
        cut, duty = found.cut, found.duty
        if found.pool:
            found = self._compared(found, found.pool, speed, recent, context)
            recent.speed_seen = bool(speed and speed.certainty >= 1)
            recent.analysed_s += cut.fresh_s * found.steady
        baselines, stopped = self.learner.in_force, found.op_state == OpState.STOPPED
        recent.hall.note(found, baselines, self._policy)
        if (stopped or duty.at_rest) and recent.slow_s < self._policy.run_up_s:
            recent.slow_s = 0.0
        if stopped and not cut.snapshot:
            self.learner.move_on()
        at_rest = stopped and cut.signal.duration_s >= LEAST_OBSERVED_S
        recent.background.hear(found.frame if at_rest else None, baselines, self._policy)
        unheard = stopped and duty.running
        recent.unheard_s = recent.unheard_s + cut.fresh_s if unheard else 0.0
        running = found.change and found.op_state == OpState.STEADY and not found.health.status
        usual = running and found.change and found.change.fall_db < self._policy.level_step_db
        recent.running_frames = recent.running_frames + 1 if usual else 0
        if usual and found.measurement and found.change and not found.change.changed:
            recent.usual_g = 10 ** (found.measurement.rms_db / 20)
        return self.unheard(found) if recent.unheard_s > self._policy.run_up_s else found

    def unheard(self, found: Measured) -> Measured:
        """The point hears a stopped machine, and the machine is known to run."""
        return replace(found, health=_UNHEARD, op_state=OpState.TRANSIENT)

    def learn(
        self,
        found: Measured,
        naming: Naming,
        findings: Sequence[Finding],
        scale: float | None,
        recent: Recent,
    ) -> Progress:
        """`naming` may hold lines that were too faint for `findings`."""
        assert found.measurement
        cut = found.cut
        if self._is_lone_knock(found, recent):
            return Progress()
        starting = recent.hall.since_s < self._policy.run_up_s and not (
            found.duty.live or cut.snapshot
        )
        step = Step(found.frame.bands_db, cut.fresh_s, found.since_s, cut.snapshot, scale, starting)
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

    def _is_lone_knock(self, found: Measured, recent: Recent) -> bool:
        """With no other frame to outvote it. Blows in frame after frame are the machine's own, and
        in a short snapshot they would pass for knocks."""
        now, long = found.measurement, found.cut.signal.duration_s >= LEAST_TONEFUL_S
        alone = now and now.observed.frames == 1 and long and not now.sure_of_speed
        knocked = (found.duty.tracked or alone) and is_knocked(found.frame.samples)
        recent.knocks = recent.knocks + 1 if knocked else 0
        return 0 < recent.knocks < self._policy.settle_frames

    def _gated(self, found: Measured, recent: Recent) -> Measured:
        frame, cut, duty = found.frame, found.cut, found.duty
        baselines, policy = self.learner.in_force, self._policy
        if not baselines and not is_knocked(frame.samples):
            baselines = self.learner.hold_first(frame.tones, frame.bands_db)
        wary = self.learner.commissioning and recent.hall.may_be_all_learned(
            baselines, cut.scaled, policy
        )
        if duty.tracked:
            motion = recent.gate.pass_tracked()
        else:
            settle_s = self._machine.gate.settle_s
            motion = recent.gate.update(frame, cut, duty, settle_s, policy, wary, recent.speed_seen)
        # The gate cannot see the tones of a short snapshot move, so a drive's are not pooled.
        blind = duty.search and cut.snapshot and cut.signal.duration_s < LEAST_TONEFUL_S
        if motion.changed or blind:
            recent.forget()
        if not motion.moving:
            recent.pool(frame, duty.tracked)
        op_state = OpState.STEADY if motion.steady else OpState.TRANSIENT
        found = replace(found, motion=motion, op_state=op_state, wary=wary)
        # A blow to a machine that stands still tells nothing of how it runs.
        struck = recent.hall.level_g and is_knocked(frame.samples)
        loud = found.is_loud(baselines, policy, recent.usual_g)
        wanted = motion.steady or (loud and not (wary or struck))
        if cut.signal.duration_s < LEAST_OBSERVED_S or not wanted:
            return found
        return replace(found, pool=Pool(recent.frames or [frame], recent.shafts_hz))

    def _compared(
        self, found: Measured, pool: Pool, speed: Speed | None, recent: Recent, context: Context
    ) -> Measured:
        duty, baselines, policy = found.duty, self.learner.in_force, self._policy
        observed = pool.observe(speed)
        rpm = speed.rpm if speed and duty.tracked else duty.rpm
        now = Measurement(observed, rpm, self.load_band(duty), duty.tracked is not None)
        change = nearest_change(baselines, now, policy)
        change = change and recent.background.discounted(change, observed)
        found = replace(found, measurement=now, change=change)
        if has_started(found, context.changed, policy):
            self.learner.learned = []
            return replace(found, change=None)
        if not (change and found.motion.steady):
            return found
        if is_only_the_hall(found, recent.hall, baselines, self._machine, policy):
            return found.unjudged(OpState.STOPPED)
        fading = fading_sensor(change, policy)
        if recent.hall.excuses(bool(fading), policy):
            return found.unjudged(OpState.TRANSIENT)
        # A fault that grows passes through every size, and is still a fault.
        doubt = None if context.changed and change.overall_db > 0 else wrong_gain(change, policy)
        if found.health.status == Status.OK:
            found = replace(found, health=doubt or fading or found.health)
        known = change.in_state or change.covered or (now.tracked and self.learner.commissioning)
        return found if known else replace(found, op_state=OpState.UNLEARNED)


def zone_doubts(levels: Levels) -> list[str]:
    """About running that is taken as healthy."""
    velocity, zone = levels.vel_rms_mm_s, levels.iso_zone
    words = f"the machine is taken as healthy, but {velocity:.1f} mm/s is already in zone {zone}"
    return [words] if zone in ("C", "D") else []
