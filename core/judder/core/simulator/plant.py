"""A whole train, as its sensors hear it: each shaft is a machine, and each point hears them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from judder.core.dsp.signal import Floats
from judder.core.machine.bearings import Orders
from judder.core.machine.train import Shaft, Train
from judder.core.simulator.faults import Fault
from judder.core.simulator.machine import (
    HALF_ORDERS,
    Machine,
    random_bearing,
    random_machine,
    reassembled,
    reference_machine,
    velocity_to_g,
)
from judder.core.simulator.parts import Sources, Tone, gain, log_uniform
from judder.core.simulator.synthesis import Simulator

_SOUND_MM_S = 1.5  # for any one low line, so that a train of three shafts starts in zone B at worst
_LOW_LINES = 21  # half orders up to 10x, which a direction tells apart


@dataclass(frozen=True, eq=False)
class Hearing:
    """How one point hears one shaft."""

    order: float
    """The shaft's true speed over the first's."""
    level: float
    radial: Floats
    """(HALF_ORDERS,) the gain for each line of a radial force."""
    axial: float
    """The same for a force along the shaft."""

    def of(self, sources: Sources, axial: bool = False) -> Sources:
        return sources.geared(self.order, self.level, self.axial if axial else self.radial)


@dataclass(frozen=True, eq=False)
class Plant:
    """A train as it really is, with the slip and the geometry that its description leaves out."""

    train: Train
    rpm: float
    shafts: Mapping[str, Machine]
    bearings: Mapping[str, tuple[str, Orders]]
    """By component: its shaft, and its true orders."""
    hearing: Mapping[str, Mapping[str, Hearing]]
    """By point, then by shaft."""

    def point(self, name: str) -> Machine:
        """Its own shaft's noise and blows, and every shaft's lines."""
        own, sources = self.train.mount(name).shaft, Sources()
        for shaft, hearing in self.hearing[name].items():
            heard = hearing.of(self.shafts[shaft].sources)
            sources += heard if shaft == own else replace(heard, impacts=(), noises=())
        return replace(self.shafts[own], rpm=self.rpm, sources=sources, wander=0.0)

    def another_day(self, rng: Generator, spread: float) -> "Plant":
        return replace(
            self, shafts={n: reassembled(m, rng, spread) for n, m in self.shafts.items()}
        )


@dataclass(frozen=True, eq=False)
class PlantFault:
    label: str
    component: str
    shaft: str
    heard: Mapping[str, Sources]
    """By point."""


def reference_plant(train: Train, rpm: float) -> Plant:
    """A well-behaved machine of this description, for demonstrations and tests."""
    machine = reference_machine()

    def shaft(rpm: float, orders: Orders | None) -> Machine:
        lines = machine.sources.half_orders_g * (np.arange(HALF_ORDERS) < 10) * rpm / machine.rpm
        sources = replace(machine.sources, half_orders_g=lines)
        return replace(machine, rpm=rpm, orders=orders or machine.orders, sources=sources)

    return _plant(np.random.default_rng(0), train, rpm, machine.background_g, shaft)


def random_plant(rng: Generator, train: Train, rpm: float, rate_hz: float) -> Plant:
    """A healthy machine of this description, with all else about it drawn at random."""
    return _plant(
        rng, train, rpm, log_uniform(rng, 0.02, 0.25), partial(random_machine, rng, rate_hz)
    )


def _plant(
    rng: Generator,
    train: Train,
    rpm: float,
    level_g: float,
    shaft_at: Callable[[float, Orders | None], Machine],
) -> Plant:
    bearings = {
        component: (shaft.name, bearing.orders or random_bearing(rng))
        for component, shaft, bearing in train.bearings()
    }
    orders: dict[str, float] = {}
    shafts: dict[str, Machine] = {}
    for shaft in train.shafts:
        slip = rng.uniform(0.002, 0.02) if shaft.drive == "belt" else 0.0
        driver = train.shaft(shaft.driven_by) if shaft.driven_by is not None else None
        lag = orders[driver.name] / driver.order if driver else 1.0
        orders[shaft.name] = shaft.order * lag * (1 - slip)
        own = next((o for on, o in bearings.values() if on == shaft.name), None)
        machine = shaft_at(rpm * orders[shaft.name], own)
        shafts[shaft.name] = _described(
            rng, machine, train, shaft, level_g * gain(rng.normal(0, 2))
        )
    hearing = {
        point: {s.name: _hearing(rng, train, point, s, orders[s.name]) for s in train.shafts}
        for point in train.mounts
    }
    return Plant(train, rpm, shafts, bearings, hearing)


def mesh_teeth(train: Train, shaft: Shaft) -> list[int]:
    """Of each gear on a shaft. A mesh is that harmonic of the shaft, and its sidebands the next."""
    driving = [s.teeth[0] for s in train.shafts if s.teeth and s.driven_by == shaft.name]
    return driving + ([shaft.teeth[1]] if shaft.teeth else [])


def add_lines(lines: np.ndarray, rng: Generator, harmonics_g: Mapping[int, float]) -> None:
    """At whole multiples of shaft speed, in random phase, as far as the table reaches."""
    for harmonic, rms_g in harmonics_g.items():
        if 0 < 2 * harmonic < HALF_ORDERS:
            lines[2 * harmonic] += rms_g * np.exp(2j * np.pi * rng.random())


def _described(
    rng: Generator, machine: Machine, train: Train, shaft: Shaft, level_g: float
) -> Machine:
    """At the train's own level of noise, and with the lines of its described parts."""
    level, shaft_hz = level_g / machine.background_g, machine.rpm / 60
    levels = np.where(np.arange(HALF_ORDERS) < _LOW_LINES, min(level, 1), level)
    sources = machine.sources.geared(1.0, level, levels)
    lines, tones = sources.combs[0].half_orders_g, list(sources.tones)
    sound_g = [velocity_to_g(_SOUND_MM_S, half / 2 * shaft_hz) for half in range(_LOW_LINES)]
    lines[:_LOW_LINES] *= np.minimum(sound_g / (np.abs(lines[:_LOW_LINES]) + 1e-12), 1)
    for teeth in mesh_teeth(train, shaft):
        for h in (1, 2, 3):
            mesh_g = level_g * gain(rng.uniform(-8, 6)) / h
            beside = {h * teeth + n: mesh_g * gain(rng.uniform(-32, -16)) for n in (-2, -1, 1, 2)}
            add_lines(lines, rng, {h * teeth: mesh_g, **beside})
    if shaft.vanes:
        vane_g = velocity_to_g(log_uniform(rng, 0.15, 1.0), shaft.vanes * shaft_hz)
        add_lines(
            lines, rng, {shaft.vanes: vane_g, 2 * shaft.vanes: vane_g * rng.uniform(0.1, 0.7)}
        )
    if shaft.belt_order:
        belt = shaft.belt_order / shaft.order
        mm_s = [log_uniform(rng, 0.03, 0.3) for _ in range(2)]
        tones += [
            Tone(velocity_to_g(v, h * belt * shaft_hz), h * belt) for h, v in enumerate(mm_s, 1)
        ]
    if train.line_hz and shaft is train.motor:
        hz = 2 * train.line_hz
        tones.append(Tone(velocity_to_g(log_uniform(rng, 0.03, 0.3), hz), hz=hz))
    sensor = replace(
        machine.sensor, noise_g=machine.sensor.noise_g * level, step_g=machine.sensor.step_g * level
    )
    sources = Sources(sources.impacts, sources.noises, tuple(tones), lines)
    return replace(machine, background_g=level_g, sources=sources, sensor=sensor)


def _hearing(rng: Generator, train: Train, point: str, shaft: Shaft, order: float) -> Hearing:
    mount = train.mount(point)
    level = gain(-sum(rng.uniform(5, 12) for _ in range(train.steps(mount.shaft, shaft.name))))
    radial = level * 10 ** (rng.normal(0, 2.5, HALF_ORDERS) / 20)
    across = gain(rng.uniform(-18, -8))  # what reaches a sensor at right angles to the force
    if mount.direction == "axial":
        radial[:_LOW_LINES] *= across
    return Hearing(order, level, radial, level * (1.0 if mount.direction == "axial" else across))


class PlantSimulator:
    """Every point of a plant, in step. Each run carries on from the one before."""

    def __init__(self, plant: Plant, rate_hz: float, seed: int = 0) -> None:
        self.plant, self.rate_hz = plant, rate_hz
        self._rng = np.random.default_rng(seed)
        self._points = {
            point: Simulator(plant.point(point), rate_hz, int(self._rng.integers(2**31)))
            for point in plant.train.mounts
        }
        self._wander = 0.0

    def run(
        self,
        seconds: float,
        rpm: float,
        to_rpm: float | None = None,
        *,
        faults: Sequence[PlantFault] = (),
        strength: float = 1.0,
        knocks_s: Sequence[float] = (),
    ) -> Floats:
        """(points, n) samples in g; otherwise as `Simulator.run`."""
        n = round(seconds * self.rate_hz)
        scatter = self.plant.shafts[self.plant.train.shafts[0].name].wander
        knots = [self._wander, *self._rng.normal(0, scatter, int(seconds) + 1)]
        self._wander = knots[-1]
        wander = np.interp(np.arange(n), np.linspace(0, n, len(knots)), knots)
        shaft_hz = np.linspace(rpm, rpm if to_rpm is None else to_rpm, n) / 60 * (1 + wander)
        rows = []
        for point, simulator in self._points.items():
            sources = sum((fault.heard[point] for fault in faults), Sources())
            fault = Fault("", sources)
            rows.append(
                simulator.follow(shaft_hz, fault=fault, strength=strength, knocks_s=knocks_s)
            )
        return np.stack(rows)
