"""Following a speed that moves, so that a machine on a drive can be judged as it runs."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judder.core.features.observation import POOLED_FRAMES, Frame, heard_together
from judder.core.speed.harmonics import Speed
from judder.core.speed.impacts import follow_impacts
from judder.core.speed.ridges import follow_ridges
from judder.core.speed.track import MIDDLES, Track
from judder.edge.analysis.duty import Duty, SpeedFinder
from judder.edge.analysis.framing import Cut
from judder.edge.analysis.policy import Policy
from judder.edge.analysis.ramps import Ramps
from judder.edge.config.machine import SpeedRange

_LEAST_S = 0.9  # in less, a drive's speed moves too little to blur a line
_NEAR = 0.025  # of the speed at which the last frame ended; further off is a jump
UNDOUBTED = 1.5  # a followed speed that is less certain is checked against a fresh search
_CLEAR_LEAD = 1.2  # of a fresh search over the followed speed, in certainty
_CHECK_EVERY = 8  # frames, so that a wrong speed is not followed for long
_MOST_UNSEEN = 3  # frames in a row for which the ridges alone may carry the speed
_WIDEST = 1.4  # either way: any more, and half a speed could pass for it
_SLIP_SWING = 0.03  # within a frame, the blows of a steady machine's bearing change pace by less
_LINGER = 10  # frames for which a speed is still followed after it last moved
_LOST = 1.0  # as a `speed_change`, more than any that the gate lets pass
_STILL = Track(np.ones(len(MIDDLES)))


class Follower:
    """For one source of one machine. While the speed holds, it only keeps a few numbers."""

    def __init__(self) -> None:
        self._rpms: deque[float] = deque(maxlen=POOLED_FRAMES)
        self._swings: deque[float] = deque(maxlen=POOLED_FRAMES)
        self._end_rpm: float | None = None
        self._told_rpm: float | None = None
        self._disturbed, self._suspected = True, False
        self._frames = self._unseen = self._lingering = 0
        self._ramps = Ramps()

    def follow(
        self, frames: Sequence[Frame], cut: Cut, duty: Duty, finder: SpeedFinder, policy: Policy
    ) -> tuple[list[Frame], Duty]:
        """The frames of a source's sound channels, and their duty: both tracked if the speed moves
        and can be followed. The duty has a `speed_change` if it moves and cannot."""
        told, self._told_rpm = self._told_rpm, duty.rpm
        if not cut.contiguous:
            self._forget()
            told, self._disturbed = None, True
            self._ramps = Ramps() if cut.snapshot else self._ramps
        if cut.fresh_s < cut.signal.duration_s:  # it overlaps the last, at the end of a file
            self._end_rpm = None
        if duty.track and duty.rpm:
            return self._judged(frames, duty.track, Speed(duty.rpm / 60, 1.0), duty, policy)
        given = frames and (duty.rpm or duty.search) and duty.running is not False
        if not given or duty.speed_change or cut.signal.duration_s < _LEAST_S:
            self._forget()
            return list(frames), duty
        retold = bool(told and duty.rpm and abs(duty.rpm / told - 1) > policy.speed_step)
        if not (self._disturbed or retold or self._moves(policy)):
            return list(frames), duty
        return self._from_signal(frames, duty, told, retold, finder, policy)

    def _from_signal(
        self,
        frames: Sequence[Frame],
        duty: Duty,
        told: float | None,
        retold: bool,
        finder: SpeedFinder,
        policy: Policy,
    ) -> tuple[list[Frame], Duty]:
        """`told` is the speed that was stated a frame ago; `retold`, that it has changed since."""
        middle = replace(duty, rpm=(told + duty.rpm) / 2) if told and duty.rpm else duty
        moved, afresh = self._moves(policy), self._end_rpm is None
        ridges, speed = _ridges(frames), None
        track = ridges or _between(told if retold else None, duty.rpm)
        if duty.search and self._end_rpm and not duty.allows(self._end_rpm / track.relative[0]):
            self._ramps.left_range()
        straight = list(frames)
        if moved or track.swing >= policy.speed_step:
            straight = _along(track, frames)
            speed = self._speed(straight, track, middle, finder)
        # To begin following takes more certainty than to go on.
        needed = 0.0 if moved else UNDOUBTED if afresh else float(not retold)
        sure = ridges and speed and speed.certainty >= max(needed, 1)
        drive = moved or duty.search or duty.live
        if drive and not sure and (struck := self._struck(frames, ridges, middle, finder, policy)):
            self._unseen = 0
            return self._judged(*struck, duty, policy)
        if retold and ridges and not sure:  # they were a neighbour's, or the mains'
            track = _between(told, duty.rpm)
            straight = _along(track, frames)
            speed = self._speed(straight, track, middle, finder)
        if speed and speed.certainty >= needed:
            return self._judged(straight, track, speed, duty, policy)
        if moved or track.swing >= policy.speed_step:
            self._forget()
        if speed:  # the next frame may bear it out
            self._end_rpm, self._suspected = speed.rpm * float(track.relative[-1]), True
        # One unsteady tone can draw a ridge, so a track that gives no speed proves no motion.
        return list(frames), replace(duty, speed_change=track.swing * (moved or retold))

    def _struck(
        self,
        frames: Sequence[Frame],
        ridges: Track | None,
        duty: Duty,
        finder: SpeedFinder,
        policy: Policy,
    ) -> tuple[list[Frame], Track, Speed] | None:
        """By a defect's blows. Its rollers' slip wanders too, so a steady machine is left alone."""
        spikiest = max(frames, key=lambda frame: frame.envelopes.spikiness.max())
        track = follow_impacts(spikiest.amplitudes, spikiest.envelopes)
        least_swing = 0.0 if self._moves(policy) else _SLIP_SWING
        if track is None or track.swing < least_swing:
            return None
        straight = _along(track, frames)
        if self._end_rpm and duty.allows(rpm := self._end_rpm / track.relative[0]):
            duty = Duty(rpm, _NEAR)
        # Far from a controller's word, some other rhythm could pass for a race's.
        duty = replace(duty, live=False)
        speed = finder.find_struck(heard_together(straight), duty)
        # Blows may follow the mains, so only the shaft's own harmonics can overrule the tones.
        disputed = ridges and np.ptp(ridges.relative - track.relative) >= policy.speed_step
        return (straight, track, speed) if speed and speed.certainty >= bool(disputed) else None

    def note(self, duty: Duty, speed: Speed | None, steady: bool, stopped: bool) -> None:
        """What came of the frame."""
        self._frames += 1
        # A drive with no tones gives no sign of moving, so it is listened to now and then.
        unheard = (duty.search or duty.live) and not (speed and speed.certainty >= 1)
        due = bool(unheard and not self._frames % _CHECK_EVERY)
        self._disturbed, self._suspected = not (steady or stopped) or due or self._suspected, False
        if stopped:
            self._forget()
            self._ramps.stopped()
        elif steady and not duty.tracked:
            self._ramps.held(bool(duty.rpm or (speed and speed.certainty >= 1)))
            # Where one speed is stated, a weak estimate that drifts is being pulled by a new line.
            least = 1 if duty.search or duty.live else UNDOUBTED
            if speed and speed.certainty >= least and not duty.track:
                self._add(speed, _STILL)

    def _judged(
        self, frames: Sequence[Frame], track: Track, speed: Speed, duty: Duty, policy: Policy
    ) -> tuple[list[Frame], Duty]:
        unbroken = self._add(speed, track)
        if self._ramps.is_ramp(speed.rpm, track, policy) or not unbroken:
            self._rpms.clear()
            self._swings.clear()
            self._lingering = 0
            return list(frames), replace(duty, speed_change=_LOST)
        self._lingering = _LINGER if self._moved(policy) else max(self._lingering - 1, 0)
        if not self._moves(policy):
            return list(frames), duty
        return _along(track, frames), replace(duty, rpm=speed.rpm, search=None, tracked=speed)

    def _moves(self, policy: Policy) -> bool:
        return bool(self._lingering) or self._moved(policy)

    def _moved(self, policy: Policy) -> bool:
        drift = max(self._rpms) / min(self._rpms) - 1 if self._rpms else 0.0
        return max([drift, *self._swings]) >= policy.speed_step

    def _add(self, speed: Speed, track: Track) -> bool:
        """Whether this frame carries on from the last. A controller's bare word may lag."""
        rpm, ended_rpm = speed.rpm, self._end_rpm if speed.certainty else None
        unbroken = not ended_rpm or abs(rpm * track.relative[0] / ended_rpm - 1) <= _NEAR
        if not unbroken:
            self._forget()
        self._rpms.append(rpm)
        self._swings.append(track.swing)
        self._end_rpm = rpm * float(track.relative[-1]) if speed.certainty else None
        return unbroken

    def _forget(self) -> None:
        self._rpms.clear()
        self._swings.clear()
        self._end_rpm, self._unseen, self._lingering = None, 0, 0

    def _speed(
        self, frames: Sequence[Frame], track: Track, duty: Duty, finder: SpeedFinder
    ) -> Speed | None:
        """The frame's mean speed: near where the last one ended, or else as the duty says."""
        heard, speed = heard_together(frames), None
        if self._end_rpm and duty.allows(rpm := self._end_rpm / track.relative[0]):
            speed = finder.find(heard, Duty(rpm, _NEAR))
        if not speed or speed.certainty < UNDOUBTED or self._frames % _CHECK_EVERY == 0:
            fresh = finder.find(heard, duty)
            if fresh and fresh.certainty >= self._needed_to_replace(speed, fresh):
                speed = fresh
        self._unseen = 0 if speed and speed.certainty >= 1 else self._unseen + 1
        if self._unseen <= _MOST_UNSEEN and speed:
            return speed
        return speed if speed and speed.certainty >= 1 else duty.told_speed

    def _needed_to_replace(self, followed: Speed | None, fresh: Speed) -> float:
        """The certainty. A speed that has just been seen does not jump on one frame's weak word."""
        if followed is None:
            return 1.0
        jumps = abs(fresh.rpm / followed.rpm - 1) > _NEAR and self._unseen < _MOST_UNSEEN
        return max(UNDOUBTED if jumps else 1.0, _CLEAR_LEAD * followed.certainty)


def follow_recording(
    frames: Sequence[Frame], duty: Duty, finder: SpeedFinder, policy: Policy
) -> list[tuple[Frame, Speed]]:
    """Frames that need not be adjacent, each with its track and its speed; none if the speed holds
    in most of them."""
    if not (duty.rpm or duty.search) or len(frames[0].samples) < _LEAST_S * frames[0].rate_hz:
        return []
    tracks = [follow_ridges(frame.amplitudes) or _STILL for frame in frames]
    if np.median([track.swing for track in tracks]) < policy.speed_step:
        return []
    duties = [duty]
    if duty.rpm:  # it was the speed at one moment only
        duties.append(Duty(search=SpeedRange(min=duty.rpm / _WIDEST, max=duty.rpm * _WIDEST)))
    followed = []
    for track, frame in zip(tracks, frames, strict=True):
        straight = _along(track, [frame])
        speeds = filter(None, (finder.find(heard_together(straight), one) for one in duties))
        speed = next((speed for speed in speeds if speed.certainty >= 1), None)
        if speed and track.swing <= policy.steepest_drive:
            followed.append((straight[0], speed))
    return followed


def _ridges(frames: Sequence[Frame]) -> Track | None:
    """From one of the two channels with the most tones."""
    clearest = sorted(frames, key=lambda frame: -frame.tones.sum()) if frames[1:] else frames
    return next(filter(None, (follow_ridges(frame.amplitudes) for frame in clearest[:2])), None)


def _along(track: Track, frames: Sequence[Frame]) -> list[Frame]:
    return [f if f.track or track is _STILL else f.along(track) for f in frames]


def _between(start_rpm: float | None, end_rpm: float | None) -> Track:
    """From a controller's values at both ends of a frame."""
    return (
        Track.of(start_rpm + (end_rpm - start_rpm) * MIDDLES) if start_rpm and end_rpm else _STILL
    )
