"""Saved waveforms: the evidence of alarms, samples of baselines, and what was recorded to teach."""

import json
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from judder.core.dsp.signal import Signal
from judder.core.recordings import ReadOptions, open_recording, write_wav
from judder.edge.analysis.readings import Reading
from judder.edge.store.database import Database
from judder.edge.store.folder import FileRefusedError, hand_over
from judder.edge.store.lessons import Lesson

Role = Literal["before", "during", "after", "baseline", "lesson"]
"""The first three are an alarm's: what led up to it, its bad frames, and what followed."""
Frame = Sequence[Reading]
"""The readings of one source's points for the same frame."""


def baseline_owner(generation: int) -> str:
    return f"baseline {generation}"


@dataclass(frozen=True)
class Capture:
    """An unbroken run of frames, with a channel for each of `points`."""

    path: Path
    ts: int
    machine: str
    role: Role
    owner: str
    """An alarm's id, `Lesson.owner` or `baseline_owner`."""
    points: tuple[str, ...]
    rate_hz: float
    t_s: float
    """Where it ends in the source's stream."""
    duration_s: float
    rpm: float | None
    load: float | None
    teachable: bool
    """The machine ran, the sensors were sound, and it shows one fault at most."""
    bytes: int
    diagnosis: str = ""
    """What its alarm was called at the time."""
    scales: Mapping[str, float] = field(default_factory=dict, hash=False)
    """By point: g per raw value, where that is known."""

    def signals(self) -> dict[str, Signal]:
        """One channel for each point."""
        signal = open_recording(self.path, ReadOptions(self.rate_hz, "g", count=None)).signal()
        rows = zip(self.points, signal.samples, strict=True)
        return {point: Signal(row[None], self.rate_hz) for point, row in rows}


class Captures:
    def __init__(self, db: Database, folder: Path) -> None:
        self._db, self._folder = db, folder

    def add(
        self,
        machine: str,
        role: Role,
        owner: str,
        frames: Sequence[Frame],
        ts: int,
        diagnosis: str = "",
    ) -> None:
        """`frames` follow one another, and have the same points."""
        last = frames[-1][0]
        samples = np.block([[f[i].signal.samples for f in frames] for i in range(len(frames[0]))])
        signal = Signal(samples, last.signal.rate_hz)
        path = self._folder / f"{self._db.uid}-{uuid.uuid4().hex}.wav"
        try:
            self._folder.mkdir(exist_ok=True)
            hand_over(self._folder)
            write_wav(path, signal, last.scaled)
        except OSError as error:
            raise FileRefusedError.unusable(self._folder.parent, error) from error
        readings = [reading for frame in frames for reading in frame]
        speeds = [reading.rpm for reading in readings if reading.rpm]
        # A word on one alarm must not cover another fault that was there too.
        mixed = role == "during" and any(len(reading.findings) > 1 for reading in readings)
        try:
            self._db.insert(
                "captures",
                file=path.name,
                ts=ts,
                machine=machine,
                role=role,
                owner=owner,
                points=json.dumps([reading.point for reading in frames[0]]),
                rate_hz=signal.rate_hz,
                t_s=last.t_s,
                duration_s=signal.duration_s,
                rpm=float(np.median(speeds)) if speeds else None,
                load=last.load,
                teachable=all(reading.teachable for reading in readings) and not mixed,
                diagnosis=diagnosis,
                scales=json.dumps({r.point: r.scale for r in frames[0] if r.scale}),
                bytes=path.stat().st_size,
            )
        except BaseException:
            path.unlink()
            raise

    def of(self, machine: str, owner: str) -> list[Capture]:
        """Oldest first."""
        return self._select("owner = ? AND machine = ? ORDER BY rowid", owner, machine)

    def teaching(self, lesson: Lesson) -> list[Capture]:
        """Those that become a lesson's examples. A label covers an alarm as it was then called,
        and as it had been recorded up to that moment."""
        return [
            c
            for c in self.of(lesson.machine, lesson.owner)
            if c.teachable
            and (
                c.role == "lesson"
                or (
                    c.role == "during"
                    and c.ts <= lesson.ts
                    and c.diagnosis in ("", lesson.diagnosis)
                )
            )
        ]

    def used_bytes(self) -> int:
        return int(self._db.value("SELECT total(bytes) FROM captures"))

    def make_room(self, needed_bytes: float) -> int:
        """Drop the oldest waveforms that nothing depends on. Returns the bytes freed."""
        spare = self._select(
            "role != 'baseline' "
            "AND owner NOT IN (SELECT alarm_id FROM alarms WHERE active) "
            "AND owner NOT IN (SELECT alarm_id FROM undelivered) "
            "AND owner NOT IN (SELECT iif(alarm_id = '', 'lesson ' || id, alarm_id) "
            "FROM lessons WHERE state != 'undone') ORDER BY rowid"
        )
        freed, dropped = 0, list[Capture]()
        for capture in spare:
            if freed >= needed_bytes and capture.owner != dropped[-1].owner:
                break
            freed += capture.bytes
            dropped.append(capture)
        with self._db.reporting():
            for capture in dropped:  # the files go first, since a full disk may refuse the rest
                capture.path.unlink(missing_ok=True)
        self._db.run_many("DELETE FROM captures WHERE file = ?", [(c.path.name,) for c in dropped])
        return freed

    def sweep(self) -> None:
        """Remove what was half written, or whose record was undone. The files of a database that
        has been moved away are left."""
        recorded = {name for (name,) in self._db.run("SELECT file FROM captures")}
        with self._db.reporting():
            for pattern in (".*.partial", f"{self._db.uid}-*.wav"):
                for path in self._folder.glob(pattern):
                    if path.name not in recorded:
                        path.unlink()

    def _select(self, where: str, *parameters: object) -> list[Capture]:
        rows = self._db.run(f"SELECT * FROM captures WHERE {where}", *parameters)
        return self._db.parsed("waveform's record", self._capture, rows)

    def _capture(self, row: Any) -> Capture:
        fields: dict[str, Any] = dict(row, points=tuple(json.loads(row["points"])))
        fields["scales"] = json.loads(row["scales"])
        return Capture(path=self._folder / fields.pop("file"), **fields)
