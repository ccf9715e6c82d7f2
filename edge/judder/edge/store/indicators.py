"""Each component's indicators over time, in dB over the baseline, at the resolutions of `trends`.

A point has dozens, so all of one step share a row.
"""

import threading
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.store.database import Database
from judder.edge.store.trends import DAY_S, KEPT_STEPS, MOST_STEPS, STEPS_S, choose_step, floor

Name = tuple[str, str]
"""A component, and one of its indicators."""
HEADROOM = "headroom"
"""In place of an indicator: the dB that a fault lacks to be urgent, as the forecast sees them."""

_CELL = np.dtype([("name", "<u2"), ("frames", "<u2"), ("db", "<f4")])
_MOST_FRAMES = np.iinfo(np.uint16).max  # more than a day has
_OF_STEP = "machine = ? AND point = ? AND step_s = ?"


@dataclass(frozen=True, eq=False)
class IndicatorTrend:
    step_s: int
    ts: Floats
    """(n,): where each step starts, in Unix milliseconds."""
    db: dict[Name, Floats]
    """(n,) means; NaN where a step lacks that indicator."""


class Indicators:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._unsaved: dict[tuple[str, str, int], list[Mapping[Name, float]]] = defaultdict(list)

    def add(self, machine: str, point: str, ts: int, db: Mapping[Name, float]) -> None:
        """Held in memory until `flush`."""
        with self._lock:
            self._unsaved[machine, point, floor(ts, STEPS_S[0])].append(db)

    def flush(self, discard: bool = False) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, defaultdict(list)
        if discard or not unsaved:
            return
        with self._db.transaction():
            numbers = self._numbers({name for fs in unsaved.values() for f in fs for name in f})
            steps = defaultdict(list)
            for (machine, point, ts), frames in unsaved.items():
                cells = [(numbers[name], 1, db) for frame in frames for name, db in frame.items()]
                for step_s in STEPS_S:
                    steps[machine, point, step_s, floor(ts, step_s)].append(np.array(cells, _CELL))
            for key, parts in steps.items():
                self._merge(key, parts)

    def thin(self, days: int) -> None:
        for machine, point in self._db.run("SELECT DISTINCT machine, point FROM indicators"):
            for step_s, keep in {**KEPT_STEPS, DAY_S: days}.items():
                self._db.run(
                    "DELETE FROM indicators WHERE rowid IN (SELECT rowid FROM indicators "
                    f"WHERE {_OF_STEP} ORDER BY ts DESC LIMIT -1 OFFSET ?)",
                    *(machine, point, step_s, keep),
                )

    def read(
        self, machine: str, point: str, from_ms: int, to_ms: int, max_steps: int = MOST_STEPS
    ) -> IndicatorTrend:
        first = f"SELECT min(ts) FROM indicators WHERE {_OF_STEP}"
        step_s = choose_step(
            lambda step_s: self._db.value(first, machine, point, step_s), from_ms, to_ms, max_steps
        )
        rows = self._db.run(
            f"SELECT ts, cells FROM indicators WHERE {_OF_STEP} AND ts BETWEEN ? AND ? ORDER BY ts",
            *(machine, point, step_s, floor(from_ms, step_s), to_ms),
        )
        cells = np.frombuffer(b"".join(row["cells"] for row in rows), _CELL)
        step = np.repeat(np.arange(len(rows)), [len(r["cells"]) // _CELL.itemsize for r in rows])
        numbers, series = np.unique(cells["name"], return_inverse=True)
        table = np.full((len(numbers), len(rows)), np.nan)
        table[series, step] = cells["db"]
        names = {number: name for name, number in self._numbers(set()).items()}
        found = {names[int(number)]: db for number, db in zip(numbers, table, strict=True)}
        return IndicatorTrend(step_s, np.array([row["ts"] for row in rows], float), found)

    def _numbers(self, wanted: set[Name]) -> dict[Name, int]:
        rows = self._db.run("SELECT * FROM indicator_names")
        numbers = {(row["component"], row["name"]): row["n"] for row in rows}
        for component, name in sorted(wanted - numbers.keys()):
            number = self._db.insert("indicator_names", component=component, name=name)
            numbers[component, name] = number
        return numbers

    def _merge(self, key: tuple[str, str, int, int], parts: list[np.ndarray]) -> None:
        old = self._db.value(f"SELECT cells FROM indicators WHERE {_OF_STEP} AND ts = ?", *key)
        cells = np.concatenate([np.frombuffer(old or b"", _CELL), *parts])
        frames = np.bincount(cells["name"], cells["frames"])
        totals = np.bincount(cells["name"], cells["frames"] * cells["db"].astype(float))
        [held] = frames.nonzero()
        merged = np.empty(len(held), _CELL)
        merged["name"], merged["db"] = held, totals[held] / frames[held]
        merged["frames"] = np.minimum(frames[held], _MOST_FRAMES)
        self._db.run(
            "INSERT INTO indicators VALUES (?1, ?2, ?3, ?4, ?5) "
            "ON CONFLICT (machine, point, step_s, ts) DO UPDATE SET cells = ?5",
            *key,
            merged.tobytes(),
        )
