"""Healthy machines, drawn at random. Healthy is not clean: they hum, whine, rub and show lines."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from judder.core.dsp.signal import STANDARD_GRAVITY_M_S2
from judder.core.machine.bearings import CATALOGUE, Orders
from judder.core.simulator.defects import DEFECTS, defect_impacts, waviness
from judder.core.simulator.parts import (
    Comb,
    Impacts,
    Noise,
    Path,
    Sources,
    Swell,
    Tone,
    gain,
    log_uniform,
)

HALF_ORDERS = 400
_LEAST_PULSES = 15  # of a drive, in each cycle of its supply: fewer put sidebands near 0 Hz


@dataclass(frozen=True)
class Sensor:
    noise_g: float = 0.0003
    bandwidth_hz: float = 1e5
    range_g: float = 500.0
    step_g: float = 0.0


@dataclass(frozen=True, eq=False)
class Machine:
    rpm: float
    orders: Orders
    path: Path
    background_g: float
    """RMS of the broadband noise, which a fault's severity is measured against."""
    sources: Sources
    sensor: Sensor
    wander: float
    """Scatter of the speed, as a fraction of it."""
    speed_power: float
    """Noise and blows grow as speed to this power."""


def velocity_to_g(mm_s: float, hz: float) -> float:
    return float(mm_s * 2e-3 * np.pi * hz / STANDARD_GRAVITY_M_S2)


def reference_machine() -> Machine:
    """A well-behaved motor at 1,797 rpm on 6205 bearings, for demonstrations and tests."""
    modes_hz = np.array([420.0, 900, 1500, 2700, 3500, 4600])
    path = Path(modes_hz, np.full(6, 0.04), np.array([1.0, -0.8, 0.7, -1, 1.2, -0.6]))
    lines = np.zeros(HALF_ORDERS, complex)
    for order, mm_s in ((1, 0.8), (2, 0.25), (3, 0.12), (4, 0.05), (7, 0.2)):
        lines[2 * order] = velocity_to_g(mm_s, order * 1797 / 60) * np.exp(1j * order)
    sources = Sources(noises=(Noise(0.05, path),), half_orders_g=lines)
    return Machine(1797.0, CATALOGUE["6205"], path, 0.05, sources, Sensor(), 0.0003, 1.2)


def random_machine(
    rng: Generator, rate_hz: float, rpm: float | None = None, orders: Orders | None = None
) -> Machine:
    """A machine of a kind that might be watched at this sample rate."""
    orders = orders or random_bearing(rng)
    # Nobody would watch a bearing whose defect lines the sensor cannot hear.
    rpm = rpm or log_uniform(rng, 400, float(np.clip(60 * rate_hz / (10 * orders.bpfi), 900, 4000)))
    path = Path.random(rng, min(rate_hz / 2, log_uniform(rng, 4000, 20000)))
    level_g = log_uniform(rng, 0.008, 0.4)
    sources = Sources(
        impacts=tuple(_healthy_impacts(rng, orders, path, level_g)),
        noises=(Noise(level_g, path, _random_swells(rng, orders)),),
        tones=tuple(_tones(rng, rpm, orders, level_g, rate_hz)),
        half_orders_g=_shaft_lines(rng, rpm, path, level_g),
    )
    sensor = _random_sensor(rng, level_g, rate_hz)
    wander = log_uniform(rng, 2e-5, 3e-3)
    return Machine(rpm, orders, path, level_g, sources, sensor, wander, rng.uniform(0.7, 1.8))


def reassembled(machine: Machine, rng: Generator, spread: float) -> Machine:
    """The same healthy machine on another day, at another load, or after it has been apart."""

    def drift(sigma_db: float) -> float:
        return gain(rng.normal(0, sigma_db * spread))

    old = machine.sources
    count = len(old.half_orders_g)
    sources = Sources(
        impacts=tuple(replace(i, rms_g=i.rms_g * drift(4)) for i in old.impacts),
        noises=tuple(
            Noise(
                n.rms_g * drift(2),
                n.path.elsewhere(rng, 0.3 * spread),
                tuple(replace(s, depth=s.depth * drift(4)) for s in n.swells),
            )
            for n in old.noises
        ),
        tones=tuple(replace(t, rms_g=t.rms_g * drift(4)) for t in old.tones),
        half_orders_g=old.half_orders_g * 10 ** (rng.normal(0, 3 * spread, count) / 20),
    )
    combs = tuple(
        Comb(c.order, c.half_orders_g * 10 ** (rng.normal(0, 3 * spread, HALF_ORDERS) / 20))
        for c in old.combs
    )
    return replace(machine, sources=replace(sources, combs=combs))


def random_bearing(rng: Generator) -> Orders:
    if rng.random() < 0.25:  # small deep-groove bearings, whose lines crowd the shaft's harmonics
        return Orders.from_geometry(int(rng.integers(7, 10)), rng.uniform(0.19, 0.25), 1.0)
    rollers = int(log_uniform(rng, 7, 22))
    return Orders.from_geometry(rollers, rng.uniform(1.5, 2.4) / rollers, 1.0, rng.uniform(0, 25))


def _random_sensor(rng: Generator, level_g: float, rate_hz: float) -> Sensor:
    if rng.random() < 0.3:  # MEMS
        noise_g = level_g * gain(rng.uniform(-15, 8))
        bandwidth_hz = log_uniform(rng, 800, max(1000, rate_hz / 2))
        return Sensor(noise_g, bandwidth_hz, 16.0, noise_g * rng.uniform(0, 1))
    return Sensor(level_g * gain(rng.uniform(-45, -12)), rate_hz * rng.uniform(0.35, 1))


def _random_swells(rng: Generator, orders: Orders) -> tuple[Swell, ...]:
    chances = ((1, 0.6), (2, 0.35), (3, 0.15), (int(rng.integers(4, 13)), 0.25), (orders.ftf, 0.25))
    return tuple(
        Swell(order, log_uniform(rng, 0.04, 0.6), rng.uniform(0, 2 * np.pi))
        for order, chance in chances
        if rng.random() < chance
    )


def _shaft_lines(rng: Generator, rpm: float, path: Path, level_g: float) -> np.ndarray:
    """Residual unbalance, its harmonics, blade pass, gear mesh, and a comb that the path shapes."""
    shaft_hz = rpm / 60
    lines = np.zeros(HALF_ORDERS)
    first_mm_s = log_uniform(rng, 0.03, 2.0)
    decay = rng.uniform(0.8, 2.2)
    for order in range(1, 11):
        mm_s = first_mm_s * order**-decay * (gain(rng.normal(-2, 7)) if order > 1 else 1)
        lines[2 * order] = velocity_to_g(min(mm_s, 1.2 if order > 1 else 2), order * shaft_hz)
    if rng.random() < 0.6:
        whole = np.arange(2, HALF_ORDERS, 2)
        comb = np.abs(path.response(whole / 2 * shaft_hz)) * rng.lognormal(0, 1, len(whole))
        lines[whole] += comb * level_g * gain(rng.uniform(-15, 3)) / np.linalg.norm(comb)
    for low, high, chance in ((3, 13, 0.4), (15, 60, 0.3)):  # blades, then gear teeth
        if rng.random() < chance:
            count = int(rng.integers(low, high))
            for harmonic in (1, 2, 3):
                centre = 2 * count * harmonic
                peak_g = level_g * gain(rng.uniform(-14, 8)) / harmonic
                lines[centre - 4 : centre + 5 : 2] += peak_g * rng.uniform(0, 0.25, 5)
                lines[centre] += peak_g
    return np.asarray(lines * np.exp(2j * np.pi * rng.random(HALF_ORDERS)))


def _tones(
    rng: Generator, rpm: float, orders: Orders, level_g: float, rate_hz: float
) -> list[Tone]:
    def level(low_db: float, high_db: float) -> float:
        return level_g * gain(rng.uniform(low_db, high_db))

    mains_hz = float(rng.choice([50, 60]))
    supply = int(rng.integers(1, 4)) * rng.uniform(1.002, 1.04)  # pole pairs, and the rotor's slip
    pulsing = (Swell(2 * supply, rng.uniform(0.2, 1.2)), Swell(6 * supply, rng.uniform(0, 0.6)))

    def switching_hz() -> float:
        return max(rng.uniform(0.15, 0.48) * rate_hz, _LEAST_PULSES * supply * rpm / 60)

    options = [
        (0.4, Tone(level(-35, -8), hz=mains_hz)),
        (0.3, Tone(level(-30, -5), hz=2 * mains_hz)),
        (0.3, Tone(level(-30, -5), order=2 * supply)),
        (0.4, Tone(level(-15, 6), order=int(rng.integers(20, 50)), swells=pulsing)),  # rotor bars
        (0.4, Tone(level(-10, 14), hz=switching_hz(), swells=pulsing)),  # a drive
        (0.3, Tone(level(-30, -10), order=orders.bpfo * int(rng.integers(1, 4)))),
        (0.2, Tone(level(-30, -10), order=orders.bpfi)),
        (0.3, Tone(level(-35, -12), order=rng.uniform(0.3, 3))),  # a belt, or a second shaft
        (0.3, Tone(level(-30, -5), hz=log_uniform(rng, 10, 1500))),  # the machine next door
    ]
    return [tone for chance, tone in options if rng.random() < chance]


def _healthy_impacts(rng: Generator, orders: Orders, path: Path, level_g: float) -> list[Impacts]:
    def faint(low_db: float, high_db: float) -> tuple[float, Path]:
        return level_g * gain(rng.uniform(low_db, high_db)), path.elsewhere(rng, 1.0)

    impacts = [
        defect_impacts(rng, kind, orders, *faint(-24, -9))
        for kind, chance in zip(DEFECTS, (0.3, 0.12, 0.08, 0.1), strict=True)
        if rng.random() < chance
    ]
    if rng.random() < 0.25:
        impacts += waviness(rng, orders, *faint(-22, -11))
    if rng.random() < 0.3:  # another bearing on the same frame
        order = log_uniform(rng, 2, 14)
        impacts.append(
            Impacts(*faint(-22, -8), order, jitter=0.003, swells=(Swell(1, rng.random()),))
        )
    if rng.random() < 0.25:  # a seal or a coupling that ticks
        impacts.append(Impacts(*faint(-20, -3), order=float(rng.choice([1, 1, 2, 3]))))
    if rng.random() < 0.2:  # rectifier spikes
        impacts.append(Impacts(*faint(-20, -2), hz=float(rng.choice([100, 120, 300, 360]))))
    if rng.random() < 0.25:  # grit and bubbles
        impacts.append(Impacts(*faint(-18, -3), hz=log_uniform(rng, 1, 60), jitter=1, scatter=0.7))
    return impacts
