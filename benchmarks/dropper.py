"""The fault run's third pump, whose snapshots come as files in a folder."""

import json
import time
from pathlib import Path
from typing import IO

import numpy as np

from benchmarks.harness import Figure
from judder.core.dsp.signal import Signal
from judder.core.recordings import write_wav
from tests.plant import RATE_HZ, pump

EVERY_S = 0.25
WELL_FILES, FAULTY_FILES = 38, 8
# A file's gain is its number, so that a frame's RMS tells which file it was.
GAINS, GAIN_STEP = 200, 2e-4


class Dropper:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.source = {"type": "folder", "path": str(folder)}
        self.count, self.stopped = 0, False
        self._folder, self._due_s = folder, 0.0
        self._runs: list[list[int]] = []
        """The files that each run of the daemon has judged."""
        well, faulty = pump(2 * WELL_FILES, seed=3), pump(2 * FAULTY_FILES, "outer_race", 3)
        self._life = [
            one * (kind.std() / one.std())
            for kind in (well, faulty)
            for one in kind.reshape(-1, 2 * RATE_HZ)
        ]
        self._levels_g = np.outer([well.std(), faulty.std()], 1 + GAIN_STEP * np.arange(GAINS))

    def feed(self) -> None:
        """Once stopped, it goes on until the pump has been well for a whole spell."""
        if time.monotonic() > self._due_s and not self.finished:
            samples = self._life[self.count % len(self._life)] * (
                1 + GAIN_STEP * (self.count % GAINS)
            )
            write_wav(self._folder / f"{self.count}.wav", Signal(samples[None], RATE_HZ))
            self.count, self._due_s = self.count + 1, time.monotonic() + EVERY_S

    @property
    def finished(self) -> bool:
        return self.stopped and self.count % len(self._life) == WELL_FILES

    @property
    def judged(self) -> int:
        return sum(map(len, self._runs))

    @property
    def caught_up(self) -> bool:
        return self.finished and any(self.count - 1 in run for run in self._runs)

    def listen(self, printed: IO[bytes]) -> None:
        """To one run of the daemon, until it ends."""
        latest = max((max(run) for run in self._runs if run), default=0)
        self._runs.append(run := [])
        for line in printed:
            if b"/dropped/de/telemetry" in line and line.endswith(b"\n"):
                rms_g = json.loads(line)["payload"]["acc_rms_g"]
                gain = int(np.abs(self._levels_g - rms_g).argmin()) % GAINS
                latest += (gain - latest + GAINS // 2) % GAINS - GAINS // 2
                run.append(latest)

    def judge(self, stored: list[dict], receipts: int) -> list[Figure]:
        judged = [number for run in self._runs for number in run]
        own = [e for e in stored if (e["machine"], e["kind"]) == ("dropped", "machine")]
        unmatched = abs(sum(e["event"] == "raised" for e in own) - self.count // len(self._life))
        unheard = len(set(range(self.count)) - set(judged))  # stored, and killed before it was said
        disordered = sum(run != sorted(run) for run in self._runs)
        return [
            Figure("folder: files", self.count),
            Figure("folder: files skipped", self.count - receipts, at_most=0),
            Figure("folder: telemetry lost in a kill", unheard, at_most=len(self._runs) - 1),
            Figure("folder: files judged twice", len(judged) - len(set(judged)), at_most=0),
            Figure("folder: runs out of order", disordered, at_most=0),
            Figure("folder: faults without their one alarm", unmatched, at_most=0),
        ]
