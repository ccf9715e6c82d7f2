"""Machines whose speed never holds: how much of their running is judged, and how soon a fault is
named beside the same machine at a steady speed."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from judder.core.dsp.signal import Floats, Signal, resample
from judder.core.machine.bearings import Orders
from judder.core.model.file import Model
from judder.core.simulator import Fault, Machine, Simulator, random_fault, random_machine
from judder.core.simulator.parts import gain
from judder.edge.analysis.readings import Reading
from judder.edge.config.machine import MachineConfig, PointConfig, SpeedRange, Tacho
from judder.edge.sources.base import Block
from judder.trainer.field.plan import Record
from judder.trainer.field.protocols import Rigs
from judder.trainer.field.warping import WANDERS, WITHIN, Wander, warped
from judder.trainer.field.watcher import DEFAULT_LEARN_S, SOURCE, Watcher

RATE_HZ = 6400.0
STEADY = Wander(0.0, 1.0)
WAYS = ("tacho", "signal alone")
_SEED = 78
_RACES = ("outer_race", "inner_race")
_HEALTHY_S = 150.0
_STEP_S, _STEP_DB, _WEAR_DB = 10.0, 1.5, 36.0
_RECORD_RATE_HZ = 12_000.0
_NOISES_DB = np.arange(-12.0, 24, 1.5)  # over a record's own RMS
_RANGE_MARGIN = 0.05


@dataclass(frozen=True)
class Trial:
    errors: list[float]
    """Of each frame's speed, as a share of it; NaN where the frame was not judged."""
    named_db: float | None
    """The least size at which the fault is named, on any one scale."""


def machine_config(
    rpm: float, orders: Orders | None, wander: Wander, way: str, learn_s: float = DEFAULT_LEARN_S
) -> MachineConfig:
    reach = wander.share + _RANGE_MARGIN
    search = SpeedRange(min=rpm * (1 - reach), max=rpm * (1 + reach))
    return MachineConfig(
        points={"p": PointConfig(source=SOURCE, orders=orders)},
        rpm=Tacho(source=SOURCE, channel=1) if way == "tacho" else search,
        learn_s=learn_s,
    )


class Shaft:
    """Turns speeds into a tacho's pulses, carrying on from call to call."""

    def __init__(self, rate_hz: float) -> None:
        self._rate_hz, self._turns = rate_hz, 0.0

    def block(self, samples: Floats, rpm: Floats) -> Block:
        turns = self._turns + np.cumsum(rpm) / 60 / self._rate_hz
        self._turns = float(turns[-1])
        return Block(np.array([samples, turns % 1 < 0.3], np.float32), self._rate_hz, 0.0)


def figures(model: Model, rigs: Rigs, machines: int, learn_s: float) -> Iterator[tuple[str, str]]:
    """For simulated machines, and for one record of each real damaged race."""
    races = {
        (rig, r.label): r for rig, rs in rigs.items() for r in rs if r.orders and "race" in r.label
    }
    kinds = {"simulated": [_Simulated(number, learn_s) for number in range(machines)]}
    for kind, subjects in (kinds | {"warped": [_Warped(r) for r in races.values()]}).items():
        for way in WAYS if subjects else ():
            steady = [subject.trial(model, STEADY, way) for subject in subjects]
            for wander in WANDERS:
                trials = [subject.trial(model, wander, way) for subject in subjects]
                yield f"{kind}, {way}, {wander}", _summary(trials, steady)


def _summary(trials: Sequence[Trial], steady: Sequence[Trial]) -> str:
    errors = np.abs(np.concatenate([trial.errors for trial in trials]))
    judged = errors[~np.isnan(errors)]
    pairs = [(t.named_db, s.named_db) for t, s in zip(trials, steady, strict=True)]
    later = [np.inf if db is None else db - was for db, was in pairs if was is not None]
    return (
        f"{len(judged) / len(errors):.0%} judged, {np.mean(judged < WITHIN):.0%} of them within "
        f"{WITHIN:.1%}; named {np.median(later):+.1f} dB later (median), "
        f"within 3 dB on {np.sum(np.less_equal(later, 3))}/{len(later)}"
    )


def _errors(
    readings: Sequence[Reading], rpm: Floats, rate_hz: float, start_s: float = 0
) -> list[float]:
    def error(reading: Reading) -> float:
        end = round((reading.t_s - start_s) * rate_hz)
        true_rpm = rpm[max(end - reading.signal.samples.shape[1], 0) : end].mean()
        return reading.rpm / true_rpm - 1 if reading.steady and reading.rpm else np.nan

    return [error(reading) for reading in readings]


class _Simulated:
    """A random machine is learned, and then a race fault grows until it is named."""

    def __init__(self, number: int, learn_s: float) -> None:
        self._learn_s = learn_s
        rng = np.random.default_rng([_SEED, number])
        # The wander is all in the speed that it is given, or its tacho would be wrong.
        self.machine: Machine = replace(random_machine(rng, RATE_HZ), wander=0.0)
        self.fault: Fault = random_fault(rng, self.machine, _RACES[number % 2], 0.7)

    def trial(self, model: Model, wander: Wander, way: str) -> Trial:
        machine, shaft = self.machine, Shaft(RATE_HZ)
        config = machine_config(machine.rpm, machine.orders, wander, way, self._learn_s)
        watcher = Watcher(config, model)
        simulator = Simulator(machine, RATE_HZ)

        def run(start_s: float, seconds: float, strength: float) -> list[float]:
            phase = 2 * np.pi * start_s / wander.period_s
            rpm = machine.rpm * wander.speeds(round(seconds * RATE_HZ), RATE_HZ, phase)
            samples = simulator.follow(
                rpm / 60, fault=self.fault if strength else None, strength=strength
            )
            return _errors(watcher.feed(shaft.block(samples, rpm)), rpm, RATE_HZ, start_s)

        errors = run(0, _HEALTHY_S, 0)
        for step, db in enumerate(np.arange(-_WEAR_DB, 0, _STEP_DB)):
            run(_HEALTHY_S + step * _STEP_S, _STEP_S, gain(db))
            if any(event.alarm.diagnosis == self.fault.label for event in watcher.events):
                return Trial(errors, float(db))
        return Trial(errors, None)


class _Warped:
    """A real record, with no baseline, under more and more white noise until it loses its name."""

    def __init__(self, record: Record) -> None:
        samples = resample(record.signal.samples[:1], record.signal.rate_hz, _RECORD_RATE_HZ)
        self.record = replace(record, signal=Signal(samples, _RECORD_RATE_HZ))
        self._own_rpm = record.rpm or 0.0

    def trial(self, model: Model, wander: Wander, way: str) -> Trial:
        record = self.record
        speeds = wander.speeds(record.signal.samples.shape[1], _RECORD_RATE_HZ, phase=2.5)
        samples = warped(record, speeds).signal.samples[0]
        rpm = self._own_rpm * speeds[: len(samples)]
        noise = np.random.default_rng(_SEED).normal(0, samples.std(), len(samples))

        def heard(noise_db: float) -> list[Reading]:
            config = machine_config(self._own_rpm, record.orders, wander, way)
            watcher = Watcher(config, model, learns=False)
            return watcher.feed(Shaft(_RECORD_RATE_HZ).block(samples + gain(noise_db) * noise, rpm))

        def unnamed(noise_db: float) -> bool:
            names = [reading.verdict.diagnosis for reading in heard(noise_db)]
            return 2 * sum(map(record.label.startswith, names)) < len(names)

        clean = heard(-100)
        if wander == STEADY and way == WAYS[0]:  # the stated speed is only the set point
            self._own_rpm = float(np.median([reading.rpm or self._own_rpm for reading in clean]))
        errors = _errors(clean, rpm, _RECORD_RATE_HZ)
        step = bisect_left(_NOISES_DB, True, key=unnamed)
        return Trial(errors, -float(_NOISES_DB[step - 1]) if step else None)
