"""What each fault adds to a healthy machine."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from judder.core.machine.faults import UNKNOWN
from judder.core.simulator.defects import DEFECTS, defect_impacts, waviness
from judder.core.simulator.machine import HALF_ORDERS, Machine, reference_machine, velocity_to_g
from judder.core.simulator.parts import Impacts, Noise, Sources, Swell, Tone, gain, log_uniform

SHAFT_FAULTS = ("unbalance", "misalignment", "looseness")
REFERENCE_SEED, REFERENCE_SEVERITY = 3, 0.65


@dataclass(frozen=True, eq=False)
class Fault:
    label: str
    sources: Sources


def reference_fault(label: str) -> Fault:
    """A plain, well-developed fault of the reference machine."""
    rng = np.random.default_rng(REFERENCE_SEED)
    return random_fault(rng, reference_machine(), label, REFERENCE_SEVERITY)


def random_fault(rng: Generator, machine: Machine, label: str, severity: float) -> Fault:
    """A textbook fault or, for `unknown`, trouble of another kind.

    Severity runs from 0, barely there, to 1, where the fault drowns everything else.
    """
    if label in DEFECTS:
        return Fault(label, _bearing(rng, machine, label, severity))
    if label in SHAFT_FAULTS:
        return Fault(label, _shaft(rng, machine, label, severity))
    if label == UNKNOWN:
        return Fault(label, _other(rng, machine, severity))
    raise ValueError(f"cannot simulate {label!r}")


def fault_level_g(machine: Machine, severity: float) -> float:
    return float(np.hypot(machine.background_g, machine.sensor.noise_g)) * gain(-14 + 40 * severity)


def _bearing(rng: Generator, machine: Machine, label: str, severity: float) -> Sources:
    """The defect's blows, and the side effects that blur them on real machines."""
    level_g = fault_level_g(machine, severity)
    path = machine.path.elsewhere(rng, 0.8)
    muffled = rng.random() < 0.12  # the ringing lies beyond what the sensor or its mount passes
    ringing_g = level_g * (gain(rng.uniform(-25, -8)) if muffled else 1)
    blows = defect_impacts(rng, label, machine.orders, ringing_g, path)
    impacts, noises, tones = [blows], [], []
    if rng.random() < 0.6:  # debris roughens every surface
        swells = tuple(Swell(o, log_uniform(rng, 0.02, 0.7)) for o in (1, machine.orders.ftf))
        rough_g = ringing_g * gain(rng.uniform(-15, 8))
        noises.append(Noise(rough_g, path.elsewhere(rng, 0.4), swells))
        if rng.random() < 0.5:
            impacts += waviness(rng, machine.orders, rough_g * gain(rng.uniform(-20, -9)), path)
    if rng.random() < 0.3:  # more clearance
        impacts.append(Impacts(level_g * gain(rng.uniform(-20, 0)), path, order=1, scatter=0.3))
    if rng.random() < 0.25:  # loose debris
        hz = log_uniform(rng, 1, 50)
        impacts.append(
            Impacts(level_g * gain(rng.uniform(-12, 6)), path, hz=hz, jitter=1, scatter=1)
        )
    if rng.random() < 0.25:  # damage spreads
        other = str(rng.choice([kind for kind in DEFECTS if kind != label]))
        spread_g = ringing_g * gain(rng.uniform(-24, -9))
        impacts.append(defect_impacts(rng, other, machine.orders, spread_g, path))
    if muffled or rng.random() < 0.5:  # the rotor drops into a wide defect, which shakes it
        first_g = (
            level_g * gain(rng.uniform(-18 if muffled else -32, -6)) * min(1.0, blows.order / 4)
        )
        tones = [
            Tone(first_g * gain(rng.normal(0, 5)), order=h * blows.order, swells=blows.swells[:1])
            for h in range(1, int(rng.integers(2, 6)))
        ]
    return Sources(tuple(impacts), tuple(noises), tuple(tones))


def _shaft(rng: Generator, machine: Machine, label: str, severity: float) -> Sources:
    shaft_hz = machine.rpm / 60
    healthy_mm_s = max(
        abs(machine.sources.half_orders_g[2 * k]) / velocity_to_g(1, k * shaft_hz) for k in (1, 2)
    )
    mm_s = min(max(healthy_mm_s, 0.25) * gain(6 + 22 * severity), 40.0)
    impacts: tuple[Impacts, ...] = ()
    if label == "unbalance":
        mix_db = {1.0: 0.0, 2.0: rng.uniform(-45, -13), 3.0: rng.uniform(-50, -22)}
    elif label == "misalignment":
        mix_db = {1.0: rng.uniform(-25, 3), 2.0: 0.0, 3.0: rng.uniform(-25, 0)}
        mix_db |= {4.0: rng.uniform(-30, -4), 6.0: rng.uniform(-40, -12)}
    else:
        decay_db = rng.uniform(8, 20)
        mix_db = {float(k): rng.normal(-decay_db * np.log10(k), 4) for k in range(1, 13)}
        mix_db[1.0] = min(mix_db[1.0], max(mix_db[2.0], mix_db[3.0]) + 3)  # or it were unbalance
        if rng.random() < 0.5:
            mix_db |= {k + 0.5: mix_db[k + 1] - rng.uniform(4, 18) for k in range(8)}
        rattle_g = fault_level_g(machine, severity * rng.uniform(0.1, 0.7))
        order = float(rng.choice([1, 2]))
        impacts = (Impacts(rattle_g, machine.path.elsewhere(rng, 0.8), order, scatter=0.5),)
    lines = np.zeros(HALF_ORDERS, complex)
    for k, db in mix_db.items():
        phase = np.exp(2j * np.pi * rng.random())
        lines[int(2 * k)] = velocity_to_g(mm_s * gain(db), k * shaft_hz) * phase
    # The turning force loads the bearings, which grow noisier in step with it.
    swell = Swell(2 if label == "misalignment" else 1, rng.uniform(0, 0.8))
    noise = Noise(
        machine.background_g * gain(rng.uniform(-20, 6 * severity)), machine.path, (swell,)
    )
    return Sources(impacts, (noise,), half_orders_g=lines)


def _other(rng: Generator, machine: Machine, severity: float) -> Sources:
    """Changes that must not get a textbook name."""
    level_g = fault_level_g(machine, severity)
    path = machine.path.elsewhere(rng, 1.0)
    turning = (
        Swell(1, log_uniform(rng, 0.02, 1.5)),
        Swell(machine.orders.ftf, rng.uniform(0, 0.1)),
    )
    dry = (Noise(level_g, path, turning),)  # starved of grease, or cavitating
    crackle = Impacts(level_g, path, hz=log_uniform(rng, 0.7, 200), jitter=1, scatter=0.8)
    tooth = Impacts(
        level_g,
        path,
        order=float(rng.choice([1, 1, 1, 1, 2, 2, int(rng.integers(3, 9))])),
        swells=turning[:1],
    )
    arcing = Impacts(level_g, path, hz=float(rng.choice([50, 60, 100, 120])))
    neighbour = Impacts(level_g, path, order=log_uniform(rng, 1.2, 16), jitter=0.005)
    whine = Tone(level_g, order=int(rng.integers(5, 60)), swells=turning)
    worn = tuple(waviness(rng, machine.orders, level_g * gain(rng.uniform(-20, -7)), path))
    options = [
        *[Sources(worn, dry)] * 2,
        Sources(noises=dry),
        Sources(tones=(whine,)),
        *(Sources((blows,)) for blows in (crackle, tooth, arcing, neighbour)),
        *(Sources((blows,), dry) for blows in (crackle, tooth)),
    ]
    return options[rng.integers(len(options))]
