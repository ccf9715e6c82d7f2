"""Levels over time, kept at four resolutions: the coarser, the longer.

Each keeps a number of steps and not a span of time, so that a jump of the clock erases nothing.
"""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.edge.analysis.readings import Reading
from judder.edge.store.database import Database

DAY_S = 86_400
KEPT_STEPS = {10: 2160, 300: 2016, 3600: 2160}  # 6 hours, 7 days and 90 days of running
STEPS_S = (*KEPT_STEPS, DAY_S)
MOST_STEPS = 2200  # of a trend that is read: all that a resolution keeps
MEANS = ("acc_rms_g", "vel_rms_mm_s", "kurtosis", "anomaly_score")
PEAKS = ("rpm", "acc_peak_g", "vel_max_mm_s")

_MERGE = (
    f"INSERT INTO trends VALUES ({', '.join('?' * (5 + len(MEANS) + len(PEAKS)))}) "
    "ON CONFLICT (step_s, ts, machine, point) DO UPDATE SET frames = frames + excluded.frames, "
    + ", ".join(
        [f"{name} = {name} + excluded.{name}" for name in MEANS]
        + [f"{name} = max({name}, excluded.{name})" for name in PEAKS]
    )
)


@dataclass(frozen=True, eq=False)
class Trend:
    """One point's levels while its machine ran. Steps with no such frame are left out."""

    step_s: int
    ts: Floats
    """(n,): where each step starts, in Unix milliseconds."""
    values: dict[str, Floats]
    """(n,) for each of MEANS and PEAKS."""


class Trends:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._unsaved: dict[tuple[int, str, str], list[tuple[float, ...]]] = defaultdict(list)

    def add(self, machine: str, reading: Reading, ts: int) -> None:
        """Held in memory until `flush`."""
        levels, verdict = reading.levels, reading.verdict
        means = (levels.acc_rms_g, levels.vel_rms_mm_s, levels.kurtosis, verdict.anomaly_score)
        row = (*means, reading.rpm or 0.0, levels.acc_peak_g, levels.vel_rms_mm_s)
        with self._lock:
            self._unsaved[floor(ts, STEPS_S[0]), machine, reading.point].append(row)

    def flush(self, discard: bool = False) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, defaultdict(list)
        if discard or not unsaved:
            return
        rows = []
        for (ts, machine, point), frames in unsaved.items():
            columns = list(zip(*frames, strict=True))
            merged = (*map(sum, columns[: len(MEANS)]), *map(max, columns[len(MEANS) :]))
            rows += [
                (step_s, floor(ts, step_s), machine, point, len(frames), *map(float, merged))
                for step_s in STEPS_S
            ]
        self._db.run_many(_MERGE, rows)

    def thin(self, days: int) -> None:
        for step_s, keep in {**KEPT_STEPS, DAY_S: days}.items():
            # Not DISTINCT: in a subquery, SQLite 3.40 gives a row even past the OFFSET.
            self._db.run(
                "DELETE FROM trends WHERE step_s = ?1 AND ts <= (SELECT ts FROM trends "
                "WHERE step_s = ?1 GROUP BY ts ORDER BY ts DESC LIMIT 1 OFFSET ?2)",
                step_s,
                keep,
            )

    def read(
        self, from_ms: int, to_ms: int, machine: str | None = None, max_steps: int = MOST_STEPS
    ) -> dict[tuple[str, str], Trend]:
        """By (machine, point), at the finest resolution that gives at most about `max_steps`."""
        first = (
            "SELECT ts FROM trends WHERE step_s = ?1 AND (?2 IS NULL OR machine = ?2) "
            "ORDER BY ts LIMIT 1"
        )
        step_s = choose_step(
            lambda step_s: self._db.value(first, step_s, machine),
            from_ms,
            to_ms,
            max_steps,
        )
        columns = [f"{name} / frames" for name in MEANS] + list(PEAKS)
        rows = self._db.run(
            f"SELECT machine, point, ts, {', '.join(columns)} FROM trends WHERE step_s = ?1 "
            "AND ts BETWEEN ?2 AND ?3 AND (?4 IS NULL OR machine = ?4) ORDER BY ts",
            step_s,
            floor(from_ms, step_s),
            to_ms,
            machine,
        )
        series = defaultdict(list)
        for row in rows:
            series[row[0], row[1]].append(row[2:])
        tables = {key: np.array(table, np.float64).T for key, table in series.items()}
        return {
            key: Trend(step_s, table[0], dict(zip(MEANS + PEAKS, table[1:], strict=True)))
            for key, table in tables.items()
        }


def choose_step(
    first_ms: Callable[[int], int | None], from_ms: int, to_ms: int, max_steps: int
) -> int:
    """The finest step that reaches back far enough, given where the data of each step starts.

    The span is first narrowed to the data there is, so a new machine shows detail at once.
    """
    chosen_s, start_ms = DAY_S, first_ms(DAY_S)
    for step_s in reversed(KEPT_STEPS):
        finer_ms = first_ms(step_s)
        if finer_ms is None or floor(finer_ms, chosen_s) > max(from_ms, start_ms or 0):
            break
        if to_ms - max(from_ms, finer_ms) > 1000 * step_s * max_steps:
            break
        chosen_s, start_ms = step_s, finer_ms
    return chosen_s


def floor(ts: int, step_s: int) -> int:
    return ts - ts % (step_s * 1000)
