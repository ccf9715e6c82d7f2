"""One speed for a machine, however it is given: a number, a range, a tacho or a controller."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from heapq import nlargest

from judder.core.dsp.envelope import Envelopes
from judder.core.dsp.spectra import Spectrum
from judder.core.features.observation import POOLED_FRAMES, Frame, Observation, Pool, heard_together
from judder.core.speed.harmonics import Speed
from judder.core.speed.tacho import tacho_track
from judder.core.speed.tones import likeness
from judder.edge.analysis.baseline.reference import Baseline
from judder.edge.analysis.duty import LEAST_TONEFUL_S, Duty, SpeedFinder, tone_gap
from judder.edge.analysis.following import UNDOUBTED, Follower
from judder.edge.analysis.framing import Cut, Framer, frame_length_s
from judder.edge.analysis.measured import Measured
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.readings import Controller, OpState
from judder.edge.config.machine import MachineConfig, SpeedRange, Tacho, Topic

_SLOWEST_RPM = 20.0  # a speed signal under this means stopped
_TACHO_TOLERANCE = 0.01  # enough to refine a reading that is a frame old
_RECALLED_TOLERANCE = 0.01  # two cells of a tone print, and a baseline's own blur
_MOST_RECALLED = 8  # of a point's baselines, the fullest; a drive has dozens


@dataclass
class SpeedMemory:
    """What a stream has shown of the speed."""

    tacho: Duty = field(default=Duty())
    followers: dict[str, Follower] = field(default_factory=lambda: defaultdict(Follower))
    rpms: dict[str, float | None] = field(default_factory=dict)
    """By source, what the tacho or the controller said at its last frame."""
    doubts_left: int = POOLED_FRAMES
    """How many more frames that do not bear out the stated speed are searched for another."""


class Speeds:
    def __init__(self, machine: MachineConfig, policy: Policy) -> None:
        rpm = machine.rpm
        self.stated = Duty(
            rpm=rpm if isinstance(rpm, float) else None,
            search=rpm if isinstance(rpm, SpeedRange) else None,
        )
        self.tacho = rpm if isinstance(rpm, Tacho) else None
        self._slowest = machine.train().slowest
        least_rpm = rpm.min if isinstance(rpm, SpeedRange) else self.stated.rpm
        self.frame_s = frame_length_s(least_rpm, slowest=self._slowest)
        self._from_topic, self._policy = isinstance(rpm, Topic), policy
        self.finder = SpeedFinder.of(machine.train())

    def duty(self, controller: Controller, memory: SpeedMemory) -> Duty:
        duty, running = self.stated, controller.running
        if self.tacho:
            duty = memory.tacho
        elif self._from_topic and controller.rpm is not None:
            duty = Duty(abs(controller.rpm), live=True)
        if duty.live and duty.rpm is not None:
            turning = duty.rpm >= _SLOWEST_RPM
            # A failed tacho must not hide a running machine: only the signal calls it stopped.
            running = True if turning and running is None else running
            duty = duty if turning else Duty(at_rest=True)
        return replace(duty, load=controller.load, running=running)

    def read(
        self, source: str, cut: Cut, framer: Framer, controller: Controller, memory: SpeedMemory
    ) -> Duty:
        """The duty that is stated for a frame. A live speed sets the length of those to come."""
        own_tacho = self.tacho and self.tacho.source == source
        if self.tacho and own_tacho:
            pulses = cut.signal.samples[framer.channels.index(self.tacho.channel)]
            rpm, track = tacho_track(pulses, cut.signal.rate_hz, self.tacho.pulses_per_rev)
            jumped = float(track is None and cut.signal.duration_s >= self.frame_s / 2)
            memory.tacho = Duty(rpm, _TACHO_TOLERANCE, live=True, track=track, speed_change=jumped)
        duty = self.duty(controller, memory)
        if self.tacho or self._from_topic:
            # Two frames must agree, since a start or a stop passes through every slow speed.
            rpms = duty.rpm, memory.rpms.get(source, duty.rpm)
            framer.frame_s = min(frame_length_s(rpm, framer.frame_s, self._slowest) for rpm in rpms)
            memory.rpms[source] = duty.rpm
        if duty.track and not own_tacho:  # its frames are not ours, so it serves as a controller
            still = duty.track.swing < self._policy.speed_step
            return replace(duty, track=None, tolerance=duty.tolerance if still else Duty.tolerance)
        return duty

    def follow(
        self, source: str, frames: Sequence[Frame], cut: Cut, duty: Duty, memory: SpeedMemory
    ) -> tuple[list[Frame], Duty]:
        return memory.followers[source].follow(frames, cut, duty, self.finder, self._policy)

    def find(
        self, points: Sequence[tuple[Measured, Sequence[Baseline]]], memory: SpeedMemory
    ) -> tuple[Speed | None, str | None]:
        """The speed that a source's points show together, and any doubt of the stated one."""
        pools = [(one.pool, baselines) for one, baselines in points if one.pool]
        if not pools:
            return None, None
        first, _ = points[0]
        duty, doubt, weak_under = first.duty, None, UNDOUBTED if self.stated.search else 1
        if not duty.reach or (duty.tracked and (duty.live or duty.tracked.certainty >= weak_under)):
            return duty.tracked, None
        heard = heard_together([pool for pool, _ in pools])
        speed = duty.tracked or self.finder.find(heard, duty)
        if speed and self.stated.reach and not duty.tracked:
            speed = self._as_learned(heard, *pools[0], speed)
        if not (speed and first.steady and speed.certainty < weak_under):
            return speed, None
        if duty.rpm and not duty.tracked and memory.doubts_left:
            doubt = self.finder.doubt(heard, speed)
            memory.doubts_left = 0 if doubt else memory.doubts_left - 1
        toneful = first.cut.signal.duration_s >= LEAST_TONEFUL_S
        if toneful and not duty.live and (rpm := self._recalled(pools, speed)):
            near = self.finder.find(heard, Duty(rpm, _RECALLED_TOLERANCE))
            if near and (self.stated.allows(rpm) if self.stated.search else near.certainty >= 1):
                speed = near
        return speed, doubt

    def _as_learned(
        self,
        heard: tuple[Spectrum, Envelopes],
        pool: Pool,
        baselines: Sequence[Baseline],
        found: Speed,
    ) -> Speed:
        """The machine is still at a learned speed if that shows, and any other comb is then a
        fault's or a neighbour's. Within a range, the tones must not have moved either."""
        policy = self._policy
        known = [
            (old, speed.rpm)
            for old, speed in _known([b for b in baselines if not b.is_passing(policy)])
            if self.stated.allows(speed.rpm)
        ]
        misses = [abs(found.rpm / rpm - 1) for _, rpm in known]
        if max(misses, default=0) <= policy.same_speed:
            return found
        alike, rpm = True, known[misses.index(min(misses))][1]
        if self.stated.search:
            tones = pool.tones
            best, rpm = max((likeness(old.tones, tones), rpm) for old, rpm in known)
            alike = best > policy.surely_same_tones
        if not alike or abs(found.rpm / rpm - 1) <= policy.same_speed:
            return found
        learned = self.finder.find(heard, Duty(rpm, _RECALLED_TOLERANCE))
        return learned if learned and learned.certainty >= UNDOUBTED else found

    def _recalled(
        self, pools: Sequence[tuple[Pool, Sequence[Baseline]]], found: Speed
    ) -> float | None:
        """The rpm to which the tones of a baseline have slid, unless any has slid to the `found`.

        They count all that follows the shaft, where a few weak harmonics can be a stray tone's.
        """
        policy, slid = self._policy, []
        for pool, baselines in pools:
            if not (known := _known(baselines)):
                continue
            now = pool.observe(None)
            for old, speed in known:
                gap = tone_gap(old, now, policy)
                if abs(gap.log_ratio) > policy.same_speed:
                    slid.append((gap.likeness, speed.rpm * math.exp(gap.log_ratio)))
        if any(abs(rpm / found.rpm - 1) <= policy.same_speed for _, rpm in slid):
            return None
        best, rpm = max(slid, default=(0.0, None))
        return rpm if best > policy.surely_same_tones else None

    def note(
        self, source: str, points: Sequence[Measured], speed: Speed | None, memory: SpeedMemory
    ) -> None:
        if points:
            steady = any(point.steady for point in points)
            stopped = all(point.op_state == OpState.STOPPED for point in points)
            memory.followers[source].note(points[0].duty, speed, steady, stopped)


def _known(baselines: Sequence[Baseline]) -> list[tuple[Observation, Speed]]:
    """Of the fullest baselines that are sure of their speed."""
    sure = (baseline for baseline in baselines if baseline.typical.sure_of_speed)
    fullest = (b.typical.observed for b in nlargest(_MOST_RECALLED, sure, key=lambda b: b.frames))
    return [(old, old.speed) for old in fullest if old.speed]
