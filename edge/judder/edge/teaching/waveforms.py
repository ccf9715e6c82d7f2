"""Cutting frames into captures, and saving the waveform each time that an alarm speaks."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from math import isclose
from typing import Protocol

from judder.core.features.observation import POOLED_FRAMES
from judder.edge.alarms.alarm import Alarm
from judder.edge.analysis.policy import POLICY
from judder.edge.analysis.readings import Reading
from judder.edge.store.captures import Frame, Role

CONTEXT_FRAMES = 3  # on each side of the bad ones
MAX_BAD_FRAMES = 9


class Save(Protocol):
    def __call__(
        self, role: Role, owner: str, run: list[Frame], ts: int = 0, diagnosis: str = ""
    ) -> bool:
        """Tells whether an unbroken run of frames was saved."""


def continues(run: list[Frame], frame: Frame) -> bool:
    """Whether the frame can join the run in one file, which has one rate and one speed."""
    old, new = run[-1][0], frame[0]
    return (
        new.contiguous
        and [reading.point for reading in run[-1]] == [reading.point for reading in frame]
        and old.signal.rate_hz == new.signal.rate_hz
        and isclose(new.t_s - old.t_s, new.signal.duration_s, rel_tol=0.1)
        and isclose(run[0][0].rpm or 0, new.rpm or 0, rel_tol=POLICY.same_speed)
    )


def runs(frames: Iterable[Frame]) -> Iterator[list[Frame]]:
    """Unbroken runs, with the points that can teach apart from those that cannot."""
    frames = list(frames)
    for sound in (True, False):
        run: list[Frame] = []
        for frame in filter(None, ([r for r in f if r.teachable == sound] for f in frames)):
            if run and not continues(run, frame):
                yield run
                run = []
            run.append(frame)
        if run:
            yield run


@dataclass
class _Recent:
    """One source's frames."""

    calm: deque[Frame] = field(default_factory=lambda: deque(maxlen=POOLED_FRAMES + 1))
    troubled: deque[Frame] = field(default_factory=lambda: deque(maxlen=MAX_BAD_FRAMES))
    after: dict[str, list[Frame]] = field(default_factory=dict)
    """By alarm."""


class AlarmRecorder:
    def __init__(self) -> None:
        self._sources: dict[str, _Recent] = defaultdict(_Recent)

    def see(self, source: str, frame: Frame, save: Save) -> None:
        recent, frame = self._sources[source], [replace(r, spectra=None) for r in frame]
        if any(reading.findings or reading.instrument.status for reading in frame):
            recent.troubled.append(frame)
        elif frame[0].steady:
            recent.calm.append(frame)
        for alarm_id, frames in list(recent.after.items()):
            frames.append(frame)
            if len(frames) >= CONTEXT_FRAMES:
                _save_all(save, "after", alarm_id, recent.after.pop(alarm_id))

    def keep(self, alarm: Alarm, source: str, new: bool, count: int, ts: int, save: Save) -> None:
        """Save the latest `count` frames that show it; for a `new` one, those around them too."""
        recent = self._sources[source]
        shown = [frame for frame in recent.troubled if any(_shows(r, alarm) for r in frame)]
        if new and shown:
            # A pooled verdict lags, so the last frames that read well may hold the fault.
            _save_all(save, "before", alarm.alarm_id, list(recent.calm)[:CONTEXT_FRAMES])
            recent.after[alarm.alarm_id] = []
        for run in runs(shown[-count:]):
            save("during", alarm.alarm_id, run, ts, alarm.diagnosis)

    def flush(self, save: Save) -> None:
        for recent in self._sources.values():
            while recent.after:
                _save_all(save, "after", *recent.after.popitem())


def _save_all(save: Save, role: Role, alarm_id: str, frames: list[Frame]) -> None:
    for run in runs(frames):
        save(role, alarm_id, run)


def _shows(reading: Reading, alarm: Alarm) -> bool:
    if reading.point != alarm.point:
        return False
    if (own := alarm.finding) is None:
        return bool(reading.instrument.status)
    return any(finding.is_same_fault(own) for finding in reading.findings)
