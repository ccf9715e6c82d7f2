"""Simulated case histories: one machine, its healthy baselines, and what may happen to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from judder.core.dsp.signal import Floats
from judder.core.features.observation import FRAME_S, POOLED_FRAMES, Frame, Pool
from judder.core.features.orders import Contrast, OrderSpectra
from judder.core.machine.faults import ELEMENTS, HEALTHY, UNKNOWN
from judder.core.machine.train import Train
from judder.core.simulator import (
    Machine,
    PlantSimulator,
    Simulator,
    plant_fault,
    possible_faults,
    random_fault,
    random_machine,
    random_plant,
)
from judder.core.simulator.machine import reassembled
from judder.core.simulator.parts import Sources, log_uniform
from judder.core.speed.harmonics import refine_speed
from judder.trainer.builtin.descriptions import random_description

# Each label's share of the cases, which is the model's prior. Cages seldom fail first.
PRIOR = {
    HEALTHY: 0.17,
    "outer_race": 0.16,
    "inner_race": 0.16,
    "ball": 0.17,
    "cage": 0.04,
    "unbalance": 0.02,
    "misalignment": 0.02,
    "looseness": 0.04,
    UNKNOWN: 0.22,
}
_RATES_HZ = {3200: 0.15, 6400: 0.37, 12000: 0.45, 25600: 0.03}
_CASES_PER_MACHINE = 10
_TRAIN_SHARE = 0.2
_CLEAN_SHARE = 0.2  # of defects, which come with no side effects, as a test rig's seeded ones do
_POINT = "point"


@dataclass(frozen=True, eq=False)
class Case:
    train: Train
    point: str
    label: str
    component: str
    contrast: Contrast


class _Site:
    """One point of one machine, with the errors that its owner's records carry."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng
        self.rate_hz = float(rng.choice(list(_RATES_HZ), p=list(_RATES_HZ.values())))
        self.frame_s = FRAME_S if rng.random() < 0.85 else 1.0
        self.speed_error = 1 + rng.uniform(-0.04, 0.04) * rng.choice([0.05, 0.3, 1.0])
        self.machine = random_machine(rng, self.rate_hz)
        self.train, self.point = Train.plain({_POINT: self.machine.orders}), _POINT
        self.rpm = self.machine.rpm

    def record(self, label: str, spread: float, seconds: float) -> tuple[str, Floats]:
        """The faulty component, and the samples."""
        rng = self.rng
        now: Machine = reassembled(self.machine, rng, spread)
        now = replace(now, wander=now.wander * log_uniform(rng, 0.7, 1.5))
        fault = None if label == HEALTHY else random_fault(rng, now, label, rng.random())
        if fault and label in ELEMENTS and rng.random() < _CLEAN_SHARE:
            fault = replace(fault, sources=Sources(fault.sources.impacts[:1]))
        knocks = [rng.uniform(0, seconds)] if rng.random() < 0.04 else []
        simulator = Simulator(now, self.rate_hz, int(rng.integers(2**31)))
        return _POINT, simulator.run(seconds, self._speed(spread), fault=fault, knocks_s=knocks)

    def measure(self, samples: Floats) -> Contrast:
        count = round(len(samples) / self.rate_hz / self.frame_s)
        frames = [Frame(part, self.rate_hz) for part in np.split(samples, count)]
        pool = Pool(frames)
        speed = refine_speed(pool.spectrum, pool.envelopes, self.rpm * self.speed_error)
        spectra = OrderSpectra.of(pool.spectrum, pool.envelopes, speed.shaft_hz)
        return Contrast(
            spectra, speed.certainty >= 1, np.mean([f.floor_db for f in frames], axis=0)
        )

    def _speed(self, spread: float) -> float:
        return self.rpm * self.rng.normal(1, 0.006 * spread)


class _TrainSite(_Site):
    def __init__(self, rng: Generator) -> None:
        super().__init__(rng)
        described = random_description(rng)
        assert isinstance(described.rpm, float)
        train, self.rpm = described.train(), described.rpm
        self.point = str(rng.choice(list(train.mounts)))
        self.train = replace(train, mounts={self.point: train.mounts[self.point]})
        self.plant = random_plant(rng, self.train, self.rpm, self.rate_hz)

    def record(self, label: str, spread: float, seconds: float) -> tuple[str, Floats]:
        rng, possible = self.rng, possible_faults(self.train)
        if label == UNKNOWN:  # a train has troubles enough of other kinds
            label = str(rng.choice([other for other in possible if other not in ELEMENTS]))
        component = str(rng.choice(possible.get(label, [""])))
        masked = rng.random() > _CLEAN_SHARE
        faults = (
            []
            if label == HEALTHY
            else [plant_fault(rng, self.plant, label, component, rng.random(), masked)]
        )
        simulator = PlantSimulator(
            self.plant.another_day(rng, spread), self.rate_hz, int(rng.integers(2**31))
        )
        return component, simulator.run(seconds, self._speed(spread), faults=faults)[0]


def simulate_cases(seed: tuple[int, int]) -> Iterator[Case]:
    """Each case with a baseline of one record or of many, and with none."""
    rng = np.random.default_rng(seed)
    site = _TrainSite(rng) if rng.random() < _TRAIN_SHARE else _Site(rng)
    healthy = [site.measure(site.record(HEALTHY, 0.15, n * site.frame_s)[1]) for n in (2, 1, 1, 1)]
    baselines = [_baseline(healthy), _baseline(healthy[:1]), _baseline(healthy[1:2])]
    for label in rng.choice(list(PRIOR), _CASES_PER_MACHINE, p=list(PRIOR.values())).tolist():
        frames = int(rng.choice([1, 2, POOLED_FRAMES], p=[0.45, 0.3, 0.25]))
        component, samples = site.record(label, log_uniform(rng, 0.1, 1.8), frames * site.frame_s)
        now = site.measure(samples)
        typical, ceiling, floor_db = baselines[rng.integers(len(baselines))]
        compared = replace(
            now, typical=typical, ceiling=ceiling, floor_rises_db=now.floor_db - floor_db
        )
        yield from (Case(site.train, site.point, label, component, c) for c in (compared, now))


def _baseline(records: list[Contrast]) -> tuple[OrderSpectra, OrderSpectra, Floats]:
    power, envelopes = ([getattr(r.now, name) for r in records] for name in ("power", "envelopes"))
    typical = replace(records[0].now, power=np.mean(power, 0), envelopes=np.mean(envelopes, 0))
    ceiling = typical.ceiling(np.var(power, 0), np.var(envelopes, 0))
    return typical, ceiling, np.mean([record.floor_db for record in records], axis=0)
