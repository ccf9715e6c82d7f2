"""The protocols that need time: a run to failure, and simulated duty. Both go through the
pipeline and the alarm logic, as `judder run` does."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from judder.core.dsp.signal import Floats, Signal
from judder.core.model.file import Model
from judder.core.simulator import Simulator, random_fault, random_machine
from judder.core.simulator.machine import reassembled
from judder.edge.alarms.tracker import AlarmEvent, AlarmTracker, Event, Kind
from judder.edge.analysis.pipeline import Pipeline
from judder.edge.analysis.readings import Condition, Controller
from judder.edge.config.machine import Limits, MachineConfig, PointConfig, SpeedRange, Topic
from judder.edge.sources.base import Block
from judder.trainer.field.contenders import BAND_RISE_DB, bands_db
from judder.trainer.field.plan import Life

_DUTY_RATE_HZ = 6400.0
_DUTY_LEARN_S = 240.0
_DUTY_SEED = 77  # the built-in model's machines come from other seeds
_STEP_S = 2.0
_WEAR_S, _WEAR_DB = 1200.0, 36.0
# Level alarms are true alarms, and a random machine may earn one: these runs are about the rest.
_NO_LEVEL_LIMITS = Limits(zones=(1e3, 1e3, 1e3))


class _Monitor:
    def __init__(self, machine: MachineConfig, model: Model) -> None:
        self._tracker = AlarmTracker(machine.alarm)
        self.pipeline = Pipeline(machine, model)
        self.pipeline.may_doze = True
        self.events: list[AlarmEvent] = []
        self.judged_s = 0.0

    def feed(self, block: Block) -> None:
        for readings in filter(None, self.pipeline.feed("source", block)):
            self.events += self._tracker.observe(readings)
            self.pipeline.alarm_open = self._tracker.machine_alarm_open
            self.judged_s = readings[0].analysed_s


def run_to_failure(life: Life, folder: Path, model: Model) -> dict[str, tuple[str, str]]:
    """The first snapshot, counted from 0, at which each thing happens: judder's and band rise's."""
    with np.load(folder / life.path) as archive:
        snapshots = (archive[life.array] * life.g_per_unit).astype(np.float32)
    point = PointConfig(source="source", orders=life.orders)
    monitor = _Monitor(
        MachineConfig(points={"p": point}, rpm=life.rpm, learn_s=life.learn_s), model
    )
    for i, snapshot in enumerate(snapshots):
        monitor.feed(Block(snapshot[None], life.rate_hz, i * life.every_s, last=True))

    bands = np.array([bands_db(Signal(s[None], life.rate_hz), life.rate_hz) for s in snapshots])
    learned = round(life.learn_s * life.rate_hz / snapshots.shape[1])
    risen = (bands - bands[:learned].mean(axis=0)).max(axis=1) >= BAND_RISE_DB
    plain = np.flatnonzero(np.convolve(risen, np.ones(3))[: len(risen)] == 3)
    plain_at = str(plain[0]) if len(plain) else "never"

    def first(events: list[AlarmEvent]) -> str:
        return str(int(events[0].t_s // life.every_s)) if events else "never"

    events = monitor.events
    named = [e for e in events if e.alarm.diagnosis != "unknown"]
    names = ", ".join(dict.fromkeys(e.alarm.diagnosis for e in named))
    return {
        "first event of any kind": (first(events), plain_at),
        "severity alarm": (
            first([e for e in events if e.alarm.severity == Condition.ALARM]),
            plain_at,
        ),
        "first name": (f"{first(named)} {names}", "never"),
        "first cleared": (first([e for e in events if e.event == Event.CLEARED]), ""),
    }


@dataclass(frozen=True)
class Shift:
    """What came of one simulated machine."""

    hours: float
    judged_hours: float
    false_alarms: list[AlarmEvent]
    wear: str
    wear_alarm: AlarmEvent | None
    wear_named: bool


def simulated_duty(number: int, hours: float, model: Model) -> Shift:
    """A healthy machine that starts, stops, changes speed and is knocked, and then slowly wears.

    By turns, its speed is fixed, comes from a controller, is searched for, or is not given.
    """
    rng = np.random.default_rng([_DUTY_SEED, number])
    machine = random_machine(rng, _DUTY_RATE_HZ)
    ways = (
        machine.rpm,
        Topic(topic="rpm"),
        SpeedRange(min=0.7 * machine.rpm, max=1.1 * machine.rpm),
        None,
    )
    way = ways[number % len(ways)]
    speeds = machine.rpm * np.array([1.0] if way is machine.rpm else [1.0, 0.87, 0.75])
    config = MachineConfig(
        points={"p": PointConfig(source="source", orders=machine.orders)},
        rpm=way,
        learn_s=_DUTY_LEARN_S,
        limits=_NO_LEVEL_LIMITS,
    )
    monitor, simulator = _Monitor(config, model), Simulator(machine, _DUTY_RATE_HZ, number)

    def feed(samples: Floats, rpm: float) -> None:
        monitor.pipeline.controller = Controller(rpm=rpm)
        monitor.feed(Block(samples[None], _DUTY_RATE_HZ, 0.0))

    for rpm, to_rpm in _schedule(rng, speeds, hours * 3600):
        if rpm == to_rpm == 0:  # each start finds the machine a little different
            simulator.machine = reassembled(machine, rng, 0.2)
        knocks_s = [rng.uniform(0, _STEP_S)] if rng.random() < _STEP_S / 120 else []
        feed(simulator.run(_STEP_S, rpm, to_rpm, knocks_s=knocks_s), to_rpm)
    false_alarms = [e for e in monitor.events if e.event == Event.RAISED]
    judged_s, monitor.events = monitor.judged_s, []

    fault = random_fault(rng, machine, ("outer_race", "inner_race", "unbalance")[number % 3], 0.7)
    for worn_db in np.linspace(-_WEAR_DB, 0, int(_WEAR_S / _STEP_S)):
        feed(
            simulator.run(_STEP_S, machine.rpm, fault=fault, strength=10 ** (worn_db / 20)),
            machine.rpm,
        )
        if any(e.alarm.diagnosis == fault.label for e in monitor.events):
            break
    worn = [e for e in monitor.events if e.alarm.kind == Kind.MACHINE and e.event != Event.CLEARED]
    raised = next((e for e in worn if e.event == Event.RAISED), None)
    named = any(e.alarm.diagnosis == fault.label for e in worn)
    return Shift(hours, judged_s / 3600, false_alarms, fault.label, raised, named)


def _schedule(
    rng: np.random.Generator, speeds: Floats, seconds: float
) -> Iterator[tuple[float, float]]:
    """The speed at both ends of each step, from a standstill, and back to full speed at the end."""
    times, rpms = [0.0, 10.0], [0.0, 0.0]
    while times[-1] < seconds:
        stop = rpms[-1] > 0 and rng.random() < 0.4
        target = 0.0 if stop else float(rng.choice(speeds))
        times.append(times[-1] + rng.uniform(3, 60))
        times.append(times[-1] + (rng.uniform(30, 400) if stop else rng.uniform(60, 500)))
        rpms += [target, target]
    path = np.interp(np.arange(0, seconds + _STEP_S, _STEP_S), times, rpms)
    yield from pairwise(path)
    yield from pairwise(np.linspace(path[-1], speeds[0], 10))
