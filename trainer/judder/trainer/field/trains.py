"""Faults that grow on simulated trains, through the pipeline and the alarms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from judder.core.dsp.signal import Floats
from judder.core.machine.faults import BEARING, ELEMENTS, HEALTHY, UNKNOWN
from judder.core.machine.train import Train
from judder.core.model.file import Model
from judder.core.simulator import PlantSimulator, plant_fault, possible_faults, random_plant
from judder.core.simulator.parts import gain
from judder.edge.config.machine import MachineConfig
from judder.edge.sources.base import Block
from judder.trainer.builtin.descriptions import random_description
from judder.trainer.field.protocols import Figures, count
from judder.trainer.field.watcher import DEFAULT_LEARN_S, SOURCE, Watcher, sound_gain

RATE_HZ = 12_800
_HEALTHY_S = 28
GROWTH_DB = ((-12, 6), (-6, 6), (0, 14))
"""A fault's size, and the seconds for which it stays so."""
_FAULTS_EACH = 6
_SEVERITY = (0.4, 0.9)  # a bearing's ringing then has 1.3 to 13 times the RMS of the noise
_DRIFT = 0.25  # each line of the machine moves by about 1 dB from one day to the next


@dataclass(frozen=True)
class Outcome:
    label: str
    shaft: str
    alarms: list[tuple[str, str]]
    """The last diagnosis and component of each."""
    right: bool
    wrong: bool


class Bench:
    """One machine, learned once, on which each fault starts afresh."""

    def __init__(
        self, machine: MachineConfig, model: Model, healthy: Floats, learn_s: float
    ) -> None:
        points = {n: p.model_copy(update={"source": SOURCE}) for n, p in machine.points.items()}
        changes = {"points": points, "learn_s": learn_s}
        self._machine, self._model = machine.model_copy(update=changes), model
        self._gain = np.float32(sound_gain([(row, None) for row in healthy], RATE_HZ))
        watcher = Watcher(self._machine, model)
        watcher.feed(Block(self._gain * healthy, RATE_HZ, 0.0))
        self._learned = watcher.pipeline.dump()

    def alarms(self, parts: Iterable[Floats]) -> list[tuple[str, str]]:
        watcher = Watcher(self._machine, self._model)
        watcher.pipeline.restore(self._learned)
        watcher.feed(Block(self._gain * np.hstack(list(parts)), RATE_HZ, 0.0))
        last = {event.alarm.alarm_id: event.alarm for event in watcher.events}
        return [
            (alarm.diagnosis, alarm.finding.component) for alarm in last.values() if alarm.finding
        ]

    def judge(self, label: str, shaft: str, parts: Iterable[Floats]) -> Outcome:
        alarms, train = self.alarms(parts), self._machine.train()
        named = [is_right(train, label, shaft, *alarm) for alarm in alarms if alarm[0] != UNKNOWN]
        return Outcome(label, shaft, alarms, any(named), not all(named))


def is_right(train: Train, label: str, shaft: str, diagnosis: str, component: str) -> bool:
    """Either side of a coupling is right for misalignment, and `bearing` where no geometry is."""
    if label == HEALTHY:
        return False
    found, true = train.shaft(component.partition("/")[0]), train.shaft(shaft)
    unknown = label in ELEMENTS and not all(bearing.orders for bearing in true.bearings)
    placed = found is true or (label == "misalignment" and found.order == true.order)
    return placed and diagnosis == (BEARING if unknown else label)


def outcomes(
    seed: int, model: Model, masked: bool = False, learn_s: float = DEFAULT_LEARN_S
) -> Iterator[Outcome]:
    """Of one random train: with no fault, and with each of several."""
    rng = np.random.default_rng([seed, 12])
    machine = random_description(rng)
    assert isinstance(machine.rpm, float)
    plant = random_plant(rng, machine.train(), machine.rpm * rng.normal(1, 0.005), RATE_HZ)
    healthy = PlantSimulator(plant, RATE_HZ, seed).run(_HEALTHY_S, plant.rpm)
    bench = Bench(machine, model, healthy, learn_s)
    possible = possible_faults(plant.train)
    for label in (HEALTHY, *rng.choice(list(possible), _FAULTS_EACH, replace=False).tolist()):
        component, severity = str(rng.choice(possible.get(label, [""]))), rng.uniform(*_SEVERITY)
        faults = [plant_fault(rng, plant, label, component, severity, masked)] if component else []
        today = PlantSimulator(plant.another_day(rng, _DRIFT), RATE_HZ, int(rng.integers(2**31)))
        rpm = plant.rpm * rng.normal(1, 0.002)
        parts = (today.run(s, rpm, faults=faults, strength=gain(db)) for db, s in GROWTH_DB)
        yield bench.judge(label, component.partition("/")[0], parts)


def figures(found: Sequence[Outcome]) -> Figures:
    def trials() -> Iterator[tuple[str, bool]]:
        for outcome in found:
            if outcome.label == HEALTHY:
                yield "healthy alarmed", bool(outcome.alarms)
                continue
            yield "faults alarmed", bool(outcome.alarms)
            yield "right name on the right shaft", outcome.right
            yield "a wrong name", outcome.wrong
            yield "exactly one alarm", len(outcome.alarms) == 1

    return count(trials())
