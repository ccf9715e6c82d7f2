"""The time until `urgent`, through `judder run` on default settings: on simulated wear, and on
bearings that were run to failure, beside a straight line through RMS."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from subprocess import PIPE

import numpy as np

from benchmarks.harness import Figure
from judder.edge.alarms.forecast import Forecast
from judder.edge.sources.base import Block
from tests.plant import JUDDER, Plant
from tests.wear import DAY_S, FAN, HOUR_S, PUMP, ShiftWear, Wear, random_wear

WEARING, STEADY, HEALTHY = 24, 6, 2
FIRST_SEED = 4000  # the forecast was designed on lower seeds
FIRST_DATE_S, FILES_AHEAD = 1_600_000_000, 200
ROUNDING_H = 1e-3
RIVAL_WINDOWS = (1.0, 0.5, 0.25, 0.1)  # shares of the time since the alarm; it gets its best
FEMTO_RPM = {"1": 1800, "2": 1650, "3": 1500}


@dataclass
class Life:
    """What `state` says after each snapshot, from the first alarm until it is urgent."""

    hours: list[float] = field(default_factory=list)
    forecasts: list[Forecast] = field(default_factory=list)
    rms_g: list[float] = field(default_factory=list)
    """NaN unless it runs steadily."""
    announced: list[int] = field(default_factory=list)
    """The frames that sent an event."""
    urgent_h: float | None = None
    urgent_rms_g: float = 0.0

    def add(self, frame: dict, state: dict) -> None:
        self.announced += [len(self.hours)] * frame["announced"]
        self.hours.append(frame["t_s"] / HOUR_S)
        self.forecasts.append(Forecast(*(state[key.name] for key in fields(Forecast))))
        running = frame["op_state"] in ("steady", "unlearned")
        self.rms_g.append(frame["acc_rms_g"] if running else np.nan)

    @property
    def estimated(self) -> list[int]:
        return [i for i, forecast in enumerate(self.forecasts) if forecast.urgent_in_h >= 0]

    def left_h(self, i: int) -> float:
        return self.urgent_h - self.hours[i]

    def error(self, i: int) -> float:
        return abs(self.forecasts[i].urgent_in_h / self.left_h(i) - 1)

    def covered(self, i: int) -> bool:
        low_h, high_h = self.forecasts[i].urgent_in_low_h, self.forecasts[i].urgent_in_high_h
        return low_h - ROUNDING_H <= self.left_h(i) <= high_h + ROUNDING_H

    def rival_error(self, i: int, window: float) -> float:
        """The line is told the very RMS at which the alarm will be urgent."""
        ran = np.flatnonzero(np.isfinite(self.rms_g[: i + 1]))
        ran = ran[-max(round(window * len(ran)), 3) :]
        hours = np.take(self.hours, ran) - self.hours[i]
        slope, now_g = np.polyfit(hours, np.take(self.rms_g, ran), 1)
        left_h = max(self.urgent_rms_g - now_g, 0) / slope if slope > 0 else np.inf
        return abs(left_h / self.left_h(i) - 1)


def live(machine: dict[str, object], blocks: Iterable[Block]) -> Life:
    """A snapshot's events come before its telemetry, and its state after."""
    life, state, frame, event = Life(), {}, {}, {}
    with closing(_printed(machine, blocks)) as printed:
        for topic, message in printed:
            if topic == "state":
                state = message
            elif topic == "alarm" and message["kind"] == "machine":
                event = message
            elif topic == "telemetry":
                if state["alarm_id"]:
                    life.add(frame, state)
                frame = message | {"announced": bool(event)}
                if event.get("priority") == "urgent":
                    life.urgent_h, life.urgent_rms_g = frame["t_s"] / HOUR_S, frame["acc_rms_g"]
                    break
                event = {}
    return life


def _printed(machine: dict[str, object], blocks: Iterable[Block]) -> Iterator[tuple[str, dict]]:
    """What `judder run` says, as each block comes into its folder as a file of the block's date."""
    with tempfile.TemporaryDirectory() as folder:
        plant, source = Plant(folder), {"type": "folder", "path": "in"}
        plant.configure(sources={"s": source}, machines={"m": machine})
        (plant.folder / "in").mkdir()

        def drop(block: Block) -> int:
            name = plant.wav(f"in/{block.start_s:.0f}.wav", block.samples, rate_hz=block.rate_hz)
            os.utime(plant.folder / name, (FIRST_DATE_S + block.start_s,) * 2)
            return 1

        drops = map(drop, blocks)
        waiting = sum(islice(drops, FILES_AHEAD))
        command = [*JUDDER, "run", "--print", "-c", plant.path]
        with subprocess.Popen(command, stdout=PIPE, stderr=subprocess.DEVNULL) as daemon:
            try:
                for line in map(json.loads, daemon.stdout):
                    yield (topic := line["topic"].rpartition("/")[2]), line["payload"]
                    if topic == "telemetry" and not (waiting := waiting - 1 + next(drops, 0)):
                        return
            finally:
                daemon.kill()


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
    """One that lasts under a day learns from its first 100 records."""
    machine = {"rpm": rpm, "points": {"de": {"source": "s", **bearing}}}
    if len(records) * every_s < DAY_S:
        machine["learn_s"] = records[:100].size / rate_hz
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
