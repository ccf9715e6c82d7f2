"""Each point's past spectra: one a minute at first, and one a day in the end.

A spectrum is stored once, under the longest step that it is the first of. Thinning then only has
to keep the newest so many of each step.
"""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum, decibels
from judder.edge.store.database import Database
from judder.edge.store.trends import DAY_S, floor

Kind = Literal["velocity", "envelope", "acceleration"]
KINDS: tuple[Kind, ...] = ("velocity", "envelope", "acceleration")

KEPT_SPECTRA = {60: 120, 600: 240, 3600: 552, 21_600: 270}  # 2 hours, and 2, 27 and 90 days
_STEPS_S = (*KEPT_SPECTRA, DAY_S)
_VELOCITY_TO_HZ, _VELOCITY_ORDERS = 1000.0, 12.5  # the usual top, and past where looseness ends
_ACCELERATION_LINES = 800  # few enough that two noisy spectra can be told apart
_MOST_LINES: dict[Kind, int] = {"velocity": 2048, "envelope": 1024, "acceleration": 1024}
_STEP_DB = 0.4  # a byte then spans 100 dB
_OF_POINT = "machine = ? AND point = ? AND kind = ?"


@dataclass(frozen=True, eq=False)
class Curve:
    """A spectrum as it is plotted."""

    db: Floats
    """(lines,) from 0 Hz: over 1 mm/s, over the envelope's floor, or over 1 g."""
    line_hz: float

    @property
    def hz(self) -> Floats:
        return np.arange(len(self.db)) * self.line_hz

    @classmethod
    def velocity(cls, spectrum: Spectrum, rpm: float | None) -> Self:
        top_hz = max(_VELOCITY_TO_HZ, _VELOCITY_ORDERS * (rpm or 0) / 60)
        power = spectrum.velocity_power(min(top_hz, spectrum.top_hz))
        # The window spreads a tone over three bins, and their sum is its mean square.
        return cls(decibels(np.convolve(power, np.ones(3))[1:-1]), spectrum.bin_hz)

    @classmethod
    def envelope(cls, ratio: Floats, bin_hz: float) -> Self:
        return cls(decibels(np.maximum(ratio, 1)), bin_hz)

    @classmethod
    def acceleration(cls, spectrum: Spectrum, line_hz: float | None = None) -> Self:
        line_hz = line_hz or spectrum.top_hz / _ACCELERATION_LINES
        hz = np.arange(round(spectrum.top_hz / line_hz)) * line_hz
        return cls(decibels(spectrum.power_between(hz - line_hz / 2, hz + line_hz / 2)), line_hz)

    def coarser(self, line_hz: float, lines: int) -> "Curve":
        """On another grid, losing no peak. Past its own top it reads its lowest level."""
        db = np.interp(np.arange(lines) * line_hz, self.hz, self.db, right=self.db.min())
        nearest = np.rint(self.hz / line_hz).astype(int)
        np.maximum.at(db, nearest[nearest < lines], self.db[nearest < lines].astype(float))
        return Curve(db, line_hz)


@dataclass(frozen=True, eq=False)
class Past:
    ts: int
    rpm: float | None
    curve: Curve


class Spectra:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._taken_ms: dict[tuple[str, str], int] = {}
        self._unsaved: list[tuple[str, str, Kind, Past]] = []

    def add(
        self,
        machine: str,
        point: str,
        ts: int,
        rpm: float | None,
        curves: Callable[[], Mapping[Kind, Curve]],
    ) -> None:
        """`curves` is called only if a spectrum is due. That is held in memory until `flush`."""
        minute_ms = floor(ts, _STEPS_S[0])
        if self._taken_ms.get((machine, point)) != minute_ms:
            self._taken_ms[machine, point] = minute_ms
            taken = [(machine, point, k, Past(ts, rpm, c)) for k, c in curves().items()]
            with self._lock:
                self._unsaved += taken

    def flush(self, discard: bool = False) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, []
        if unsaved and not discard:
            with self._db.transaction():
                for machine, point, kind, past in unsaved:
                    self._save(machine, point, kind, past)

    def thin(self, days: int) -> None:
        for key in self._db.run("SELECT DISTINCT machine, point, kind FROM spectra"):
            for step_s, keep in {**KEPT_SPECTRA, DAY_S: days}.items():
                self._db.run(
                    "DELETE FROM spectra WHERE rowid IN (SELECT rowid FROM spectra "
                    f"WHERE {_OF_POINT} AND step_s = ? ORDER BY ts DESC LIMIT -1 OFFSET ?)",
                    *(*key, step_s, keep),
                )

    def used_bytes(self) -> int:
        """At most. Like `make_room` it reads only the index, since the table may be gigabytes."""
        counts = self._db.run("SELECT kind, count(*) FROM spectra GROUP BY kind")
        return sum(_MOST_LINES.get(kind, 0) * count for kind, count in counts)

    def make_room(self, needed_bytes: float) -> int:
        """Drop the oldest of the finest step, and so on up. Returns about the bytes freed."""
        freed, dropped = 0, []
        sql = "SELECT rowid, kind FROM spectra ORDER BY step_s, ts LIMIT ?"
        for row, kind in self._db.run(sql, int(needed_bytes // min(_MOST_LINES.values())) + 1):
            if freed < needed_bytes:
                freed += _MOST_LINES.get(kind, 0)
                dropped.append((row,))
        if dropped:
            self._db.run_many("DELETE FROM spectra WHERE rowid = ?", dropped)
        return freed

    def read(
        self, machine: str, point: str, kind: Kind, from_ms: int, to_ms: int, most: int
    ) -> list[Past]:
        """Oldest first, with the first and the last. Of over `most`, some spread evenly in time."""
        where = f"FROM spectra WHERE {_OF_POINT} AND ts"
        key = machine, point, kind
        rows = self._db.run(f"SELECT ts {where} BETWEEN ? AND ? ORDER BY ts", *key, from_ms, to_ms)
        times = np.array([row["ts"] for row in rows], np.int64)
        if len(times) > most:
            times = np.unique(times[times.searchsorted(np.linspace(times[0], times[-1], most))])
        return [
            Past(ts, row["rpm"], Curve(_unpacked(row["levels"], row["top_db"]), row["line_hz"]))
            for ts in times.tolist()
            for row in self._db.run(f"SELECT * {where} = ? LIMIT 1", *key, ts)
        ]

    def _save(self, machine: str, point: str, kind: Kind, past: Past) -> None:
        sql = f"SELECT max(ts) FROM spectra WHERE {_OF_POINT} AND ts <= ?"
        before_ms = self._db.value(sql, machine, point, kind, past.ts)
        opened = [s for s in _STEPS_S if before_ms is None or before_ms < floor(past.ts, s)]
        curve = past.curve
        if not opened or len(curve.db) < 2:
            return
        if (factor := -(-len(curve.db) // _MOST_LINES[kind])) > 1:
            curve = curve.coarser(factor * curve.line_hz, len(curve.db) // factor)
        top_db = float(curve.db.max())
        below = np.minimum(np.rint((top_db - curve.db) / _STEP_DB), 255)
        self._db.insert(
            "spectra",
            machine=machine,
            point=point,
            kind=kind,
            ts=past.ts,
            step_s=max(opened),
            rpm=past.rpm,
            line_hz=curve.line_hz,
            top_db=top_db,
            levels=below.astype(np.uint8).tobytes(),
        )


def _unpacked(levels: bytes, top_db: float) -> Floats:
    return np.asarray(top_db - _STEP_DB * np.frombuffer(levels, np.uint8))
