"""Cutting frames into captures, and saving the waveform around each alarm."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from math import isclose

from judder.edge.alarms.tracker import Alarm, Kind
from judder.edge.alarms.votes import instrument_vote, machine_vote
from judder.edge.store.captures import Frame, Role, teachable

CONTEXT_FRAMES = 3  # on each side of the bad ones
MAX_FRAMES_BEFORE = 12
_SAME_SPEED = 0.03  # a capture has one rpm

Save = Callable[[Role, str, list[Frame]], bool]
"""Takes a role, an owner and an unbroken run of frames; tells whether they were saved."""


def continues(run: list[Frame], frame: Frame) -> bool:
    """Whether the frame can join the run in one file."""
    old, new = run[-1][0], frame[0]
    return (
        new.contiguous
        and [reading.point for reading in run[-1]] == [reading.point for reading in frame]
        and old.signal.rate_hz == new.signal.rate_hz
        and isclose(new.t_s - old.t_s, new.signal.duration_s, rel_tol=0.1)
        and isclose(run[0][0].rpm or 0, new.rpm or 0, rel_tol=_SAME_SPEED)
    )


def runs(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Unbroken runs, with the points that can teach apart from those that cannot."""
    frames = list(frames)
    for sound in (True, False):
        run: list[Frame] = []
        for frame in filter(None, ([r for r in f if teachable(r) == sound] for f in frames)):
            if run and not continues(run, frame):
                yield run
                run = []
            run.append(frame)
        if run:
            yield run


@dataclass
class _Aftermath:
    source: str
    frames: list[Frame] = field(default_factory=list)


class EvidenceRecorder:
    def __init__(self, raise_after: int, save: Save) -> None:
        kept = min(raise_after + CONTEXT_FRAMES, MAX_FRAMES_BEFORE)
        self._recent: dict[str, deque[Frame]] = defaultdict(lambda: deque(maxlen=kept))
        self._aftermaths: dict[str, _Aftermath] = {}
        self._save = save

    def inherit(self, old: "EvidenceRecorder") -> None:
        for source, frames in old._recent.items():
            self._recent[source].extend(frames)

    def see(self, source: str, frame: Frame) -> None:
        self._recent[source].append(frame)
        for alarm_id, aftermath in list(self._aftermaths.items()):
            if aftermath.source == source:
                aftermath.frames.append(frame)
                if len(aftermath.frames) >= CONTEXT_FRAMES:
                    self._finish(alarm_id)

    def keep(self, alarm: Alarm, source: str) -> None:
        """Save the frames that led to a new or changed alarm, and then the next few."""
        for bad, frames in groupby(self._recent[source], lambda frame: _is_bad(frame, alarm)):
            for run in runs(frames):
                self._save("during" if bad else "before", alarm.alarm_id, run)
        self._aftermaths[alarm.alarm_id] = _Aftermath(source)

    def flush(self) -> None:
        for alarm_id in list(self._aftermaths):
            self._finish(alarm_id)

    def _finish(self, alarm_id: str) -> None:
        for run in runs(self._aftermaths.pop(alarm_id).frames):
            self._save("after", alarm_id, run)


def _is_bad(frame: Frame, alarm: Alarm) -> bool:
    return any(
        machine_vote(r).bad
        if alarm.kind == Kind.MACHINE
        else instrument_vote(r.point, r.t_s, r.instrument).bad
        for r in frame
        if r.point == alarm.point
    )
