"""The time until `urgent`, through the real pipeline and alarms: on simulated wear, and on bearings
that were run to failure, beside a straight line through RMS."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure
from judder.edge.alarms.forecast import Forecast
from judder.edge.analysis.findings import Priority
from judder.edge.config.machine import MachineConfig
from judder.edge.sources.base import Block
from tests.wear import FAN, HOUR_S, PUMP, ShiftWear, Wear, random_wear, watch

WEARING, STEADY, HEALTHY = 24, 6, 2
FIRST_SEED = 2000  # the forecast was designed on lower seeds
RIVAL_WINDOWS = (1.0, 0.5, 0.25, 0.1)  # shares of the time since the alarm; it gets its best
FEMTO_RPM = {"1": 1800, "2": 1650, "3": 1500}


@dataclass
class Life:
    """The steady frames from the first alarm until it is urgent."""

    hours: list[float] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)
    rms_g: list[float] = field(default_factory=list)
    announced: list[int] = field(default_factory=list)
    """The frames that sent an event."""
    urgent_h: float | None = None
    urgent_rms_g: float = 0.0

    @property
    def estimated(self) -> list[int]:
        return [i for i, forecast in enumerate(self.forecasts) if forecast.urgent_in_h >= 0]

    def left_h(self, i: int) -> float:
        return self.urgent_h - self.hours[i]

    def error(self, i: int) -> float:
        return abs(self.forecasts[i].urgent_in_h / self.left_h(i) - 1)

    def covered(self, i: int) -> bool:
        low_h, high_h = self.forecasts[i].urgent_in_low_h, self.forecasts[i].urgent_in_high_h
        return low_h - 1e-6 <= self.left_h(i) <= high_h + 1e-6

    def rival_error(self, i: int, window: float) -> float:
        """The line is told the very RMS at which the alarm will be urgent."""
        first = max(min(round((1 - window) * i), i - 2), 0)
        hours = np.array(self.hours[first : i + 1]) - self.hours[i]
        slope, now_g = np.polyfit(hours, self.rms_g[first : i + 1], 1)
        left_h = max(self.urgent_rms_g - now_g, 0) / slope if slope > 0 else np.inf
        return abs(left_h / self.left_h(i) - 1)


def live(machine: dict[str, object], blocks: Iterable[Block]) -> Life:
    life = Life()
    for reading, events, alarms in watch(MachineConfig.model_validate(machine), blocks):
        if alarms and alarms[0].priority == Priority.URGENT:
            life.urgent_h, life.urgent_rms_g = reading.t_s / HOUR_S, reading.levels.acc_rms_g
            break
        if alarms and reading.steady:
            life.announced += [len(life.hours)] * bool(events)
            life.hours.append(reading.t_s / HOUR_S)
            life.forecasts.append(alarms[0].forecast)
            life.rms_g.append(reading.levels.acc_rms_g)
    return life


def run() -> Iterator[Figure]:
    for name, machine, wear in (("pumps", PUMP, random_wear), ("fans", FAN, ShiftWear)):
        for figure in simulated(machine, wear):
            yield replace(figure, name=f"{name}: {figure.name}")
    if data := os.environ.get("JUDDER_DATA"):
        yield from real(Path(data))


def simulated(
    machine: dict[str, object], wear: Callable[..., Wear | ShiftWear]
) -> Iterator[Figure]:
    rates = enumerate(np.geomspace(1, 15, WEARING), FIRST_SEED)
    lives = [live(machine, wear(seed, rate).snapshots()) for seed, rate in rates]
    told = [life for life in lives if life.urgent_h and life.estimated]
    yield Figure(f"of {WEARING} wearing machines, those with an estimate", len(told))
    shares = [len(life.estimated) / len(life.hours) for life in told]
    yield Figure("frames of their alarms that have one", 100 * np.mean(shares), "%")
    covered = [np.mean([life.covered(i) for i in life.estimated]) for life in told]
    yield Figure("the truth is in the interval", 100 * np.mean(covered), "%", 70, 90)
    errors = [np.median([life.error(i) for i in life.estimated]) for life in told]
    yield Figure("median error", 100 * np.median(errors), "%")
    rival = min(
        np.median([np.median([life.rival_error(i, w) for i in life.estimated]) for life in told])
        for w in RIVAL_WINDOWS
    )
    yield Figure("median error of a line through RMS", 100 * rival, "%")
    lasts = {
        "the last estimate": [life.error(life.estimated[-1]) for life in told],
        "the last that an event carried": [
            life.error(max(sent))
            for life in told
            if (sent := {*life.announced} & {*life.estimated})
        ],
    }
    for name, errors in lasts.items():
        yield Figure(f"{name}: median error", 100 * np.median(errors), "%", at_most=33.3)
        yield Figure(f"{name}: within a third, of {len(errors)}", sum(e <= 1 / 3 for e in errors))
    still = [wear(FIRST_SEED + seed, 0, seed < STEADY) for seed in range(STEADY + HEALTHY)]
    wrong = sum(bool(live(machine, one.snapshots()).estimated) for one in still)
    name = f"of {STEADY} faults that do not grow and {HEALTHY} healthy machines, with an estimate"
    yield Figure(name, wrong, at_most=0)


def real(data: Path) -> Iterator[Figure]:
    records = np.load(data / "ims/test2_bearing1.npz")["milli_g"] / 1000
    ims = {"orders": [7.092, 8.908, 4.197, 0.4433]}
    yield from _bearing("IMS", records, 20_480, 600, 2000, ims)
    femto = {"geometry": {"rollers": 13, "roller_mm": 3.5, "pitch_mm": 25.6}}
    for path in sorted((data / "femto").glob("bearing*.npz")):
        records = np.load(path)["centi_g"][:, :, 0] / 100
        rpm = FEMTO_RPM[path.stem.removeprefix("bearing")[0]]
        yield from _bearing(f"FEMTO {path.stem}", records, 25_600, 10, rpm, femto)


def _bearing(
    name: str, records: np.ndarray, rate_hz: float, every_s: float, rpm: int, bearing: dict
) -> Iterator[Figure]:
    """It learns from its first 100 records."""
    machine = {"rpm": rpm, "learn_s": records[:100].size / rate_hz}
    machine["points"] = {"de": {"source": "s", **bearing}}
    blocks = (
        Block(record[None].astype(np.float32), rate_hz, i * every_s, last=True)
        for i, record in enumerate(records)
    )
    life = live(machine, blocks)
    if life.urgent_h is None or not life.hours:
        how = "never urgent" if life.urgent_h is None else "urgent at once"
        yield Figure(f"{name}, {how}: estimates", len(life.estimated))
        return
    yield Figure(f"{name}: from the alarm to urgent", life.left_h(0), "h")
    yield Figure(f"{name}: of {len(life.hours)} frames, with an estimate", len(life.estimated))
    if told := life.estimated:
        yield Figure(f"{name}: in the interval", 100 * np.mean([*map(life.covered, told)]), "%")
        yield Figure(f"{name}: median error", 100 * np.median([*map(life.error, told)]), "%")
        yield Figure(f"{name}: error of the last", 100 * life.error(told[-1]), "%")
    if frames := told or range(2, len(life.hours)):
        rival = min(np.median([life.rival_error(i, w) for i in frames]) for w in RIVAL_WINDOWS)
        yield Figure(f"{name}: median error of a line through RMS", 100 * rival, "%")
