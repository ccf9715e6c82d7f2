"""Simulated duty: a healthy machine's working day, which must raise no alarm, and then its wear."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.signal import iirpeak, lfilter

from judder.core.dsp.levels import measure_levels
from judder.core.dsp.signal import Floats
from judder.core.dsp.spectra import Spectrum
from judder.core.model.file import Model
from judder.core.simulator import Machine, Simulator, random_fault, random_machine
from judder.core.simulator.machine import Sensor, reassembled
from judder.core.simulator.parts import gain
from judder.edge.alarms.alarm import AlarmEvent, Event, Kind
from judder.edge.analysis.readings import Controller
from judder.edge.config.machine import MachineConfig, PointConfig, SpeedRange, Topic
from judder.edge.sources.base import Block
from judder.trainer.field.watcher import DEFAULT_LEARN_S, SOURCE, Watcher, sound_gain

RATE_HZ = 6400.0
_SEED = 77  # the built-in model's machines come from other seeds
_STEP_S = 2.0
_KNOCK_EVERY_S = 120.0
_WARMING_S, _COOLING_S, _COLD_DB = 600.0, 1200.0, 2.5
_LOADS, _LOAD_DB, _SLIP = (50.0, 75.0, 100.0), 2.5, 0.012  # from the lightest to the heaviest
_NEIGHBOUR_DB, _NEIGHBOUR_LOOP_S = (-25.0, -12.0), 26.0
_RESONANCE_Q, _RESONANCE_GAIN = 12.0, 3.0  # a line that crosses it rises by 12 dB
_FIRST_START_S = 90.0  # until then the hall is quiet: a neighbour might be learned as the machine
_WEAR_S, _WEAR_DB = 600.0, 36.0


@dataclass(frozen=True)
class Shift:
    """What came of one simulated machine."""

    hours: float
    judged_hours: float
    false_alarms: list[AlarmEvent]
    """Of the machine or of its instrument."""
    wear: str
    wear_alarm: AlarmEvent | None
    wear_named: bool


class Hall:
    """A machine that warms up, changes load and is knocked, beside one that comes and goes."""

    def __init__(self, machine: Machine, rng: np.random.Generator) -> None:
        self._step_g, self._rng = machine.sensor.step_g, rng
        self._machine = machine = replace(machine, sensor=replace(machine.sensor, step_g=0.0))
        self.simulator = Simulator(machine, RATE_HZ, int(rng.integers(2**31)))
        other = random_machine(rng, RATE_HZ)
        heard = Simulator(replace(other, sensor=Sensor(0.0)), RATE_HZ).run(
            _NEIGHBOUR_LOOP_S, other.rpm
        )
        own = self.simulator.run(_STEP_S, machine.rpm)
        size = min(_sizes(own) / _sizes(heard)) * gain(rng.uniform(*_NEIGHBOUR_DB))
        self._neighbour = np.split(heard * np.float32(size), int(_NEIGHBOUR_LOOP_S / _STEP_S))
        self._cold_db, self._cold_tilt = rng.uniform(-_COLD_DB, _COLD_DB), rng.uniform(-0.12, 0.12)
        self._cold, self._steps, self._neighbour_runs = 1.0, 0, False
        self.load, self.slip = float(rng.choice(_LOADS)), 1.0
        self._gain, self._ringing = 1.0, np.zeros(2)
        self._resonance: tuple[Floats, Floats] | None = None

    def mount(self, rpms: Floats, resonance_hz: float | None = None) -> None:
        """On a frame that may have a resonance, and is stiff enough for any of these speeds."""
        if resonance_hz:
            self._resonance = iirpeak(resonance_hz, _RESONANCE_Q, RATE_HZ)
        trial = Simulator(self._machine, RATE_HZ)
        slowest = 0.9 * min(rpms)  # the end of a range, which sets the band of the velocity
        records = ((self._rung(trial.run(2 * _STEP_S, rpm)), slowest) for rpm in rpms)
        self._gain = sound_gain(records, RATE_HZ)
        self._ringing = np.zeros(2)

    def step(self, rpm: float, to_rpm: float) -> Floats:
        rng, running = self._rng, to_rpm > 0
        if rpm > to_rpm == 0:  # each start finds the machine a little different
            self.simulator.machine = reassembled(self._machine, rng, 0.2)
        if rng.random() < _STEP_S / 400:
            self.load = float(rng.choice(_LOADS))
        self._neighbour_runs ^= (
            rng.random() < _STEP_S / 900 and self._steps * _STEP_S > _FIRST_START_S
        )
        self._cold += _STEP_S * (
            -self._cold / _WARMING_S if running else (1 - self._cold) / _COOLING_S
        )
        self._steps += 1
        heavy = (self.load - _LOADS[0]) / (_LOADS[-1] - _LOADS[0])
        knocks_s = [rng.uniform(0, _STEP_S)] if rng.random() < _STEP_S / _KNOCK_EVERY_S else []
        self.slip = slip = 1 - _SLIP * heavy
        samples = self.simulator.run(_STEP_S, rpm * slip, to_rpm * slip, knocks_s=knocks_s)
        if running:
            samples[1:] += np.float32(self._cold * self._cold_tilt) * np.diff(samples)
            samples *= np.float32(gain(self._cold * self._cold_db + _LOAD_DB * (heavy - 0.5)))
        samples += self._neighbour_runs * self._neighbour[self._steps % len(self._neighbour)]
        return self.converted(samples)

    def converted(self, samples: Floats) -> Floats:
        """The sensor's converter comes last, after all that the hall does to the sound."""
        samples, step_g = self._gain * self._rung(samples), self._gain * self._step_g
        return np.rint(samples / step_g) * step_g if step_g else samples

    def _rung(self, samples: Floats) -> Floats:
        if self._resonance is None:
            return samples
        rung, self._ringing = lfilter(*self._resonance, samples, zi=self._ringing)
        return np.asarray(samples + _RESONANCE_GAIN * rung)


def _sizes(samples: Floats) -> Floats:
    """In acceleration, in velocity, and in acceleration without the tones."""
    spectrum = Spectrum.of(samples, RATE_HZ)
    levels = measure_levels(samples, spectrum, None, (0, 0, 0))
    noise_g = np.sqrt(np.nansum(10 ** (spectrum.floor_db() / 10)))
    return np.array([levels.acc_rms_g, levels.vel_rms_mm_s, noise_g])


def simulated_duty(
    number: int, hours: float, model: Model, learn_s: float = DEFAULT_LEARN_S
) -> Shift:
    """By turns, the speed is fixed, comes from a controller with the load, is searched for, or is
    not given. The last three kinds move between three speeds."""
    rng = np.random.default_rng([_SEED, number])
    machine = random_machine(rng, RATE_HZ)
    search = SpeedRange(min=0.7 * machine.rpm, max=1.1 * machine.rpm)
    ways = (machine.rpm, Topic(topic="rpm"), search, None)
    way = ways[number % len(ways)]
    speeds = machine.rpm * np.array([1.0] if way is machine.rpm else [1.0, 0.87, 0.75])
    config = MachineConfig(
        points={"p": PointConfig(source=SOURCE, orders=machine.orders)},
        rpm=way,
        learn_s=learn_s,
    )
    watcher, hall = Watcher(config, model), Hall(machine, rng)
    hall.mount(speeds)

    def feed(samples: Floats, rpm: float) -> None:
        told = Controller(rpm, load=hall.load) if isinstance(way, Topic) else Controller()
        watcher.feed(Block(samples[None].astype(np.float32), RATE_HZ, 0.0), told)

    for rpm, to_rpm in _schedule(rng, speeds, hours * 3600):
        feed(hall.step(rpm, to_rpm), to_rpm)
    false_alarms = [e for e in watcher.events if e.event == Event.RAISED]
    judged_s, watcher.events = watcher.judged_s, []

    label = ("outer_race", "inner_race", "unbalance")[number // len(ways) % 3]
    fault = random_fault(rng, machine, label, 0.7)
    for worn_db in np.linspace(-_WEAR_DB, 0, int(_WEAR_S / _STEP_S)):
        wearing = hall.simulator.run(_STEP_S, machine.rpm, fault=fault, strength=gain(worn_db))
        feed(hall.converted(wearing), machine.rpm)
        if any(way is None or e.alarm.diagnosis == label for e in watcher.events):
            break
    worn = [e for e in watcher.events if e.alarm.kind == Kind.MACHINE and e.event != Event.CLEARED]
    named = any(e.alarm.diagnosis == label for e in worn)
    return Shift(hours, judged_s / 3600, false_alarms, label, next(iter(worn), None), named)


def seeds(false_alarms: Sequence[Sequence[AlarmEvent]], first: int) -> str:
    """Those of the machines that had any, so that each can be run again alone."""
    return ", ".join(str(n) for n, events in enumerate(false_alarms, first) if events) or "none"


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
