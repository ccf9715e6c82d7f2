"""One measuring point: its gate, its recent frames, its baselines, and its verdict."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace

from judder.core.dsp.levels import Levels, measure_levels
from judder.core.dsp.signal import Signal
from judder.core.features.observation import POOLED_FRAMES, Frame, Pool
from judder.core.model.file import Model
from judder.core.speed.harmonics import Speed
from judder.edge.analysis.baseline import Baseline, rms_g
from judder.edge.analysis.duty import SAME_SPEED, Duty
from judder.edge.analysis.examples import LEAST_OBSERVED_S, healthy_baselines, observe_example
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.gate import Gate, is_bare_noise
from judder.edge.analysis.judge import judge, judge_levels, with_levels
from judder.edge.analysis.matching import Match, Matcher
from judder.edge.analysis.readings import Condition, OpState, Reading, Verdict
from judder.edge.analysis.states import Progress, Sighting, States, Step
from judder.edge.analysis.textbook import Naming, Textbook
from judder.edge.config.machine import MachineConfig
from judder.edge.instrument import Health, Status

_STOPPED_G = 0.004  # a few times the noise of an industrial accelerometer
_RUN_UP_S = 60.0  # a machine may be inaudible for so long after it is told to start
_STOPPED_RATIO = 0.18  # 15 dB: half speed is some 10 dB quieter


@dataclass(frozen=True, eq=False)
class Look:
    """What is known of a frame before any model has seen it."""

    frame: Frame
    cut: Cut
    duty: Duty
    health: Health
    levels: Levels
    op_state: OpState

    @property
    def fit(self) -> bool:
        return self.health.status == Status.OK and self.op_state == OpState.STEADY


class Point:
    def __init__(self, name: str, machine: MachineConfig, namer: Model, learns: bool) -> None:
        self.name, self._machine, self._learns = name, machine, learns
        self.config = machine.points[name]
        self.orders = self.config.defect_orders()
        self.textbook = Textbook(namer, self.orders)
        self.states = States(machine.learn_s)
        self.gate = Gate(machine.gate)
        self.notices: list[str] = []
        self.analysed_s = 0.0
        self._frames: deque[Frame] = deque(maxlen=POOLED_FRAMES)
        self._speed: Speed | None = None
        self._zone_noted = False
        self._unheard_s = 0.0

    def look(self, frame: Frame, cut: Cut, duty: Duty, health: Health) -> Look:
        """Levels and the gate."""
        levels = Levels()
        if health.status == Status.OK or abs(frame.samples).max() < 1e9:
            rpm = duty.search.min if duty.search else duty.rpm
            levels = measure_levels(
                frame.samples, frame.spectrum, rpm, self._machine.limits.zones_mm_s
            )
        if health.status != Status.OK:
            # With no signal to go by, the machine is not known to be stopped.
            self.gate.update(frame, cut, stopped=True)
            return Look(frame, cut, duty, health, levels, OpState.TRANSIENT)
        silent = levels.acc_rms_g < self._stopped_below_g(duty) or is_bare_noise(
            frame, levels.kurtosis
        )
        self._unheard_s = self._unheard_s + cut.fresh_s if silent and duty.running else 0.0
        if self._unheard_s > _RUN_UP_S:
            words = (
                "the machine is running, but the sensor hears nothing; check its mount and cable"
            )
            health = Health(Status.FAILURE, words)
        state = self.gate.update(frame, cut, silent or duty.running is False, duty.speed_change)
        return Look(frame, cut, duty, health, levels, state)

    def read(self, look: Look, matcher: Matcher | None, alarm_open: bool) -> Reading:
        """The verdict. `matcher` has heard this frame; it is None if it could not."""
        if self.gate.changed or not look.fit:
            self._frames.clear()
            self._speed = None
        op_state, progress, provisional = (
            look.op_state,
            Progress(float(bool(self.states.ready))),
            False,
        )
        levels = judge_levels(look.levels, self._machine.limits)
        if look.health.status != Status.OK:
            verdict = Verdict(Condition.UNAVAILABLE, evidence=look.health.reason)
            levels = levels if look.health.under_reads else None
        elif not look.fit:
            verdict = self._gated(op_state)
        elif look.cut.signal.duration_s < LEAST_OBSERVED_S:
            verdict = self._glimpsed(matcher)
        else:
            sighting = self._sight(look)
            verdict, baseline, naming = self._judge(sighting, matcher)
            self.analysed_s += look.cut.fresh_s
            provisional = baseline is not None and baseline.provisional
            if baseline is None:
                op_state = OpState.UNLEARNED if self.states.ready else OpState.STEADY
                bad = with_levels(verdict, levels).condition.rank >= Condition.WARNING.rank
                progress = self._learn(look, sighting, naming, paused=alarm_open or bad)
        notices, self.notices = (*self.notices, *progress.notices), []
        return Reading(
            point=self.name,
            t_s=look.cut.end_s,
            signal=Signal(look.frame.samples[None], look.frame.rate_hz),
            contiguous=look.cut.contiguous,
            levels=look.levels,
            instrument=look.health,
            op_state=op_state,
            verdict=replace(with_levels(verdict, levels), frames=len(self._frames)),
            rpm=self._speed.rpm if self._speed else None,
            load=look.duty.load,
            analysed_s=self.analysed_s,
            learned=progress.learned,
            provisional=provisional,
            baseline_sample=progress.keep_frame,
            notices=notices,
        )

    def study_healthy(self, frames: Sequence[Signal], duty: Duty) -> list[Baseline]:
        baselines = healthy_baselines(frames, duty, self._load_band(duty), self.orders)
        for baseline in baselines:
            if (naming := self.textbook.name(baseline.typical)).suspect:
                self.notices.append(
                    f"a healthy example looks like {naming.suspect}: {naming.words}"
                )
        if baselines:
            first = Frame(frames[0].samples[0], frames[0].rate_hz)
            zones_mm_s = self._machine.limits.zones_mm_s
            self._note_zone(measure_levels(first.samples, first.spectrum, duty.rpm, zones_mm_s))
        return baselines

    def reread_lines(self, samples: Sequence[tuple[Signal, Duty]]) -> None:
        """Read the learned baselines' lines again from their kept frames, for a new bearing."""
        for learned in self.states.learned:
            learned.forget_lines()
        for signal, duty in samples:
            for _, now in observe_example([signal], duty, self.orders):
                if baseline := Sighting(now, None, self._load_band(duty)).find(self.states.learned):
                    baseline.learn_lines(now)

    def restart(self) -> None:
        self.gate = Gate(self._machine.gate)
        self._frames.clear()

    def carry_on(self, old: "Point") -> None:
        self.analysed_s, self._frames, self._speed = old.analysed_s, old._frames, old._speed
        self.gate, self.gate.config = old.gate, self._machine.gate

    def _stopped_below_g(self, duty: Duty) -> float:
        if self._machine.gate.stopped_below_g:
            return self._machine.gate.stopped_below_g
        learned = min(
            (rms_g(b.typical) * _STOPPED_RATIO for b in self.states.ready), default=_STOPPED_G
        )
        # A machine that is known to run may be much slower than any baseline.
        return min(learned, _STOPPED_G / 4) if duty.running else learned

    def _load_band(self, duty: Duty) -> int | None:
        return None if duty.load is None else round(duty.load / self._machine.load_step)

    def _gated(self, op_state: OpState) -> Verdict:
        if self.gate.unsettled_s > self._machine.gate.unsettled_s:
            words = f"the machine has run for {self.gate.unsettled_s:.0f} s without settling"
            return Verdict(Condition.WARNING, evidence=words)
        words = "stopped" if op_state == OpState.STOPPED else "not running steadily"
        return Verdict(Condition.UNAVAILABLE, evidence=f"the machine is {words}")

    def _glimpsed(self, matcher: Matcher | None) -> Verdict:
        """A record too short for spectra, which a model of short windows can still classify."""
        match = matcher.match(None, None) if matcher and not matcher.needs_spectra else Match()
        if match.taught or match.trained:
            return judge(None, Naming(), match)
        return Verdict(Condition.UNAVAILABLE, evidence="the record is too short to judge")

    def _sight(self, look: Look) -> Sighting:
        frame, duty = look.frame, look.duty
        if any(
            (f.rate_hz, len(f.samples)) != (frame.rate_hz, len(frame.samples)) for f in self._frames
        ):
            self._frames.clear()
        settled = len(self._frames) == POOLED_FRAMES
        self._frames.append(frame)
        pool = Pool(self._frames)
        # Once found in a range, a speed is followed: a growing defect's comb cannot steal it.
        follow = duty.search and settled and self._speed and self._speed.certainty >= 1
        near = Duty(self._speed.rpm, SAME_SPEED) if follow and self._speed else duty
        self._speed = near.find_speed(pool, self.orders)
        return Sighting(pool.observe(self._speed, self.orders), duty.rpm, self._load_band(duty))

    def _judge(
        self, sighting: Sighting, matcher: Matcher | None
    ) -> tuple[Verdict, Baseline | None, Naming]:
        """The verdict, this operating state's baseline if it has one, and the textbook's view."""
        change = sighting.against(self.states.ready)
        naming = self.textbook.name(sighting.now, change)
        match = matcher.match(sighting, naming.label) if matcher else Match()
        verdict = judge(change, naming, match)
        baseline = change.baseline if change and change.in_state else None
        if change and change.baseline.provisional:
            change = sighting.against(self.states.trusted)
            second = judge(change, self.textbook.name(sighting.now, change), match)
            if second.condition.rank >= max(verdict.condition.rank, Condition.WARNING.rank):
                verdict = second
        return verdict, baseline, naming

    def _learn(self, look: Look, sighting: Sighting, naming: Naming, paused: bool) -> Progress:
        if not self._learns:
            return Progress()
        self._note_zone(look.levels)
        step = Step(look.frame.bands_db, look.cut.end_s, look.cut.fresh_s)
        return self.states.learn(sighting, step, naming.suspect, paused)

    def _note_zone(self, levels: Levels) -> None:
        if levels.iso_zone in "CD" and not self._zone_noted:
            self._zone_noted = True
            self.notices.append(
                f"the machine is taken as healthy, but {levels.vel_rms_mm_s:.1f} mm/s is already "
                f"in zone {levels.iso_zone}"
            )
